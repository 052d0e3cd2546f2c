#include "FrontEnd/Clang.h"

#include "Job/ClangMessages.h"
#include "JobRunner/FilesRead.h"
#include "JobRunner/Toolchain.h"
#include "JobRunner/UsersLlvm.h"
#include "Support/Process.h"
#include "Support/Text.h"
#include "Support/Wire.h"
#include "UserFiles/Depfile.h"
#include "Workers/MallocTuning.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/Path.h"
#include "llvm/TargetParser/Host.h"

using llvm::StringRef;

namespace kiln {

/// These change what clang makes of a file.
constexpr StringRef heededVariables[] = {
    "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "SOURCE_DATE_EPOCH",
    "LD_LIBRARY_PATH"};
/// These only help it, and the linker, to run.
constexpr StringRef passedVariables[] = {"PATH", "TMPDIR", "LIBRARY_PATH"};

llvm::Expected<Clang> Clang::find(const Context &context) {
  // An LLVM reads the IR of earlier ones, but not that of later ones.
  if (context.options.has(Option::Llvm) &&
      !context.options.has(Option::Clang)) {
    KILN_ASSIGN(FoundLlvm users,
                findLlvm(context, context.options.text(Option::Llvm)));
    if (users.tool.version <= LLVM_VERSION_MAJOR)
      return Clang(context, users.tool.path, users.identity);
  }
  Search search = Toolchain(context.options, context.environment).clang();
  if (search.found.empty())
    return fail("this needs clang, which was not found; {0}", search.advice);
  return Clang(context, search.found);
}

/// What an option can bring in without a file: -march=native the processor, and
/// several others the current folder.
static std::string describeSurroundings() {
  std::vector<std::string> features;
  for (const auto &feature : llvm::sys::getHostCPUFeatures())
    if (feature.second)
      features.push_back(feature.first().str());
  llvm::sort(features);
  return wire::encode(currentFolder(), llvm::sys::getHostCPUName(), features);
}

std::string Clang::identity() const {
  // A program without a build ID may be a script that runs another from PATH.
  return wire::encode(
      digestOfFile(context, path), libraries,
      context.environment.select(heededVariables),
      buildIdOf(path) ? "" : context.environment.get("PATH"),
      context.options.has(Option::ClangOption) ? describeSurroundings() : "");
}

// The first descriptor is for the list of headers.
std::string Clang::inputPath(size_t index) {
  return descriptorPath(firstProgramFile + 1 + static_cast<int>(index));
}

/// Takes the headers that clang `listed` out of `seen`, in that order.
static std::vector<Sighting> takeHeaders(llvm::ArrayRef<std::string> listed,
                                         bool hasPrecompiled, Sightings &seen) {
  using llvm::sys::path::remove_leading_dotslash;
  // The list has slashes for backslashes.
  llvm::StringMap<Sighting *> byListedName;
  for (Sighting &sighting : seen.files)
    byListedName.try_emplace(
        replaceAll(remove_leading_dotslash(sighting.file.path), "\\", "/"),
        &sighting);
  std::vector<Sighting> headers;
  for (const std::string &name : listed) {
    Sighting *sighting = byListedName.lookup(name);
    if (name.starts_with("/proc/self/fd/") ||
        (sighting && sighting->file.path.empty()) ||
        (hasPrecompiled &&
         (!sighting || sighting->file.kind != FileRead::Content)))
      continue;
    if (!sighting && seen.obstacle.empty())
      seen.obstacle = text("kiln did not see clang open {0}", name);
    FileRead &file = headers
                         .emplace_back(sighting ? std::exchange(*sighting, {})
                                                : Sighting{{name}})
                         .file;
    file = {remove_leading_dotslash(file.path).str(), FileRead::Content,
            file.digest, FileRead::Header};
  }
  std::erase_if(seen.files,
                [](const Sighting &one) { return one.file.path.empty(); });
  return headers;
}

void Clang::addFilesRead(const Run &run, FileWatch &watch, int depfile,
                         JobResult &result) const {
  Sightings seen = watch.take("clang", currentFolder());
  std::vector<Sighting> headers = takeHeaders(
      parseDepfile(readAll(depfile).value_or("")), run.hasPrecompiled, seen);
  seen.markNamedBy(llvm::join(context.options.list(Option::ClangOption), " "));
  seen.files.insert(seen.files.begin(), headers.begin(), headers.end());
  confirmSightings(context, std::move(seen), result);
}

llvm::Expected<JobResult> Clang::run(const Run &run) const {
  Command command{{path}, context.environment.select(heededVariables)};
  llvm::append_range(command.environment,
                     context.environment.select(passedVariables));
  command.environment.emplace_back(mallocTuningForLlvm);
  llvm::append_range(command.arguments, run.arguments);
  KILN_ASSIGN(FileWatch watch, FileWatch::create(watchModulePath()));
  command.watch = &watch;
  command.memoryLimit = context.options.memoryLimit();
  // The driver ignores -MD for device code.
  if (run.listHeaders)
    for (const std::string &word : std::initializer_list<std::string>{
             "-dependency-file", descriptorPath(firstProgramFile), "-MT", "x",
             "-sys-header-deps"})
      command.arguments.insert(command.arguments.end(), {"-Xclang", word});

  // The list of headers, then the inputs.
  std::vector<Blob> files = {Blob()};
  llvm::append_range(files, run.inputs);
  MemoryRun ran;
  Stopwatch stopwatch;
  KILN_TRY(context.resources.workers.inSlot(
      context.options.jobs(), context.deadline(), [&] {
        stopwatch = {};
        return runInMemory(command, run.standardInput.value_or(Blob()), files,
                           context.deadline())
            .moveInto(ran);
      }));

  for (const auto &[given, shown] : run.aliases)
    ran.printed = replaceAll(ran.printed, given, shown);
  JobResult result{.diagnostics = parseClangMessages(ran.printed),
                   .log = ran.printed,
                   .timings = {{"ir", stopwatch.milliseconds()}}};
  if (!ran.failure.empty() && isOutOfMemory(ran.printed))
    result.diagnostics = {outOfMemory(path, command.memoryLimit)};
  if (!ran.failure.empty() && !result.failed())
    result.diagnostics.push_back({.message = text("{0} {1}", path, ran.failure),
                                  .file = inputLabel.str()});
  result.made = ran.standardOutput;
  addFilesRead(run, watch, ran.files[0].get(), result);
  return result;
}

} // namespace kiln
