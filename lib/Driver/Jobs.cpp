#include "Driver/Jobs.h"

#include "Driver/FilesRead.h"
#include "Driver/Locations.h"
#include "Driver/Steps.h"
#include "Driver/Toolchain.h"
#include "Driver/UsersLlvm.h"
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
    return TieredCache::Built{Blob(wire::encode(outcome.result)),
                              !outcome.result.failed() &&
                                  !outcome.result.irreproducible};
  };
  KILN_ASSIGN(TieredCache::Outcome found,
              context.resources.cache.getOrBuild(
                  Digest::of(wire::encode(*build, Digest::of(description))),
                  {diskCacheFor(context.options, context.environment),
                   context.options.text(Option::RemoteCache).str()},
                  Deadline(0, context.request.cancelled), isCurrent,
                  buildValue));
  outcome.cached = found.hit;
  // A result that holds this one must not replay the cache's own warnings.
  outcome.result.irreproducible |= !found.warnings.empty();
  for (std::string &warning : found.warnings)
    outcome.result.diagnostics.push_back(
        {Severity::Warning, std::move(warning)});
  return outcome;
}

JobOutcome runCached(const Context &context, llvm::StringRef description,
                     llvm::function_ref<llvm::Expected<JobResult>()> work) {
  JobOutcome outcome;
  takeDiagnostics(
      inFile(inputLabel,
             lookUpOrWork(context, description, work).moveInto(outcome)),
      outcome.result.diagnostics);
  return outcome;
}

/// The job, with the content of its tools in place of their paths.
static std::string describe(const Context &context, Job job,
                            llvm::StringRef llvmIdentity) {
  if (context.options.flag(Option::NoCache))
    return "";
  Tools tools = std::exchange(job.tools, {});
  std::vector<std::optional<Digest>> digests;
  if (!tools.ptxas.empty())
    digests.push_back(tools.ptxasIsLibrary
                          ? buildIdOf(tools.ptxas)
                          : digestOfFile(context, tools.ptxas));
  if (llvm::StringRef(job.targets.empty() ? "" : job.targets[0])
          .starts_with("sm_"))
    digests.push_back(digestOfFile(context, tools.deviceLibraries));
  else if (!tools.deviceLibraries.empty())
    for (llvm::StringRef name : amdLibraryFiles)
      digests.push_back(
          digestOfFile(context, joinPath(tools.deviceLibraries, name)));
  return wire::encode(job, digests, llvmIdentity);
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
  // The user's options are for the user's LLVM.
  if (job.task != Task::Compile)
    job.options.clear(Option::Mllvm);
  if (job.task != Task::Compile && !isLlvm(job.input.format))
    return "";
  for (Option option : {Option::Passes, Option::FastCompile})
    if (job.options.has(option) && job.options.text(option) != "0")
      return fail("--{0} steers the passes of kiln's own LLVM, so it does not "
                  "go with --llvm",
                  infoOf(option).key);
  KILN_ASSIGN(FoundLlvm found,
              findLlvm(context, job.options.text(Option::Llvm)));
  KILN_ASSIGN(std::vector<Target> targets, parseTargets(job.targets));
  for (const Target &target : targets)
    if (!llvm::is_contained(found.vendors, target.vendor()) &&
        job.first < (target.amd ? Stage::Object : Stage::Asm))
      return fail(
          "{0} has no back end for {1}, so --llvm cannot make code for {2}",
          found.tool.path, vendorName(target.vendor()), target.id());
  job.tools.llvm = found.tool;
  return found.identity;
}

JobOutcome runJob(const Context &context, Job job) {
  llvm::Expected<std::string> llvmIdentity = chooseLlvm(context, job);
  if (!llvmIdentity) {
    JobOutcome failed;
    takeDiagnostics(inFile(inputLabel, llvmIdentity.takeError()),
                    failed.result.diagnostics);
    return failed;
  }
  job.options = job.options.only(ForWorker);
  auto runInWorker = [&](const Job &step) {
    llvm::Expected<JobResult> result = context.resources.workers.run(
        step, {context.options.jobs(), serverToUse(context)},
        [&] { return context.deadline(); });
    if (result && result->crashed)
      result->diagnostics.push_back(saveReproducer(step, context.environment));
    return result;
  };
  return runCached(context, describe(context, job, *llvmIdentity),
                   [&] { return runInSteps(context, job, runInWorker); });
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
