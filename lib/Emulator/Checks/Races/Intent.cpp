#include "Emulator/Checks/Races/Intent.h"

#include "Isa/Statement.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln::emulator {

using isa::Instruction;
using isa::Use;

bool comparesAndSwaps(const Instruction &instruction) {
  return instruction.isNamed("CMPSWAP") || instruction.isNamed("DS_CMPST");
}

bool swaps(const Instruction &instruction) {
  return instruction.isNamed("ATOMIC_SWAP") || instruction.isNamed("DS_WRXCHG");
}

namespace {
enum class Scope : uint8_t { None, Workgroup, Device, System };
} // namespace

static Scope scopeOf(const Instruction &instruction) {
  auto has = [&](StringRef word) {
    return llvm::is_contained(llvm::split(instruction.text, ' '), word);
  };
  // With `slc`, the other two only ask that the data is not kept.
  bool isOlder = !has("slc") && (has("glc") || has("dlc"));
  if ((has("sc0") && has("sc1")) || has("scope:SCOPE_SYS") ||
      (isOlder && has("dlc")))
    return Scope::System;
  if (has("sc1") || has("scope:SCOPE_DEV") || isOlder)
    return Scope::Device;
  return has("sc0") || has("scope:SCOPE_SE") ? Scope::Workgroup : Scope::None;
}

Fence fenceOf(const Instruction &instruction) {
  StringRef name = isa::parseStatement(instruction.text).mnemonic;
  bool hasScope =
      llvm::is_contained({"buffer_inv", "global_inv", "global_wbinv"}, name);
  return {hasScope ? scopeOf(instruction) >= Scope::Device
                   : name.starts_with("buffer_wbinvl1") ||
                         name == "buffer_gl1_inv" || name == "buffer_invl2",
          name == "buffer_wbl2"};
}

static bool accessesMemory(const Instruction &instruction) {
  return instruction.events && !instruction.uses.empty() &&
         (instruction.touchesLds || instruction.unit == isa::Unit::Flat ||
          instruction.unit == isa::Unit::VectorMemory ||
          instruction.unit == isa::Unit::ScalarMemory);
}

/// Up to `count` instructions from `address` on, as they lie in memory.
static llvm::SmallVector<const BoundInstruction *>
instructionsFrom(Code &code, uint64_t address, size_t count) {
  llvm::SmallVector<const BoundInstruction *> found;
  for (const BoundInstruction *next = code.at(address);
       next && next->decoded.isValid && found.size() < count;
       next = code.at(next->end)) {
    found.push_back(next);
    if (next->decoded.kind == Instruction::End)
      break;
  }
  return found;
}

/// Whether `load` reads the same place in each round of `loop`.
static bool staysInPlace(const BoundInstruction &load,
                         llvm::ArrayRef<const BoundInstruction *> loop) {
  llvm::SmallVector<isa::Registers> changing;
  auto addResults = [&](const Instruction &instruction) {
    for (const Use &use : instruction.uses)
      if (use.access == Use::Write && !use.registers.is(sgpr::exec))
        changing.push_back(use.registers);
  };
  for (const BoundInstruction *one : loop)
    addResults(one->decoded);
  for (const BoundInstruction *one : loop) {
    const Instruction &decoded = one->decoded;
    bool changes = llvm::any_of(changing, [&](const isa::Registers &registers) {
      return decoded.touches(Use::Read, registers);
    });
    if (one == &load)
      return !changes;
    if (changes || decoded.events)
      addResults(decoded);
    else
      llvm::erase_if(changing, [&](const isa::Registers &registers) {
        return decoded.touches(Use::Write, registers);
      });
  }
  return false;
}

constexpr size_t longestSpin = 32;

/// Whether `load` is in a short loop that stores nothing, and reads one place
/// again and again. A compiler would have moved a plain load out of that.
static bool spins(const BoundInstruction &load, Code &code) {
  for (const BoundInstruction *branch :
       instructionsFrom(code, load.end, longestSpin)) {
    if (branch->decoded.kind != Instruction::Branch)
      continue;
    uint64_t start =
        branch->end + 4 * int64_t(int16_t(branch->decoded.field(0, 16)));
    if (start > load.address)
      continue;
    auto loop = instructionsFrom(code, start, longestSpin);
    const auto *last = llvm::find(loop, branch);
    if (last == loop.end())
      return false;
    loop.truncate(last - loop.begin());
    return llvm::all_of(loop,
                        [](const BoundInstruction *one) {
                          return one->stored.empty() &&
                                 one->decoded.kind != Instruction::Barrier;
                        }) &&
           staysInPlace(load, loop);
  }
  return false;
}

/// The same, or it is such a loop's first round, which compilers peel off.
/// The first bits of an access to LDS are its offset.
static bool polls(const BoundInstruction &load, Code &code) {
  if (spins(load, code))
    return true;
  for (const BoundInstruction *next :
       instructionsFrom(code, load.end, longestSpin))
    if (accessesMemory(next->decoded))
      return next->decoded.field(0, 16) == load.decoded.field(0, 16) &&
             next->decoded.opcode == load.decoded.opcode && spins(*next, code);
  return false;
}

Intent intentOf(const BoundInstruction &instruction, bool isShared, Code &code,
                const isa::MemoryRules &rules) {
  const Instruction &decoded = instruction.decoded;
  bool hidesStores = isShared || !rules.marksAtomicStores;
  bool isLoad = decoded.isNamed("_LOAD_") || decoded.isNamed("DS_READ");
  if (decoded.loadsIntoLds)
    return {};
  if (!isLoad && instruction.stored.empty())
    return {Intent::Update, false,
            hidesStores &&
                (comparesAndSwaps(decoded) || swaps(decoded) ||
                 (decoded.first(Use::Write) && polls(instruction, code))),
            comparesAndSwaps(decoded)};

  Scope scope = scopeOf(decoded);
  // Volatile LDS is how waves that run in step share data, so it can race.
  if (isShared && scope == Scope::System)
    scope = Scope::None;
  if (scope != Scope::None)
    return {isLoad ? Intent::AtomicLoad : Intent::AtomicStore,
            scope == Scope::Workgroup, isLoad && hidesStores};
  if (isLoad && polls(instruction, code))
    return {Intent::AtomicLoad, true, true};
  return {};
}

} // namespace kiln::emulator
