// The `linked` stage: pulls in what the code needs from libraries.

#include "Codegen/Libraries/Link.h"
#include "Codegen/CodeGenerator.h"
#include "Codegen/Ir/IrFiles.h"
#include "Codegen/Ir/NewerIr.h"
#include "Codegen/Libraries/AmdLibraries.h"
#include "Codegen/Libraries/LibraryCache.h"
#include "Codegen/Stages.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Transforms/IPO/Internalize.h"

using llvm::Function;
using llvm::StringRef;

namespace kiln {

const Function *findNeeded(const llvm::Module &module,
                           llvm::function_ref<bool(StringRef)> isProvided) {
  for (const Function &function : module)
    if (function.isDeclaration() && !function.use_empty() &&
        !function.isIntrinsic() && isProvided(function.getName()))
      return &function;
  return nullptr;
}

std::optional<llvm::DenormalMode>
commonDenormalMode(const llvm::Module &module) {
  std::optional<llvm::DenormalMode> common;
  for (const Function &function : module) {
    if (function.isDeclaration())
      continue;
    auto mode = function.getDenormalMode(llvm::APFloat::IEEEsingle());
    if (common.value_or(mode) != mode ||
        function.getDenormalMode(llvm::APFloat::IEEEdouble()) !=
            llvm::DenormalMode::getIEEE())
      return std::nullopt;
    common = mode;
  }
  return common;
}

/// Libraries leave the mode open. Like clang, fix it to that of their callers.
static void adoptDenormalMode(Function &function, llvm::DenormalMode mode) {
  if (function.getDenormalModeRaw() != llvm::DenormalMode::getDynamic() &&
      function.hasFnAttribute("denormal-fp-math"))
    return;
  function.removeFnAttr("denormal-fp-math");
  if (mode != llvm::DenormalMode::getIEEE() &&
      !function.hasFnAttribute("denormal-fp-math-f32"))
    function.addFnAttr("denormal-fp-math-f32", mode.str());
}

/// The linker has told the context why; the caller knows which file.
static llvm::Error linkFailure(Compilation &compilation) {
  std::vector<Diagnostic> &diagnostics = compilation.result.diagnostics;
  std::string cause = diagnostics.empty() ? "" : diagnostics.back().message;
  diagnostics.resize(std::max<size_t>(diagnostics.size(), 1) - 1);
  return fail("cannot link: {0}", StringRef(cause).split(": ").second);
}

llvm::Expected<std::vector<Function *>>
linkNeeded(Compilation &compilation, std::unique_ptr<llvm::Module> library) {
  llvm::Module &module = *compilation.module;
  std::optional<llvm::DenormalMode> mode = commonDenormalMode(module);
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  // These would make the code object claim to be OpenCL, from another clang.
  for (StringRef name : {"opencl.ocl.version", "llvm.ident"})
    if (llvm::NamedMDNode *node = library->getNamedMetadata(name))
      library->eraseNamedMetadata(node);

  std::vector<Function *> linked;
  auto internalize = [&](llvm::Module &into, const llvm::StringSet<> &names) {
    llvm::internalizeModule(into, [&](const llvm::GlobalValue &value) {
      return !names.contains(value.getName());
    });
  };
  llvm::SmallPtrSet<const Function *, 32> existing;
  for (const Function &function : module)
    if (!function.isDeclaration())
      existing.insert(&function);
  if (llvm::Linker::linkModules(module, std::move(library),
                                llvm::Linker::LinkOnlyNeeded, internalize))
    return linkFailure(compilation);
  for (Function &function : module) {
    if (function.isDeclaration() || existing.contains(&function))
      continue;
    if (mode)
      adoptDenormalMode(function, *mode);
    linked.push_back(&function);
  }
  return linked;
}

llvm::Expected<std::vector<Function *>>
linkDeviceLibrary(Compilation &compilation, StringRef path) {
  auto link = [&]() -> llvm::Expected<std::vector<Function *>> {
    KILN_ASSIGN(Artifact bitcode,
                deviceLibraryFor(*compilation.module, path,
                                 compilation.target.vendor()));
    KILN_ASSIGN(auto library, parseLibrary(bitcode, *compilation.context,
                                           compilation.target.vendor()));
    // An old opencl.bc has a printf that prints nothing, and LLVM 22 lowers
    // only one that has no body.
    if (Function *placeholder = library->getFunction("printf"))
      placeholder->deleteBody();
    return linkNeeded(compilation, std::move(library));
  };
  llvm::Expected<std::vector<Function *>> linked = link();
  if (!linked) {
    std::vector<Diagnostic> causes;
    takeDiagnostics(linked.takeError(), causes);
    return failIn(path, "{0}; {1}", causes.at(0).message,
                  compilation.job.tools.deviceLibraryAdvice);
  }
  return linked;
}

llvm::Error missingDeviceLibrary(const Compilation &compilation,
                                 const Function &needed, StringRef file) {
  return fail({.message = text("'{0}' needs {1}, which was not found; {2}",
                               needed.getName(), file,
                               compilation.job.tools.deviceLibraryAdvice),
               .anchors = {("@" + needed.getName()).str()}});
}

llvm::Expected<std::string> neededLibdevice(const Compilation &compilation) {
  const Function *needed = findNeeded(*compilation.module, [](StringRef name) {
    return name.starts_with("__nv_");
  });
  if (!needed)
    return "";
  if (compilation.job.tools.deviceLibraries.empty())
    return missingDeviceLibrary(compilation, *needed, "libdevice.10.bc");
  return compilation.job.tools.deviceLibraries;
}

static llvm::Error linkLibdevice(Compilation &compilation) {
  KILN_ASSIGN(std::string path, neededLibdevice(compilation));
  if (path.empty())
    return llvm::Error::success();
  KILN_ASSIGN(auto linked, linkDeviceLibrary(compilation, path));
  for (Function *function : linked)
    compilation.generator->stamp(*function);
  return llvm::Error::success();
}

llvm::Error linkDeviceLibraries(Compilation &compilation) {
  if (compilation.options.flag(Option::NoDeviceLibs))
    return llvm::Error::success();
  return compilation.target.amd ? linkAmdLibraries(compilation)
                                : linkLibdevice(compilation);
}

static llvm::Error linkUsersLibrary(Compilation &compilation,
                                    const Artifact &file, StringRef label) {
  KILN_ASSIGN(auto library, parseLibrary(file, *compilation.context,
                                         compilation.target.vendor()));
  adoptNewerConventions(*library);
  llvm::Triple::ArchType arch = library->getTargetTriple().getArch();
  if (arch != llvm::Triple::UnknownArch &&
      arch != compilation.module->getTargetTriple().getArch())
    return fail("the IR is for {0}, but the target is {1}",
                library->getTargetTriple().str(), compilation.target.id());
  if (!compilation.options.flag(Option::Rdc))
    KILN_TRY(linkNeeded(compilation, std::move(library)).takeError());
  else if (llvm::Linker::linkModules(*compilation.module, std::move(library)))
    return linkFailure(compilation);
  KILN_TRY(checkUnderstood(compilation, file, label));
  KILN_TRY(verifyIr(*compilation.module));
  return conformToTarget(compilation);
}

llvm::Error linkLibraries(Compilation &compilation) {
  for (auto [index, file] : llvm::enumerate(compilation.task.links)) {
    if (!isLlvm(file.format))
      continue;
    if (llvm::Error error =
            linkUsersLibrary(compilation, file, linkLabel(index)))
      return inFile(linkLabel(index), std::move(error));
  }
  KILN_TRY(linkDeviceLibraries(compilation));
  if (compilation.target.amd)
    defineAmdLibraryConstants(compilation);
  return llvm::Error::success();
}

} // namespace kiln
