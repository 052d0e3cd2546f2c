// The table from mnemonics to meanings. The meanings follow the pseudocode in
// AMD's instruction set manuals for Vega, CDNA and RDNA.
#pragma once

#include "Emulator/Opcodes/Binder.h"
#include "Emulator/Wave.h"

#include "llvm/ADT/StringMap.h"

namespace kiln::emulator {

/// Takes an instruction's operands, and returns what executes it.
using Opcode = std::function<Action(Binder &)>;

struct VectorOperation;

class Opcodes {
public:
  Opcodes();

  static const Opcodes &all();

  /// `names` are the spellings of one opcode, with spaces between them.
  void add(const llvm::Twine &names, const Opcode &opcode);
  /// The same, with `prefix` before each of the names, which may be none.
  void addPrefixed(const llvm::Twine &prefix, llvm::StringRef names,
                   const Opcode &opcode);
  /// The same, for an operation that other opcodes can be built from.
  void addOperation(const llvm::Twine &names, const VectorOperation &operation);

  const Opcode *find(llvm::StringRef name) const;
  const VectorOperation *findOperation(llvm::StringRef name) const;

private:
  llvm::StringMap<Opcode> opcodes;
  llvm::StringMap<std::shared_ptr<const VectorOperation>> operations;
};

/// `names`, with `part` in place of each `%`.
std::string spell(llvm::StringRef names, llvm::StringRef part);

/// Gives a decoded `instruction` its action and its uses. Returns
/// the part of it that is not emulated, if there is one.
std::string bind(const Config &config, uint32_t firstWord,
                 BoundInstruction &instruction);

/// For an opcode whose only operand is the low half of its first word.
void addImmediate(Opcodes &opcodes, const char *names,
                  void (*execute)(Wave &, U16));

void addScalarArithmetic(Opcodes &opcodes);
void addControl(Opcodes &opcodes);
void addBarriers(Opcodes &opcodes);
void addMessages(Opcodes &opcodes);
void addVectorIntegers(Opcodes &opcodes);
void addVectorFloats(Opcodes &opcodes);
void addConversions(Opcodes &opcodes);
void addNarrowFloats(Opcodes &opcodes);
void addComparisons(Opcodes &opcodes);
void addDotProducts(Opcodes &opcodes);
/// These build on the operations above.
void addDerivedForms(Opcodes &opcodes);
void addCrossLane(Opcodes &opcodes);
void addMfma(Opcodes &opcodes);
void addWmma(Opcodes &opcodes);
void addScalarLoads(Opcodes &opcodes);
void addVectorMemory(Opcodes &opcodes);
void addSharedMemory(Opcodes &opcodes);

/// For the two halves of a `v_dual_*` instruction.
Action bindDual(Binder &first, Binder &second);

} // namespace kiln::emulator
