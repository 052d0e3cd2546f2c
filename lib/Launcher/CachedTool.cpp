#include "Launcher/CachedTool.h"

#include "JobRunner/FilesRead.h"
#include "JobRunner/Jobs.h"
#include "Launcher/IrWatch.h"
#include "Support/FileTransaction.h"
#include "Support/Text.h"
#include "Support/Wire.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using llvm::StringRef;

namespace kiln {
namespace {

/// What a job made.
struct Products {
  std::string standardOutput;
  /// For each of the outputs.
  std::vector<std::optional<Blob>> files;
};

/// Temporary files have new names in every run. So the key has their content,
/// and the outputs are stored without those names.
class CachedTool {
public:
  CachedTool(const Build &build, Words words)
      : build(build), context(build.context), words(std::move(words)) {}
  llvm::Expected<ToolOutcome> run(std::optional<unsigned> clangVersion);

private:
  struct Output {
    /// Where the job writes it, and where it belongs.
    std::string path, destination;
  };

  llvm::Error describe();
  Blob renamed(const Blob &content, bool isForCache) const;
  llvm::Expected<JobResult> work(std::optional<unsigned> clangVersion);
  llvm::Expected<JobResult> workByIr(const Command &command, IrWatch &watch);
  JobResult collect(Tool &tool);
  void addFilesRead(JobResult &result);

  const Build &build;
  const Context &context;
  Words words;
  /// nvcc starts its files' names with this, which holds its process ID.
  std::string nvccPrefix;
  std::string description;
  std::vector<Output> outputs;
  FileWatch files;
  std::string account = "ran";
};

} // namespace

/// These change what a job makes of its arguments and its files.
constexpr StringRef heededVariables[] = {"SOURCE_DATE_EPOCH", "LD_LIBRARY_PATH",
                                         "NVVMIR_LIBRARY_DIR"};

Blob CachedTool::renamed(const Blob &content, bool isForCache) const {
  if (content.str().contains('\0'))
    return content;
  std::string result = content.str().str();
  for (auto [actual, stored] :
       {std::pair<StringRef, StringRef>{build.folder, "<kiln's folder>"},
        {nvccPrefix, "<nvcc's prefix>"}})
    if (!actual.empty())
      result = isForCache ? replaceAll(result, actual, stored)
                          : replaceAll(result, stored, actual);
  return Blob(std::move(result));
}

llvm::Error CachedTool::describe() {
  constexpr StringRef start = "tmpxft_";
  for (StringRef word : words)
    if (word.consume_front(joinPath(build.folder, start)))
      nvccPrefix = (start + word.split('_').first).str();
  std::vector<Blob> parts;
  bool namesOutput = false;
  for (std::string &word : words) {
    bool isOutput =
        std::exchange(namesOutput, word == "-o" || word == "-dependency-file");
    bool isTemporary = word.starts_with(build.folder);
    // The names of clang's temporary files are random, and are in no output.
    parts.push_back(isTemporary && nvccPrefix.empty()
                        ? Blob(llvm::sys::path::extension(word).str())
                        : renamed(Blob(word), /*isForCache=*/true));
    if (isTemporary && !isOutput && stampOf(word)) {
      KILN_ASSIGN(Blob content, readFile(word));
      parts.push_back(renamed(content, /*isForCache=*/true));
    } else if (isTemporary) {
      outputs.push_back({word, word});
    } else if (isOutput) {
      std::string own = joinPath(build.folder, Digest::of(word).hex());
      outputs.push_back({own, std::exchange(word, own)});
    }
  }
  description = wire::encode(digestOfFile(context, words[0]), parts,
                             context.environment.select(heededVariables));
  return llvm::Error::success();
}

void CachedTool::addFilesRead(JobResult &result) {
  for (const Output &output : outputs)
    std::ignore = llvm::sys::fs::remove(output.path);
  Sightings seen =
      files.take(llvm::sys::path::filename(words[0]), currentFolder());
  std::erase_if(seen.files, [&](const Sighting &sighting) {
    return sighting.file.path.starts_with(build.folder);
  });
  confirmSightings(context, std::move(seen), result);
}

JobResult CachedTool::collect(Tool &tool) {
  JobResult result;
  if (!tool.succeeds())
    result.diagnostics.emplace_back();
  Printed printed = tool.printed();
  result.log = renamed(Blob(printed.errors), /*isForCache=*/true).str();
  Products products{printed.out};
  for (const Output &output : outputs)
    if (auto &file = products.files.emplace_back(
            llvm::expectedToOptional(readFile(output.path))))
      file = renamed(*file, /*isForCache=*/true);
  result.made = Blob(wire::encode(products));
  addFilesRead(result);
  return result;
}

llvm::Expected<JobResult> CachedTool::workByIr(const Command &command,
                                               IrWatch &watch) {
  KILN_ASSIGN(std::optional<Tool> tool, watch.start(command));
  std::optional<Digest> ir = watch.waitForIr();
  if (!ir)
    return collect(*tool);
  std::string early =
      renamed(Blob(tool->printed().errors), /*isForCache=*/true).str().str();
  JobResult whole;
  auto letFinish = [&] {
    JobResult later = whole = collect(*tool);
    later.filesRead = watch.withoutSources(later.filesRead);
    // Their positions would be stale.
    if (gistOf(later.log) != gistOf(early))
      later.doNotCache("the back end has messages");
    return later;
  };
  JobOutcome rest = runCached(
      context, wire::encode(description, *ir, gistOf(early)), letFinish);
  if (!rest.cached) {
    if (!rest.result.whyUncached.empty())
      account +=
          ", and is not cached by its IR, because " + rest.result.whyUncached;
    return whole;
  }
  tool.reset();
  account = "ran its front end, and the rest came from the cache";
  JobResult result{.log = (splitOffCount(early).first +
                           splitOffCount(rest.result.log).second)
                              .str(),
                   .made = rest.result.made};
  addFilesRead(result);
  mergeFilesRead(result.filesRead, rest.result.filesRead);
  return result;
}

llvm::Expected<JobResult>
CachedTool::work(std::optional<unsigned> clangVersion) {
  KILN_ASSIGN(files, FileWatch::create(watchModulePath()));
  Command command = Tool::command(words);
  command.watch = &files;
  if (clangVersion && !context.options.flag(Option::NoCache)) {
    std::string obstacle = IrWatch::obstacle(words, *clangVersion).str();
    IrWatch watch;
    if (obstacle.empty())
      obstacle = llvm::toString(IrWatch::create(build.folder).moveInto(watch));
    if (obstacle.empty()) {
      // It may be killed, and then leaves nothing but its output.
      command.arguments.emplace_back("-fno-temp-file");
      return workByIr(command, watch);
    }
    account += ", and is not cached by its IR, because " + obstacle;
  }
  KILN_ASSIGN(Tool tool, Tool::start(command));
  return collect(tool);
}

llvm::Expected<ToolOutcome>
CachedTool::run(std::optional<unsigned> clangVersion) {
  KILN_TRY(describe());
  JobOutcome outcome =
      runCached(context, description, [&] { return work(clangVersion); });
  const JobResult &result = outcome.result;
  std::optional<Products> products = wire::decode<Products>(result.as<Blob>());
  std::string log = renamed(Blob(result.log), /*isForCache=*/false).str().str();
  if (result.failed() || !products)
    return ToolOutcome{false, {"", log}};
  for (auto [output, file] : llvm::zip(outputs, products->files))
    if (file)
      KILN_TRY(
          writeFile(output.destination, renamed(*file, /*isForCache=*/false)));
  if (outcome.cached)
    account = "came from the cache";
  else if (!result.whyUncached.empty())
    account = "ran, and is not cached, because " + result.whyUncached;
  return ToolOutcome{
      true, {products->standardOutput, log}, account, result.diagnostics};
}

llvm::Expected<ToolOutcome>
runCachedTool(const Build &build, Words words,
              std::optional<unsigned> clangVersion) {
  return CachedTool(build, std::move(words)).run(clangVersion);
}

} // namespace kiln
