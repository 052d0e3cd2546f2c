#include "FrontEnd/Clang.h"

#include "Driver/Depfile.h"
#include "Driver/FilesRead.h"
#include "Driver/Toolchain.h"
#include "Driver/UsersLlvm.h"
#include "Job/ClangMessages.h"
#include "Support/Process.h"
#include "Support/Text.h"
#include "Support/Wire.h"
#include "Workers/MallocTuning.h"

#include "llvm/Config/llvm-config.h"

using llvm::StringRef;

namespace kiln {

/// These change what clang makes of a file.
constexpr StringRef heededVariables[] = {
    "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "SOURCE_DATE_EPOCH"};
/// These only help it, and the linker, to run.
constexpr StringRef passedVariables[] = {"PATH", "TMPDIR", "LD_LIBRARY_PATH",
                                         "LIBRARY_PATH"};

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

std::string Clang::identity() const {
  return wire::encode(digestOfFile(context, path), libraries,
                      context.environment.select(heededVariables));
}

// The first descriptor is for the list of headers.
std::string Clang::inputPath(size_t index) {
  return descriptorPath(firstProgramFile + 1 + static_cast<int>(index));
}

static void listHeaders(const Context &context, int depfile,
                        JobResult &result) {
  for (std::string &path : parseDepfile(readAll(depfile).value_or(""))) {
    if (StringRef(path).starts_with("/proc/self/fd/"))
      continue;
    std::optional<Digest> digest = digestOfFile(context, path);
    result.irreproducible |= !digest;
    result.filesRead.push_back({std::move(path), digest.value_or(Digest())});
  }
}

llvm::Expected<JobResult> Clang::run(const Run &run) const {
  Command command{{path}, context.environment.select(heededVariables)};
  llvm::append_range(command.environment,
                     context.environment.select(passedVariables));
  command.environment.emplace_back(mallocTuningForLlvm);
  llvm::append_range(command.arguments, run.arguments);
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
  if (!ran.failure.empty() && !result.failed())
    result.diagnostics.push_back({.message = text("{0} {1}", path, ran.failure),
                                  .file = inputLabel.str()});
  result.output = ran.standardOutput;
  listHeaders(context, ran.files[0].get(), result);
  return result;
}

} // namespace kiln
