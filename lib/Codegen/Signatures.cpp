#include "Codegen/Signatures.h"

#include "Binary/Ptx.h"
#include "Codegen/Assembler.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

namespace kiln {

static std::string describeArgument(const llvm::Argument &argument) {
  llvm::Type *type = argument.getType();
  if (argument.hasByValAttr() || argument.hasByRefAttr())
    type = argument.getPointeeInMemoryValueType();
  // A struct's name says nothing about its layout.
  if (type->isAggregateType())
    return text("an aggregate of {0} bytes", argument.getParent()
                                                 ->getDataLayout()
                                                 .getTypeAllocSize(type)
                                                 .getFixedValue());
  // The optimiser turns generic pointers into global ones, and the host passes
  // the same for both.
  if (type->isPointerTy() && type->getPointerAddressSpace() <= 1)
    return "ptr";
  std::string name;
  llvm::raw_string_ostream(name) << *type;
  return name;
}

static std::vector<KernelSignature> irSignatures(const llvm::Module &module) {
  std::vector<KernelSignature> signatures;
  for (const llvm::Function &function : module) {
    if (!isKernel(function) || function.isDeclaration())
      continue;
    KernelSignature &signature = signatures.emplace_back();
    signature.name = function.getName();
    for (const llvm::Argument &argument : function.args())
      if (!argument.hasAttribute("amdgpu-hidden-argument"))
        signature.arguments.push_back({describeArgument(argument)});
  }
  return signatures;
}

llvm::Expected<std::vector<KernelSignature>>
kernelSignatures(const Compilation &compilation, Stage stage) {
  if (stage < Stage::Asm)
    return irSignatures(*compilation.module);
  Artifact code = compilation.artifact;
  if (code.format == Format::Ptx)
    return ptxSignatures(code.bytes.str());
  if (code.format == Format::AmdAssembly) {
    KILN_ASSIGN(Assembled assembled, assemble(compilation));
    code = {Format::AmdObject, assembled.object};
  }
  KILN_ASSIGN(Image image, readImage(code));
  return signaturesOf(image);
}

static const KernelSignature *
findKernel(llvm::ArrayRef<KernelSignature> signatures, llvm::StringRef name) {
  const auto *found = llvm::find_if(
      signatures, [&](const auto &kernel) { return kernel.name == name; });
  return found == signatures.end() ? nullptr : found;
}

bool shareAKernel(llvm::ArrayRef<KernelSignature> original,
                  llvm::ArrayRef<KernelSignature> replacement) {
  return llvm::any_of(original, [&](const KernelSignature &kernel) {
    return findKernel(replacement, kernel.name) != nullptr;
  });
}

static std::string describeChange(const KernelSignature &before,
                                  const KernelSignature &after) {
  auto list = [](const KernelSignature &kernel) {
    return llvm::join(
        llvm::map_range(kernel.arguments,
                        [](const auto &one) { return one.description; }),
        ", ");
  };
  if (before.arguments.size() != after.arguments.size())
    return text("it had {0} ({1}) and now has {2} ({3})",
                before.arguments.size(), list(before), after.arguments.size(),
                list(after));
  auto [was, is] = std::ranges::mismatch(before.arguments, after.arguments);
  return text("argument {0} was {1} and is now {2}",
              was - before.arguments.begin(), was->description,
              is->description);
}

llvm::Error checkKeepsKernels(llvm::ArrayRef<KernelSignature> original,
                              llvm::ArrayRef<KernelSignature> replacement) {
  std::vector<std::string> lost;
  for (const KernelSignature &before : original) {
    const KernelSignature *after = findKernel(replacement, before.name);
    if (!after)
      lost.push_back("'" + before.name + "'");
    else if (after->arguments != before.arguments)
      return fail({.message = text("the replacement changes the arguments of "
                                   "kernel '{0}': {1}",
                                   before.name, describeChange(before, *after)),
                   .anchors = {"@" + before.name, before.name}});
  }
  if (lost.empty())
    return llvm::Error::success();
  std::vector<std::string> added;
  for (const KernelSignature &after : replacement)
    if (!findKernel(original, after.name))
      added.push_back("'" + after.name + "'");
  return fail("the replacement lacks the kernel{0} {1}{2}",
              lost.size() == 1 ? "" : "s", listWith("and", lost),
              added.empty() ? "" : "; it adds " + listWith("and", added));
}

} // namespace kiln
