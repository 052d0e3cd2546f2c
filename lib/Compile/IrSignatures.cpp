#include "Compile/IrSignatures.h"

#include "IrText/Functions.h"

#include "llvm/ADT/StringExtras.h"

namespace kiln {

IrSignatures readIrSignatures(llvm::StringRef ir) {
  IrSignatures signatures;
  irtext::Editor tokens(ir);
  for (const irtext::Function &function : functionsIn(tokens)) {
    if (!function.isKernel || !function.body)
      continue;
    auto &types = signatures[irtext::nameOf(tokens[function.name])];
    for (const auto &[type, inMemory] : parametersOf(tokens, function))
      types.push_back(inMemory.empty() && llvm::isAlpha(type[0]) ? type : "");
  }
  return signatures;
}

} // namespace kiln
