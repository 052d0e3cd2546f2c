#include "Emulator/Opcodes/Opcodes.h"

#include "Emulator/Opcodes/VectorOperation.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln::emulator {

std::string spell(StringRef names, StringRef part) {
  return replaceAll(names, "%", part);
}

Opcodes::Opcodes() {
  for (auto addGroup :
       {addScalarArithmetic, addControl, addBarriers, addMessages,
        addVectorIntegers, addVectorFloats, addConversions, addNarrowFloats,
        addComparisons, addDotProducts, addDerivedForms, addCrossLane, addMfma,
        addWmma, addScalarLoads, addVectorMemory, addSharedMemory})
    addGroup(*this);
}

const Opcodes &Opcodes::all() {
  // Never destroyed: a kernel may run while the process exits.
  static const Opcodes *table = new Opcodes;
  return *table;
}

void Opcodes::add(const llvm::Twine &names, const Opcode &opcode) {
  std::string list = names.str();
  for (StringRef name : llvm::split(list, ' '))
    opcodes[name] = opcode;
}

void Opcodes::addPrefixed(const llvm::Twine &prefix, StringRef names,
                          const Opcode &opcode) {
  for (StringRef name : llvm::split(names, ' '))
    if (!name.empty())
      add(prefix + name, opcode);
}

void Opcodes::addOperation(const llvm::Twine &names,
                           const VectorOperation &operation) {
  std::string list = names.str();
  auto shared = std::make_shared<const VectorOperation>(operation);
  for (StringRef name : llvm::split(list, ' '))
    operations[name] = shared;
  add(list, [shared](Binder &binder) { return bindVector(binder, *shared); });
}

const Opcode *Opcodes::find(StringRef name) const {
  auto found = opcodes.find(name);
  return found == opcodes.end() ? nullptr : &found->second;
}

const VectorOperation *Opcodes::findOperation(StringRef name) const {
  auto found = operations.find(name);
  return found == operations.end() ? nullptr : found->second.get();
}

std::string bind(const Config &config, uint32_t firstWord,
                 BoundInstruction &instruction) {
  auto [line, secondLine] = StringRef(instruction.decoded.text).split("::");
  Binder binder(config, isa::parseStatement(line), firstWord, instruction);
  if (!secondLine.empty()) {
    Binder second(config, isa::parseStatement(secondLine), firstWord,
                  instruction);
    instruction.action = bindDual(binder, second);
    binder.absorb(second);
  } else if (const Opcode *opcode = Opcodes::all().find(binder.mnemonic())) {
    instruction.action = (*opcode)(binder);
  } else {
    binder.refuse("the instruction " + binder.mnemonic());
  }
  binder.listUses();
  isa::Events events = instruction.decoded.events;
  for (auto [index, counter] : llvm::enumerate(config.chip->counters))
    if (counter.events & events && config.chip->isOrdered(events, index))
      instruction.orderedCounters |= 1 << index;
  return binder.finish();
}

} // namespace kiln::emulator
