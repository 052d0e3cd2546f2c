// The `binary` stage for NVIDIA.

#include "Codegen/Nvidia/Ptxas.h"

#include "Binary/Detect.h"
#include "Binary/Nvidia/Ptx.h"
#include "Binary/Nvidia/PtxasLog.h"
#include "Codegen/LlvmDiagnostics.h"
#include "Codegen/Nvidia/PtxCompiler.h"
#include "Codegen/Stages.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/StringSaver.h"

using llvm::StringRef;

namespace kiln {

/// Without a ptxas, the PTX is for a driver, and every CUDA 12 driver has this.
constexpr unsigned portablePtx = 80;

static unsigned newestPtxOf(const UsersLlvm &llvm) {
  constexpr unsigned fromLlvm18[] = {83, 85, 87, 88, 90};
  return fromLlvm18[llvm ? std::clamp(llvm.version, 18U, 22U) - 18 : 4];
}

static std::string describeTool(const Tools &tools, CudaRelease release) {
  return text("{0} (CUDA {1}.{2})",
              tools.ptxasIsLibrary ? "the built-in libnvptxcompiler"
                                   : tools.ptxas,
              release.major, release.minor);
}

static llvm::Error checkAccepted(const Tools &tools, unsigned version,
                                 StringRef wantedBy) {
  KILN_ASSIGN(CudaRelease release, ptxCompilerRelease(tools));
  if (version <= release.newestPtx())
    return llvm::Error::success();
  return fail({.message = text("{0} PTX {1}, but {2} accepts at most PTX {3}; "
                               "choose a newer one with --ptxas or --cuda-path",
                               wantedBy, ptxVersionName(version),
                               describeTool(tools, release),
                               ptxVersionName(release.newestPtx())),
               .anchors = {".version"}});
}

llvm::Expected<unsigned> choosePtxVersion(const Compilation &compilation) {
  const Tools &tools = compilation.job.tools;
  unsigned oldest = compilation.target.firstPtxVersion();
  if (auto wanted = compilation.options.integer(Option::PtxVersion)) {
    if (*wanted < oldest)
      return fail("{0} needs PTX {1} or later, but PTX {2} was asked for",
                  compilation.target.id(), ptxVersionName(oldest),
                  ptxVersionName(*wanted));
    return *wanted;
  }
  if (tools.ptxas.empty())
    return std::max(oldest, portablePtx);
  if (compilation.task.last == Stage::Binary)
    KILN_TRY(checkAccepted(tools, oldest, compilation.target.id() + " needs"));
  KILN_ASSIGN(CudaRelease release, ptxCompilerRelease(tools));
  return std::max(oldest,
                  std::min(release.newestPtx(), newestPtxOf(tools.llvm)));
}

static std::vector<std::string> usersOptions(const Options &options) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char *> words;
  for (StringRef option : options.list(Option::PtxasOption))
    llvm::cl::TokenizeGNUCommandLine(option, saver, words);
  return {words.begin(), words.end()};
}

bool keepPtxasOptimizing(const Options &options, std::string &ptx) {
  if (options.optLevel() == 0 ||
      llvm::any_of(usersOptions(options), [](StringRef word) {
        return word == "-g" || word == "--device-debug";
      }))
    return false;
  StringRef target = findDirective(ptx, ".target").value_or("");
  for (StringRef word : llvm::drop_begin(llvm::split(target, ',')))
    if (word.trim() == "debug") {
      ptx.erase(word.data() - 1 - ptx.data(), word.size() + 1);
      return true;
    }
  return false;
}

static llvm::Expected<std::vector<std::string>>
ptxasOptions(const Compilation &compilation) {
  std::vector<std::string> users = usersOptions(compilation.options);
  auto given = [&](std::initializer_list<StringRef> names) {
    return llvm::any_of(users, [&](StringRef word) {
      return llvm::is_contained(names, word.split('=').first);
    });
  };
  if (given({"-o", "--output-file", "-arch", "--gpu-name", "-optf",
             "--options-file"}))
    return fail("--ptxas-option cannot set the output or the target, nor name "
                "a file of options");

  std::vector<std::string> options = {"--gpu-name=" +
                                      compilation.target.chip()};
  if (!given({"-v", "--verbose"}))
    options.emplace_back("--verbose");
  if (compilation.options.optLevel() != 3 &&
      !given({"-O", "-O0", "-O1", "-O2", "-O3", "--opt-level"}))
    options.push_back(text("--opt-level={0}", compilation.options.optLevel()));
  if (compilation.options.flag(Option::Debug))
    options.emplace_back("--generate-line-info");
  if (compilation.options.flag(Option::AllowUndefined))
    options.emplace_back("--compile-only");
  llvm::append_range(options, users);
  return options;
}

static llvm::Error reportLog(Compilation &compilation,
                             const PtxCompilerOutput &output) {
  const Tools &tools = compilation.job.tools;
  KILN_ASSIGN(CudaRelease release, ptxCompilerRelease(tools));
  compilation.result.log += output.log;
  for (Diagnostic &diagnostic : ptxasDiagnostics(output.log)) {
    StringRef message = diagnostic.message;
    if (message.contains("not defined for option 'gpu-name'") ||
        message.contains("Unsupported gpu architecture"))
      return fail("{0} makes no cubins for {1}; choose another with --ptxas, "
                  "or stop at PTX with --emit asm",
                  describeTool(tools, release), compilation.target.id());
    // One fault in the source tends to show on many generated lines.
    if (!compilation.artifactIsUsers && compilation.result.failed())
      break;
    if (!compilation.artifactIsUsers)
      blameGeneratedLine(diagnostic, compilation.artifact.bytes.str());
    diagnostic.file = compilation.origin;
    compilation.result.diagnostics.push_back(std::move(diagnostic));
  }
  KILN_TRY(checkNoErrors(compilation.result.diagnostics));
  if (!output.cubin.empty())
    return llvm::Error::success();
  return fail({.message = text("{0} {1}", describeTool(tools, release),
                               output.failure.empty() ? "wrote no cubin"
                                                      : output.failure),
               .after = output.log});
}

llvm::Error assemblePtx(Compilation &compilation) {
  const Tools &tools = compilation.job.tools;
  if (tools.ptxas.empty())
    return fail("a cubin needs ptxas, which was not found; {0}",
                tools.ptxasAdvice);
  std::string ptx = compilation.artifact.bytes.str().str();
  if (keepPtxasOptimizing(compilation.options, ptx))
    compilation.result.diagnostics.push_back(
        {.severity = Severity::Note,
         .message = "'debug' would turn ptxas's optimiser off, so it is left "
                    "out; -O0 keeps it",
         .file = compilation.origin.str(),
         .anchors = {".target"}});
  KILN_TRY(checkAccepted(tools, ptxVersion(ptx).value_or(0), "the code is"));
  KILN_ASSIGN(std::vector<std::string> options, ptxasOptions(compilation));
  KILN_ASSIGN(PtxCompilerOutput output,
              runPtxCompiler(tools, ptx, std::move(options)));
  KILN_TRY(reportLog(compilation, output));
  compilation.produce({Format::Cubin, output.cubin});
  return llvm::Error::success();
}

} // namespace kiln
