#include "Codegen/Parts/Anonymize.h"

#include "Binary/Containers/HostAssembly.h"
#include "Codegen/Ir/IrFiles.h"
#include "Codegen/Ir/NewerIr.h"
#include "Support/Leftovers.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"

using llvm::StringRef;

namespace kiln {

void renumberPlacesOfAssembly(llvm::Module &module) {
  llvm::LLVMContext &context = module.getContext();
  unsigned kind = context.getMDKindID("srcloc");
  llvm::DenseMap<llvm::MDNode *, uint64_t> numbers;
  for (llvm::Function &function : module)
    for (llvm::Instruction &instruction : llvm::instructions(function))
      if (llvm::MDNode *place = instruction.getMetadata(kind)) {
        uint64_t number =
            numbers.try_emplace(place, numbers.size() + 1).first->second;
        instruction.setMetadata(
            kind,
            llvm::MDNode::get(
                context, llvm::ConstantAsMetadata::get(llvm::ConstantInt::get(
                             llvm::Type::getInt64Ty(context), number))));
      }
}

/// Text keeps its lines, which messages refer to.
static void anonymizeText(const Artifact &ir, Anonymized &made) {
  made.sourceHash = sourceHashOf(ir);
  if (!made.sourceHash.empty())
    made.ir = Blob(replaceAll(ir.bytes.str(), hipSourceMark(made.sourceHash),
                              hipSourceMark(anonymousHash)));
}

llvm::Error anonymize(const Artifact &input, const AnonymizeTask &task,
                      Anonymized &made) {
  if (input.format == Format::LlvmText) {
    anonymizeText(input, made);
    return llvm::Error::success();
  }
  // Written anew, it would no longer tell that a later LLVM made it.
  if (isNewer(input))
    return llvm::Error::success();
  auto context = std::make_unique<llvm::LLVMContext>();
  KILN_ASSIGN(Target target, Target::parse(task.target));
  KILN_ASSIGN(auto module, parseIr(input, *context, /*vendor=*/std::nullopt,
                                   /*verify=*/false));
  for (llvm::GlobalVariable &variable : module->globals())
    if (StringRef name = variable.getName();
        target.amd && name.consume_front(hipSourceMark("")) &&
        llvm::all_of(name, llvm::isHexDigit)) {
      made.sourceHash = name;
      variable.setName(hipSourceMark(anonymousHash));
      break;
    }
  if (target.amd && made.sourceHash.empty())
    return llvm::Error::success();
  renumberPlacesOfAssembly(*module);
  made.ir = writeBitcode(*module, /*exact=*/true).bytes;
  freeLater(std::move(module));
  freeLater(std::move(context));
  return llvm::Error::success();
}

} // namespace kiln
