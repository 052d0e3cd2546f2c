#include "JobRunner/Jobs.h"

#include "JobRunner/FilesRead.h"
#include "JobRunner/Locations.h"
#include "JobRunner/Steps.h"
#include "JobRunner/Toolchain.h"
#include "JobRunner/UsersLlvm.h"
#include "Support/Wire.h"
#include "Workers/Installation.h"
#include "Workers/Reproducer.h"

namespace kiln {

static llvm::Expected<JobOutcome>
lookUpOrWork(const Context &context, llvm::StringRef description,
             llvm::function_ref<llvm::Expected<JobResult>()> work) {
  const std::optional<Digest> &build = context.resources.workerBuild;
  JobOutcome outcome;
  if (!build || context.options.flag(Option::NoCache)) {
    KILN_ASSIGN(outcome.result, work());
    outcome.result.whyUncached.clear();
    return outcome;
  }
  auto isCurrent = [&](const Blob &value) {
    std::optional<JobResult> stored = wire::decode<JobResult>(value);
    if (!stored || !areUnchanged(context, stored->filesRead))
      return false;
    outcome.result = std::move(*stored);
    return true;
  };
  auto buildValue = [&]() -> llvm::Expected<TieredCache::Built> {
    KILN_ASSIGN(outcome.result, work());
    KILN_ASSERT(outcome.result.sightings.files.empty() &&
                "a hit would not check these files");
    return TieredCache::Built{Blob(wire::encode(outcome.result)),
                              !outcome.result.failed() &&
                                  outcome.result.whyUncached.empty()};
  };
  KILN_ASSIGN(TieredCache::Outcome found,
              context.resources.cache.getOrBuild(
                  Digest::of(wire::encode(*build, Digest::of(description))),
                  {diskCacheFor(context.options, context.environment),
                   context.options.text(Option::RemoteCache).str()},
                  Deadline(0, context.request.cancelled), isCurrent,
                  buildValue));
  outcome.cached = found.hit;
  // This may be a step of a larger job, whose entry would repeat the cache's
  // warnings on every hit.
  if (!found.warnings.empty())
    outcome.result.doNotCache("the cache has a fault");
  for (std::string &warning : found.warnings)
    outcome.result.diagnostics.push_back(
        {Severity::Warning, std::move(warning)});
  return outcome;
}

JobOutcome withErrorsInside(llvm::Expected<JobOutcome> attempt) {
  JobOutcome outcome;
  takeDiagnostics(inFile(inputLabel, std::move(attempt).moveInto(outcome)),
                  outcome.result.diagnostics);
  return outcome;
}

JobOutcome runCached(const Context &context, llvm::StringRef description,
                     llvm::function_ref<llvm::Expected<JobResult>()> work) {
  JobOutcome outcome =
      withErrorsInside(lookUpOrWork(context, description, work));
  context.files.noteAllRead(outcome.result.filesRead);
  return outcome;
}

static std::vector<std::optional<Digest>> digestsOfTools(const Context &context,
                                                         const Job &job) {
  const Tools &tools = job.tools;
  std::vector<std::optional<Digest>> digests;
  if (!tools.ptxas.empty())
    digests.push_back(tools.ptxasIsLibrary
                          ? buildIdOf(tools.ptxas)
                          : digestOfFile(context, tools.ptxas));
  const auto *compile = std::get_if<CompileTask>(&job.task);
  if (compile && !compile->isForAmd())
    digests.push_back(digestOfFile(context, tools.deviceLibraries));
  else if (!tools.deviceLibraries.empty())
    for (llvm::StringRef name : amdLibraryFiles)
      digests.push_back(
          digestOfFile(context, joinPath(tools.deviceLibraries, name)));
  return digests;
}

static std::optional<ServerAddress> serverToUse(const Context &context) {
  if (!context.options.flag(Option::Server))
    return std::nullopt;
  return serverAddressFor(context.options, context.environment);
}

/// Has the job use the clang that its options name. Returns what stands for
/// that clang in a cache key.
static llvm::Expected<std::string> chooseLlvm(const Context &context,
                                              Job &job) {
  if (!job.options.has(Option::Llvm))
    return "";
  const auto *compile = std::get_if<CompileTask>(&job.task);
  // --mllvm is meant for the user's LLVM, and kiln's own may not know it.
  if (!compile)
    job.options.clear(Option::Mllvm);
  if (!compile && !isLlvm(job.input.format))
    return "";
  for (Option option : {Option::Passes, Option::FastCompile})
    if (job.options.has(option) && job.options.text(option) != "0")
      return fail("--{0} steers the passes of kiln's own LLVM, so it does not "
                  "go with --llvm",
                  infoOf(option).key);
  KILN_ASSIGN(FoundLlvm found,
              findLlvm(context, job.options.text(Option::Llvm)));
  if (compile) {
    KILN_ASSIGN(Target target, Target::parse(compile->target));
    if (!llvm::is_contained(found.vendors, target.vendor()) &&
        compile->first < (target.amd ? Stage::Object : Stage::Asm))
      return fail(
          "{0} has no back end for {1}, so --llvm cannot make code for {2}",
          found.tool.path, vendorName(target.vendor()), target.id());
  }
  job.tools.llvm = found.tool;
  return found.identity;
}

static llvm::Expected<JobResult> runOnce(const Context &context,
                                         const Job &job) {
  KILN_ASSIGN(JobResult result,
              context.resources.workers.run(
                  job, {context.options.jobs(), serverToUse(context)},
                  [&] { return context.deadline(); }));
  if (result.crashed)
    result.diagnostics.push_back(saveReproducer(job, context.environment));
  confirmSightings(context, std::exchange(result.sightings, {}), result);
  return result;
}

std::string describeJob(const Job &job,
                        const std::vector<std::optional<Digest>> &toolDigests,
                        llvm::StringRef llvmIdentity) {
  // This stops compiling when `Job` gains a member.
  const auto &[task, input, options, tools] = job;
  return wire::encode(task, input, options, toolDigests, llvmIdentity);
}

JobOutcome runJob(const Context &context, Job job) {
  llvm::Expected<std::string> llvmIdentity = chooseLlvm(context, job);
  if (!llvmIdentity)
    return withErrorsInside(llvmIdentity.takeError());
  job.options = job.options.only(ForWorker);
  for (const std::string &path : job.tools.files())
    context.files.noteRead(path, ReadAs::Linked);
  job.tools.watchModule = watchModulePath();
  job.tools.memoryLimit = context.options.memoryLimit();
  if (job.options.has(Option::Mllvm) || job.options.has(Option::PtxasOption) ||
      job.options.has(Option::Passes))
    job.tools.usersFolder = currentFolder();
  auto runInWorker = [&](const Job &step) { return runOnce(context, step); };
  if (context.options.flag(Option::NoCache))
    return runCached(context, "",
                     [&] { return runInSteps(context, job, runInWorker); });

  std::vector<std::optional<Digest>> digests = digestsOfTools(context, job);
  return runCached(context, describeJob(job, digests, *llvmIdentity), [&] {
    llvm::Expected<JobResult> result = runInSteps(context, job, runInWorker);
    if (result && digestsOfTools(context, job) != digests)
      result->doNotCache("a tool changed during the compile");
    return result;
  });
}

std::vector<std::string> savingsOf(const JobResult &result,
                                   llvm::StringRef step) {
  std::vector<std::string> savings = result.savings;
  if (!result.whyUncached.empty())
    savings.push_back(
        text("{0} was not cached, because {1}", step, result.whyUncached));
  return savings;
}

llvm::Expected<JobResult> runQuietJob(const Context &context, Job job,
                                      std::vector<Diagnostic> &warnings) {
  JobResult result = runJob(context, std::move(job)).result;
  for (Diagnostic &diagnostic : result.diagnostics)
    warnings.push_back({diagnostic.severity, std::move(diagnostic.message)});
  KILN_TRY(takeErrors(warnings));
  return result;
}

} // namespace kiln
