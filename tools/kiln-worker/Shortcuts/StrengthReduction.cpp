// Straight-line strength reduction pairs each address with the earlier ones,
// and each time asks whether the earlier one may be poison where its expression
// is not. That walks the same operands for every pair.
//
// This remembers the answers while that pass runs on one function. The result
// cannot differ: an answer depends only on the arguments and the IR. The pass
// asks only while it collects candidates, and its only change to the IR until
// then is to drop flags, upon which all is forgotten. Both back ends run
// EarlyCSE or GVN next, whose call of skipFunction ends the remembering.

#include "Shortcut.h"

#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Transforms/Scalar.h"

using llvm::Instruction;
using llvm::SCEV;

namespace kiln {

KILN_WRAP(canReuse,
          "_ZN4llvm15ScalarEvolution19canReuseInstructionEPKNS_4SCEVEPNS_"
          "11InstructionERNS_15SmallVectorImplIS5_EE",
          bool(llvm::ScalarEvolution &, const SCEV *, Instruction *,
               llvm::SmallVectorImpl<Instruction *> &));
KILN_WRAP(skipFunction, "_ZNK4llvm12FunctionPass12skipFunctionERKNS_8FunctionE",
          bool(const llvm::FunctionPass &, const llvm::Function &));
KILN_WRAP(dropFlags, "_ZN4llvm11Instruction25dropPoisonGeneratingFlagsEv",
          void(Instruction &));

/// Whether it can be reused, and the instructions that must then lose flags.
using Answer = std::pair<bool, llvm::SmallVector<Instruction *, 2>>;

static auto &answers =
    *new llvm::DenseMap<std::pair<const SCEV *, Instruction *>, Answer>;
static bool isReducingStrength = false;

static const void *strengthReduction() {
  static const void *id =
      std::unique_ptr<llvm::Pass>(llvm::createStraightLineStrengthReducePass())
          ->getPassID();
  return id;
}

bool skipFunction(const llvm::FunctionPass &pass,
                  const llvm::Function &function) {
  isReducingStrength = pass.getPassID() == strengthReduction();
  answers.clear();
  return skipFunctionOriginal(pass, function);
}

void dropFlags(Instruction &instruction) {
  answers.clear();
  dropFlagsOriginal(instruction);
}

bool canReuse(llvm::ScalarEvolution &evolution, const SCEV *expression,
              Instruction *instruction,
              llvm::SmallVectorImpl<Instruction *> &losingFlags) {
  if (!isReducingStrength)
    return canReuseOriginal(evolution, expression, instruction, losingFlags);
  auto original = [&] {
    Answer answer;
    answer.first =
        canReuseOriginal(evolution, expression, instruction, answer.second);
    return answer;
  };
  auto remembered = [&] {
    auto [entry, isNew] = answers.try_emplace({expression, instruction});
    if (isNew)
      entry->second = original();
    return entry->second;
  };
  Answer answer = takeShortcut("reuse", remembered, original);
  losingFlags.append(answer.second);
  return answer.first;
}

} // namespace kiln
