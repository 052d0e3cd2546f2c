#include "Codegen/Nvidia/PtxCompiler.h"

#include "Codegen/JobFiles.h"
#include "Support/Process.h"
#include "Support/Text.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <dlfcn.h>
#include <map>

using llvm::StringRef;

namespace kiln {

// From the "Release History" of the PTX ISA manual.
unsigned CudaRelease::newestPtx() const {
  if (major >= 13)
    return ((major - 4) * 10) + std::min(minor, 9U);
  if (major == 12)
    return 80 + (minor > 5 ? minor - 1 : minor);
  if (major == 11)
    return 70 + minor;
  return (major == 10 ? 63 : 60) + minor;
}

namespace {
/// The functions of nvPTXCompiler.h. Each returns 0 on success.
class Library {
public:
  using Handle = void *;

  static llvm::Expected<Library> open(const std::string &path) {
    void *module = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (!module)
      return fail("cannot load libnvptxcompiler: {0}", ::dlerror());
    return Library(module);
  }

  template <typename... Args>
  int call(StringRef name, Args... args) const {
    auto function = reinterpret_cast<int (*)(Args...)>(
        ::dlsym(module, ("nvPTXCompiler" + name).str().c_str()));
    return function ? function(args...) : -1;
  }

  /// Fetches "CompiledProgram", "InfoLog" or "ErrorLog".
  std::string get(Handle compiler, StringRef what) const {
    size_t size = 0;
    if (call(("Get" + what + "Size").str(), compiler, &size) != 0 || size == 0)
      return "";
    // A log's size does not count its terminator.
    std::string bytes(size + 1, '\0');
    call(("Get" + what).str(), compiler, bytes.data());
    bytes.resize(size);
    return bytes;
  }

private:
  explicit Library(void *module) : module(module) {}
  void *module;
};
} // namespace

static llvm::Expected<CudaRelease> askProgram(const std::string &path) {
  KILN_ASSIGN(ProgramOutput output,
              runProgram({{path, "--version"}, {}, /*ownGroup=*/false}));
  StringRef number = StringRef(output.printed).split("release ").second;
  CudaRelease release;
  if (number.consumeInteger(10, release.major) || !number.consume_front(".") ||
      number.consumeInteger(10, release.minor))
    return failIn(path, "this is not a working ptxas: --version {0}",
                  output.failure.empty() ? "names no release" : output.failure);
  return release;
}

llvm::Expected<CudaRelease> ptxCompilerRelease(const Tools &tools) {
  CudaRelease release;
  if (tools.ptxasIsLibrary) {
    KILN_ASSIGN(Library library, Library::open(tools.ptxas));
    library.call("GetVersion", &release.major, &release.minor);
    return release;
  }
  static std::map<std::string, CudaRelease> known;
  std::optional<FileStamp> stamp = stampOf(tools.ptxas);
  if (!stamp || !stamp->settled)
    return askProgram(tools.ptxas);
  const std::string &identity = stamp->identity;
  if (!known.contains(identity)) {
    KILN_ASSIGN(release, askProgram(tools.ptxas));
    known[identity] = release;
  }
  return known[identity];
}

static llvm::Expected<PtxCompilerOutput>
callLibrary(const std::string &path, const std::string &ptx,
            const std::vector<std::string> &options) {
  KILN_ASSIGN(Library library, Library::open(path));
  Library::Handle compiler = nullptr;
  if (int status = library.call("Create", &compiler, ptx.size(), ptx.c_str()))
    return fail("libnvptxcompiler refused the PTX with status {0}", status);
  llvm::scope_exit destroy([&] { library.call("Destroy", &compiler); });

  auto pointers = llvm::map_to_vector(
      options, [](const std::string &option) { return option.c_str(); });
  int status = library.call("Compile", compiler,
                            static_cast<int>(pointers.size()), pointers.data());
  PtxCompilerOutput output;
  output.log =
      library.get(compiler, "ErrorLog") + library.get(compiler, "InfoLog");
  std::erase(output.log, '\0');
  // The program does not mark continued lines.
  output.log = replaceAll(output.log, "ptxas         . ", "");
  if (status == 0)
    output.cubin = Blob(library.get(compiler, "CompiledProgram"));
  else
    output.failure = text("failed with status {0}", status);
  return output;
}

static llvm::Expected<PtxCompilerOutput>
callProgram(const Tools &tools, StringRef ptx,
            std::vector<std::string> arguments) {
  KILN_ASSIGN(Descriptor input, createMemoryFile(ptx));
  KILN_ASSIGN(Descriptor cubin, createMemoryFile());
  std::string inputPath = descriptorPath(firstProgramFile);
  arguments.insert(arguments.begin(), tools.ptxas);
  arguments.insert(arguments.end(),
                   {inputPath, "-o", descriptorPath(firstProgramFile + 1)});
  // In the worker's group, so that it ends when the worker is stopped.
  Command command{std::move(arguments), {}, /*ownGroup=*/false};
  // Only an option can make it read a file.
  if (!tools.usersFolder.empty()) {
    KILN_ASSIGN(command.watch, watchForProgram(tools));
  }
  KILN_ASSIGN(ProgramOutput ran,
              runProgram(command, {input.get(), cubin.get()}));
  return PtxCompilerOutput{
      Blob(ran.failure.empty() ? readAll(cubin.get()).value_or("") : ""),
      // The library's name for its input.
      replaceAll(ran.printed, inputPath, "application ptx input"), ran.failure};
}

llvm::Expected<PtxCompilerOutput>
runPtxCompiler(const Tools &tools, StringRef ptx,
               std::vector<std::string> options) {
  if (tools.ptxasIsLibrary)
    return callLibrary(tools.ptxas, ptx.str(), options);
  return callProgram(tools, ptx, std::move(options));
}

} // namespace kiln
