// Runs the jobs that clang lists: the host's as they are, and the device's
// through the cache, side by side. Nothing is printed until all have succeeded,
// since after a failure the driver runs by itself, and says what it would.

#include "Launcher/CachedTool.h"
#include "Launcher/ClangJobs.h"
#include "Launcher/Compilers.h"
#include "Launcher/Edits.h"
#include "Launcher/Figures.h"
#include "Support/FileTransaction.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <csignal>

using llvm::StringRef;

namespace kiln {
namespace {

struct Step {
  ClangJob job;
  Printed printed;
  bool succeeded = false;
  /// For a device's job.
  DeviceRecord record;
};
using Steps = llvm::MutableArrayRef<Step>;

/// clang reads the device code only at the end of its work on the host's. With
/// a pipe in that file's place, the two can be compiled at once.
class EarlyHost {
public:
  static llvm::Expected<EarlyHost> start(const Build &build, ClangJob job);
  llvm::Error finish(Step &step);

private:
  // The job is killed before the pipe closes. Should kiln itself be killed, the
  // job goes on with no device code, so it must not write the user's file.
  Descriptor feed;
  std::optional<Tool> tool;
  std::string bundle, output;
};

class ClangRun {
public:
  ClangRun(const Build &build, unsigned version)
      : build(build), version(version) {}
  /// False once a step has failed.
  llvm::Expected<bool> run(Steps steps);

private:
  llvm::Expected<bool> runUpToHost(Steps steps);
  void runChains(Steps steps);
  llvm::Error runDeviceStep(Step &step);

  const Build &build;
  unsigned version;
};

} // namespace

constexpr StringRef bundleFlag = "-fcuda-include-gpubinary";

llvm::Expected<EarlyHost> EarlyHost::start(const Build &build, ClangJob job) {
  EarlyHost host;
  host.bundle = std::exchange(llvm::find(job.words, bundleFlag)[1],
                              descriptorPath(firstProgramFile));
  host.output = joinPath(build.folder, "host-output");
  llvm::find(job.words, "-o")[1] = host.output;
  KILN_ASSIGN(Pipe pipe, Pipe::create());
  host.feed = std::move(pipe.writeEnd);
  KILN_ASSIGN(Tool started,
              Tool::start(Tool::command(job.words), {pipe.readEnd.get()}));
  host.tool.emplace(std::move(started));
  return host;
}

llvm::Error EarlyHost::finish(Step &step) {
  KILN_ASSIGN(Blob code, readFile(bundle));
  // A source without kernels does not read it, and one that fails may not.
  auto *earlier = std::signal(SIGPIPE, SIG_IGN);
  writeAll(feed.get(), code.str());
  std::ignore = std::signal(SIGPIPE, earlier);
  feed = Descriptor();
  step.succeeded = tool->succeeds();
  step.printed = tool->printed();
  if (!step.succeeded)
    return llvm::Error::success();
  KILN_ASSIGN(Blob made, mapFile(output));
  // If that fails, so will clang, in its own words.
  step.succeeded = !llvm::errorToBool(writeFile(step.job.output(), made));
  return llvm::Error::success();
}

llvm::Error ClangRun::runDeviceStep(Step &step) {
  const ClangJob &job = step.job;
  DeviceRecord &record = step.record;
  const Options &options = build.context.options;
  std::optional<unsigned> clangVersion;
  if (job.kind == ClangJob::DeviceCompile)
    clangVersion = version;
  KILN_ASSIGN(ToolOutcome outcome,
              job.kind == ClangJob::Ptxas
                  ? runPtxas(build, job.words, record)
                  : runCachedTool(build, job.words, clangVersion));
  step.succeeded = outcome.succeeded;
  step.printed = outcome.printed;
  if (!step.succeeded)
    return llvm::Error::success();
  record.diagnostics = outcome.warnings;
  record.account =
      text("{0}{1}{2} {3}", llvm::sys::path::filename(job.words[0]),
           job.chip().empty() ? "" : " for ", job.chip(), outcome.account);
  record.isRelocatable = job.has("-fgpu-rdc");
  bool makesPtx =
      job.has("-S") && valueOf(job.words, "-triple").starts_with("nvptx");
  if (makesPtx || job.kind == ClangJob::DeviceLink)
    KILN_TRY(applyEdits(build, job.output().str(), record));
  if (job.kind != ClangJob::DeviceCompile && wantsFigures(options)) {
    KILN_ASSIGN(record.image, readFile(job.output()));
  }
  return llvm::Error::success();
}

/// A chain is the jobs of one chip, each of which reads what the last one made.
void ClangRun::runChains(Steps steps) {
  std::vector<std::vector<Step *>> chains;
  for (Step &step : steps) {
    auto chain = llvm::find_if(chains, [&](const auto &earlier) {
      return step.job.has(earlier.back()->job.output());
    });
    (chain == chains.end() ? chains.emplace_back() : *chain).push_back(&step);
  }
  parallelFor(chains.size(), build.context.options.jobs(), [&](size_t index) {
    for (Step *step : chains[index]) {
      step->record.fail(inFile(step->record.name, runDeviceStep(*step)));
      step->succeeded &= step->record.status == Status::Success;
      if (!step->succeeded)
        break;
    }
  });
}

llvm::Expected<bool> ClangRun::runUpToHost(Steps steps) {
  const ClangJob &last = steps.back().job;
  bool startsEarly =
      build.context.options.jobs() > 1 && last.kind == ClangJob::HostCompile &&
      !valueOf(last.words, bundleFlag).empty() && !last.output().empty() &&
      llvm::any_of(steps, [](auto &step) { return step.job.isForDevice(); });
  KILN_ASSIGN(EarlyHost host,
              startsEarly ? EarlyHost::start(build, last) : EarlyHost());
  while (!steps.empty()) {
    Steps now = steps.take_while(
        [](const Step &step) { return step.job.isForDevice(); });
    if (!now.empty()) {
      runChains(now);
    } else if (now = steps.take_front(); startsEarly && steps.size() == 1) {
      KILN_TRY(host.finish(now[0]));
    } else {
      KILN_ASSIGN(Tool tool, Tool::start(Tool::command(now[0].job.words)));
      now[0].succeeded = tool.succeeds();
      now[0].printed = tool.printed();
    }
    if (!llvm::all_of(now, std::mem_fn(&Step::succeeded)))
      return false;
    steps = steps.drop_front(now.size());
  }
  return true;
}

llvm::Expected<bool> ClangRun::run(Steps steps) {
  while (!steps.empty()) {
    size_t before = steps
                        .take_until([](const Step &step) {
                          return step.job.kind == ClangJob::HostCompile;
                        })
                        .size();
    Steps part = steps.take_front(before + 1);
    KILN_ASSIGN(bool succeeded, runUpToHost(part));
    if (!succeeded)
      return false;
    steps = steps.drop_front(part.size());
  }
  return true;
}

/// Names each step after the source that it stems from, or else `linked`.
static std::vector<Step> stepsOf(const ClangJobs &listed, StringRef linked,
                                 bool addsColour) {
  std::vector<Step> steps;
  std::string name = linked.str();
  for (ClangJob job : listed.jobs) {
    StringRef source = valueOf(job.words, "-main-file-name");
    if (job.kind == ClangJob::HostCompile)
      name = linked;
    else if (!source.empty())
      name = source;
    if (addsColour && job.has("-cc1"))
      job.words.emplace_back("-fcolor-diagnostics");
    steps.push_back({.job = std::move(job), .record = {.name = name}});
  }
  return steps;
}

static StringRef obstacleIn(const Words &words, const ClangJobs &listed) {
  if (llvm::is_contained(words, "-###"))
    return "it only lists its jobs";
  if (!listed.obstacle.empty())
    return listed.obstacle;
  for (const ClangJob &job : listed.jobs)
    for (StringRef word : job.words)
      if (word == "-" || word.starts_with("/dev/std") ||
          word.starts_with("/dev/fd/") || word.starts_with("/proc/"))
        return "it reads or writes a stream";
  return "";
}

/// What a job writes and no later one reads, outside of the temporary folder.
static Words outputsOf(const Build &build, llvm::ArrayRef<ClangJob> jobs) {
  Words outputs;
  for (const ClangJob &job : jobs) {
    std::erase_if(outputs, [&](StringRef path) {
      return job.has(path) || job.has(("-input=" + path).str());
    });
    StringRef output = job.output();
    for (StringRef word : job.words)
      if (word.consume_front("-output="))
        output = word;
    if (!output.empty() && !output.starts_with(build.folder))
      outputs.emplace_back(output);
  }
  return outputs;
}

llvm::Expected<Attempt> runWithClang(const Build &build, const Words &words) {
  KILN_ASSIGN(ClangJobs listed, ClangJobs::ask(build, words));
  Attempt attempt{obstacleIn(words, listed).str()};
  bool hasJobs = llvm::any_of(listed.jobs, std::mem_fn(&ClangJob::isForDevice));
  // The wrapper of clang's new driver links device code out of sight.
  bool hidesLink = llvm::is_contained(words, "-fgpu-rdc") &&
                   !listed.jobs.empty() &&
                   listed.jobs.back().words[0].ends_with("linker-wrapper");
  attempt.makesDeviceCode =
      (hasJobs || hidesLink) && !llvm::is_contained(words, "-###");
  if (attempt.whyUnchanged.empty() && (hidesLink || !hasJobs))
    attempt.whyUnchanged = hidesLink ? "clang-linker-wrapper links its code"
                                     : "it makes no device code";
  if (!attempt.whyUnchanged.empty())
    return attempt;
  attempt.outputs = outputsOf(build, listed.jobs);

  // The driver saw no terminal when it listed the jobs.
  bool addsColour = llvm::errs().has_colors() &&
                    build.context.environment.get("NO_COLOR").empty() &&
                    llvm::none_of(words, [](StringRef word) {
                      return word.starts_with("-f") && word.contains("color");
                    });
  std::vector<Step> steps = stepsOf(
      listed, attempt.outputs.empty() ? "" : attempt.outputs[0], addsColour);
  KILN_ASSIGN(bool succeeded, ClangRun(build, listed.version).run(steps));
  bool isVerbose = llvm::is_contained(words, "-v");
  Printed all{"", (isVerbose ? listed.banner : "") + listed.warnings};
  for (const Step &step : steps) {
    if (isVerbose)
      all.errors +=
          text(" {0}\n",
               llvm::join(llvm::map_range(step.job.words, quoteForShell), " "));
    all += step.printed;
    if (step.job.isForDevice())
      attempt.records.push_back(step.record);
  }
  attempt.exitStatus = succeeded ? 0 : 1;
  if (succeeded || attempt.failsForItsOwnReasons())
    all.show();
  else
    attempt.whyUnchanged = "one of its jobs failed";
  return attempt;
}

} // namespace kiln
