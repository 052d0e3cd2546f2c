// The `asm` stage.

#include "Codegen/CodeGenerator.h"
#include "Codegen/Ir/FastCompile.h"
#include "Codegen/Ir/ForeignHabits.h"
#include "Codegen/LlvmDiagnostics.h"
#include "Codegen/Nvidia/Ptxas.h"
#include "Codegen/Probes/ArrayMarks.h"
#include "Codegen/Probes/PassLimit.h"
#include "Codegen/Stages.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {

static bool isUndefined(const llvm::GlobalValue &symbol, Vendor vendor) {
  if (!symbol.isDeclarationForLinker() || symbol.use_empty() ||
      symbol.hasExternalWeakLinkage() || symbol.getName().starts_with("llvm."))
    return false;
  // A declaration in shared memory is how a kernel gets its dynamic share.
  if (symbol.getAddressSpace() == sharedAddressSpace)
    return false;
  if (vendor == Vendor::Amd)
    return symbol.getName() != "printf"; // Code generation lowers it.
  // The driver has the system calls; code generation resolves the reflection.
  return !llvm::is_contained<StringRef>({"vprintf", "malloc", "free",
                                         "__assertfail", "__nvvm_reflect",
                                         "__nvvm_reflect_ocl"},
                                        symbol.getName());
}

llvm::Error checkDefined(const Compilation &compilation) {
  if (compilation.task.continues ||
      compilation.options.flag(Option::AllowUndefined) ||
      llvm::any_of(compilation.task.links, [](const Artifact &file) {
        return file.format == Format::AmdObject;
      }))
    return llvm::Error::success();
  std::vector<std::string> names;
  std::vector<std::string> anchors;
  for (const llvm::GlobalValue &symbol : compilation.module->global_values()) {
    symbol.removeDeadConstantUsers();
    if (!isUndefined(symbol, compilation.target.vendor()))
      continue;
    names.push_back(quoteSymbol(symbol.getName()));
    anchors.push_back(("@" + symbol.getName()).str());
  }
  if (names.empty())
    return llvm::Error::success();
  bool isLoneHipSource = compilation.options.flag(Option::Internalize) &&
                         !compilation.options.flag(Option::Rdc);
  return fail(
      {.message = text("undefined symbol{0} {1}; define {2}, or use "
                       "{3}--link or --allow-undefined",
                       names.size() == 1 ? "" : "s", listWith("and", names),
                       names.size() == 1 ? "it" : "them",
                       isLoneHipSource ? "--rdc, " : ""),
       .anchors = std::move(anchors)});
}

/// LLVM puts its "Kernel info" comments into a section of their own, which
/// would end up in the binary although it is empty.
static std::string withoutCommentSection(StringRef assembly) {
  std::string result;
  while (!assembly.empty()) {
    auto [line, rest] = assembly.split('\n');
    if (!line.starts_with("\t.section\t.AMDGPU.csdata,"))
      (result += line) += '\n';
    assembly = rest;
  }
  return result;
}

/// LLVM quotes an unusual name everywhere but in its `.amdhsa_kernel` line.
static llvm::Error quoteKernelNames(const llvm::Module &module,
                                    std::string &assembly) {
  for (const llvm::Function &function : module) {
    StringRef name = function.getName();
    if (!isKernel(function) || name.empty())
      continue;
    if (llvm::isDigit(name[0]) || llvm::any_of(name, [](char c) {
          return (c >= 0 && c < ' ') || StringRef("\"\\;").contains(c);
        }))
      return fail("kernel '{0}' has a name which assembly cannot hold: one "
                  "with a digit at its start, a quote, a semicolon, a "
                  "backslash or a control character",
                  printable(name));
    if (llvm::all_of(name, [](char c) {
          return llvm::isAlnum(c) || c == '_' || c == '.';
        }))
      continue;
    constexpr StringRef directive = "\n\t.amdhsa_kernel ";
    size_t line = assembly.find((directive + name + "\n").str());
    if (line != std::string::npos)
      assembly.replace(line + directive.size(), name.size(),
                       ("\"" + name + "\"").str());
  }
  return llvm::Error::success();
}

llvm::Error produceAssembly(Compilation &compilation, std::string assembly) {
  if (compilation.target.nvidia) {
    keepPtxasOptimizing(compilation.options, assembly);
    compilation.produce({Format::Ptx, Blob(std::move(assembly))});
    return llvm::Error::success();
  }
  KILN_TRY(quoteKernelNames(*compilation.module, assembly));
  if (compilation.options.flag(Option::AsmVerbose))
    assembly = withoutCommentSection(assembly);
  compilation.made.hasUncountedCode |=
      StringRef(assembly).contains(";#ASMSTART") ||
      !compilation.module->getModuleInlineAsm().empty();
  compilation.produce({Format::AmdAssembly, Blob(std::move(assembly))});
  return llvm::Error::success();
}

llvm::Error emitAssembly(Compilation &compilation) {
  KILN_TRY(checkDefined(compilation));
  llvm::Module &module = *compilation.module;
  std::optional<FastBackEnd> fast;
  if (compilation.target.amd) {
    watchForDroppedFunctions(*compilation.context);
    if (compilation.options.flag(Option::FastCompile))
      fast.emplace(module);
  } else {
    // Until now, the names had to match those of linked files.
    for (llvm::GlobalValue &symbol : module.global_values())
      if (!symbol.hasLocalLinkage())
        giveLegalPtxName(symbol);
  }
  std::unique_ptr<PassProbe> probe;
  if (compilation.task.passLimit)
    probe = std::make_unique<PassLimit>(compilation);
  else if (compilation.task.marksArrays)
    probe = std::make_unique<ArrayMarks>(module);
  std::string assembly =
      compilation.generator->generateAssembly(module, probe.get());
  if (compilation.result.failed())
    compilation.generator->discardPasses();
  return produceAssembly(compilation, std::move(assembly));
}

} // namespace kiln
