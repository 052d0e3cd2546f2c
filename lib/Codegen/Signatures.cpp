#include "Codegen/Signatures.h"

#include "Binary/Nvidia/Ptx.h"
#include "Codegen/Amd/Assembler.h"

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

} // namespace kiln
