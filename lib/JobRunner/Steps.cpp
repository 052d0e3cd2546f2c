#include "JobRunner/Steps.h"

#include "Binary/Containers/HostAssembly.h"
#include "Binary/RenameSymbol.h"
#include "JobRunner/FilesRead.h"
#include "JobRunner/Jobs.h"
#include "JobRunner/JoinKernels.h"
#include "Support/Text.h"

#include "llvm/ADT/Sequence.h"

using llvm::StringRef;

namespace kiln {

/// Adds all but the products of a later step.
static void addStep(JobResult &total, JobOutcome step) {
  JobResult &result = step.result;
  if (step.cached)
    discountTimings(result.timings);
  addTimings(total.timings, result.timings);
  llvm::append_range(total.diagnostics, result.diagnostics);
  mergeFilesRead(total.filesRead, result.filesRead);
  total.log += result.log;
  total.doNotCache(result.whyUncached);
  Compiled &made = total.as<Compiled>();
  made.hasUncountedCode |= result.as<Compiled>().hasUncountedCode;
  made.isForAnotherModule |= result.as<Compiled>().isForAnotherModule;
}

/// Takes `code`, the product of `stage`, to the end of `job`.
static llvm::Error finish(Job job, Stage stage, const Artifact &code,
                          RunInWorker runInWorker, JobResult &total) {
  CompileTask &task = job.compile();
  Compiled &made = total.as<Compiled>();
  if (llvm::is_contained(task.wanted, stage))
    made.products.push_back({stage, code});
  if (task.last == stage)
    return llvm::Error::success();
  job.input = code;
  KILN_ASSERT(task.first < stage && stage < task.last);
  task.first = stage;
  task.continues = true;
  task.hasUncountedCode = made.hasUncountedCode;
  std::erase(task.wanted, stage);
  KILN_ASSIGN(JobResult result, runInWorker(job));
  llvm::append_range(made.products, result.as<Compiled>().products);
  addStep(total, {std::move(result)});
  return llvm::Error::success();
}

void forEachPart(const Context &context, llvm::ArrayRef<ModulePart> parts,
                 llvm::function_ref<void(size_t index)> work) {
  // The largest go first, so that no core is left with one at the end.
  auto order = llvm::to_vector(llvm::seq(parts.size()));
  llvm::stable_sort(order, [&](size_t left, size_t right) {
    return parts[left].bitcode.size() > parts[right].bitcode.size();
  });
  parallelFor(parts.size(), context.options.jobs(),
              [&](size_t position) { work(order[position]); });
}

static std::vector<JobOutcome> generateCode(const Context &context,
                                            const Job &whole,
                                            llvm::ArrayRef<ModulePart> parts) {
  std::vector<JobOutcome> outcomes(parts.size());
  forEachPart(context, parts, [&](size_t index) {
    outcomes[index] =
        runJob(context, {CompileTask{.target = whole.compile().target,
                                     .first = Stage::Optimized,
                                     .last = Stage::Asm,
                                     .wanted = {Stage::Asm},
                                     .continues = true},
                         {Format::LlvmBitcode, parts[index].bitcode},
                         whole.options});
  });
  return outcomes;
}

static llvm::Expected<JobResult>
runByKernels(const Context &context, const Job &job, RunInWorker runInWorker) {
  Job head = job;
  head.compile().mayDivide = true;
  KILN_ASSIGN(JobResult total, runInWorker(head));
  std::vector<ModulePart> parts = std::exchange(total.as<Compiled>().parts, {});
  if (parts.empty())
    return total;

  std::vector<JobOutcome> outcomes = generateCode(context, job, parts);
  std::vector<KernelAssembly> kernels;
  size_t cached = 0;
  for (auto [part, outcome] : llvm::zip(parts, outcomes)) {
    addStep(total, outcome);
    if (total.failed())
      return total;
    kernels.push_back(
        {part.name, outcome.result.as<Compiled>().product(Stage::Asm)->bytes});
    cached += outcome.cached && !part.name.empty();
  }
  KILN_ASSERT(parts.back().name.empty() && "the rest of the module comes last");
  Blob rest = kernels.back().text;
  kernels.pop_back();
  llvm::Expected<std::string> joined = joinKernels(rest.str(), kernels);
  if (!joined) {
    std::string cause = llvm::toString(joined.takeError());
    KILN_ASSIGN(total, runInWorker(job));
    total.savings.push_back(
        "the kernels' code was generated again, together, because " + cause);
    return total;
  }
  total.savings.push_back(
      text("the code of {0} was generated separately; {1} came from the cache",
           countOf(kernels.size(), "kernel"), cached));
  KILN_TRY(finish(job, Stage::Asm,
                  {Format::AmdAssembly, Blob(std::move(*joined))}, runInWorker,
                  total));
  return total;
}

static std::string markOf(const Job &job, StringRef hash) {
  return job.compile().isForAmd() ? hipSourceMark(hash)
                                  : ptxSourceComment(hash);
}

static bool isMarked(const Job &job) {
  std::string anonymous = markOf(job, anonymousHash);
  StringRef marked = job.compile().isForAmd()
                         ? job.input.bytes.str()
                         : job.options.text(Option::ModuleComment);
  return marked.contains(markOf(job, "")) && !marked.contains(anonymous);
}

/// Puts the source's own hash in place of the fixed one.
static llvm::Error restoreMark(const Job &job, StringRef hash, Compiled &made) {
  std::string from = markOf(job, anonymousHash);
  std::string to = markOf(job, hash);
  for (auto &[stage, artifact] : made.products) {
    if (infoOf(artifact.format).isText) {
      artifact.bytes = Blob(replaceAll(artifact.bytes.str(), from, to));
    } else if (artifact.format == Format::AmdObject) {
      KILN_ASSIGN(artifact.bytes, renameSymbol(artifact.bytes, from, to));
    }
    if (artifact.bytes.str().contains(anonymousHash))
      return fail("the {0} holds the source's hash", stageName(stage));
  }
  return llvm::Error::success();
}

/// Compiles the code with a fixed hash in place of its source's, so that edits
/// to host code still hit the cache, and then puts the real hash back. If that
/// cannot be done, `obstacle` says why.
static llvm::Expected<JobResult> runAnonymously(const Context &context,
                                                const Job &job,
                                                RunInWorker runInWorker,
                                                std::string &obstacle) {
  Stopwatch stopwatch;
  KILN_ASSIGN(JobResult stripped,
              runInWorker({AnonymizeTask{job.compile().target}, job.input}));
  Anonymized &plain = stripped.as<Anonymized>();
  if (stripped.failed() || plain.ir.empty()) {
    obstacle = "the source's hash cannot be taken out of the IR";
    return JobResult();
  }
  JobResult total{.timings = {{"ir", stopwatch.milliseconds()}}};
  Job anonymous = job;
  anonymous.input.bytes = plain.ir;
  // A code object has a hash table of its symbols, so it is linked anew.
  bool links = job.compile().isForAmd() && job.compile().last == Stage::Binary;
  if (links) {
    anonymous.compile().last = Stage::Object;
    anonymous.compile().wanted.push_back(Stage::Object);
    anonymous.compile().replaces.reset();
  } else if (!job.compile().isForAmd()) {
    plain.sourceHash = sourceHashOf(
        {Format::Ptx, Blob(job.options.text(Option::ModuleComment).str())});
    anonymous.options.set(Option::ModuleComment, markOf(job, anonymousHash));
  }
  JobOutcome outcome = runJob(context, anonymous);
  Compiled &made = total.as<Compiled>() = outcome.result.as<Compiled>();
  total.savings = outcome.result.savings;
  if (outcome.cached)
    total.savings = {"the device code is unchanged, and came from the cache"};
  addStep(total, std::move(outcome));
  obstacle = llvm::toString(restoreMark(job, plain.sourceHash, made));
  if (links && obstacle.empty() && !total.failed()) {
    Artifact object = made.products.back().artifact;
    made.products.pop_back();
    KILN_TRY(finish(job, Stage::Object, object, runInWorker, total));
  }
  return total;
}

/// Why the compile cannot be broken into steps; empty if it can.
static StringRef reasonForOneJob(const Job &job) {
  if (job.tools.llvm)
    return "--llvm names another LLVM";
  if (job.compile().replacement)
    return "a stage is replaced";
  if (job.compile().passLimit || job.compile().marksArrays)
    return "a check looks into the passes";
  // Some of LLVM's options count functions, or print them.
  if (job.options.has(Option::Mllvm))
    return "--mllvm may concern the whole module";
  return "";
}

llvm::Expected<JobResult> runInSteps(const Context &context, const Job &job,
                                     RunInWorker runInWorker) {
  const auto *task = std::get_if<CompileTask>(&job.task);
  if (!task || task->first != Stage::Ir || task->last < Stage::Asm)
    return runInWorker(job);
  if (StringRef reason = reasonForOneJob(job); !reason.empty()) {
    KILN_ASSIGN(JobResult result, runInWorker(job));
    result.savings.push_back(text(
        "the module was compiled and cached as a whole, because {0}", reason));
    return result;
  }
  bool caches = !context.options.flag(Option::NoCache);
  std::string obstacle;
  if (caches && isMarked(job)) {
    llvm::Expected<JobResult> result =
        runAnonymously(context, job, runInWorker, obstacle);
    if (!result || obstacle.empty())
      return result;
  }
  KILN_ASSIGN(JobResult result, task->isForAmd() && task->last > Stage::Asm &&
                                        (caches || context.options.jobs() > 1)
                                    ? runByKernels(context, job, runInWorker)
                                    : runInWorker(job));
  if (!obstacle.empty())
    result.savings.push_back(
        "no other version of the source can share this code, because " +
        obstacle);
  return result;
}

} // namespace kiln
