// Follows the bounds of 32-bit values through the instructions that addresses
// are usually made with. Where ways with different bounds meet, they are lost,
// so an address that a loop changes has none.

#include "Analysis/LdsRanges.h"

#include "Analysis/RegisterSet.h"
#include "Isa/Statement.h"

#include "llvm/IR/Instruction.h"

using llvm::ConstantRange;
using llvm::StringRef;

namespace kiln::analysis {
namespace {

struct Bounds {
  bool join(const Bounds &other) {
    if (!other.isReached)
      return false;
    if (!std::exchange(isReached, true)) {
      bySlot = other.bySlot;
      return true;
    }
    return std::erase_if(bySlot, [&](const auto &entry) {
      auto theirs = other.bySlot.find(entry.first);
      return theirs == other.bySlot.end() || theirs->second != entry.second;
    });
  }

  bool isReached = false;
  std::map<unsigned, ConstantRange> bySlot;
};

struct Arithmetic {
  StringRef stem;
  llvm::Instruction::BinaryOps operation;
  bool swapsOperands = false;
  /// What is then done with a third operand.
  std::optional<llvm::Instruction::BinaryOps> then;
};

} // namespace

/// By the mnemonic, without its first letter.
constexpr Arithmetic arithmetic[] = {
    {"_add_u32", llvm::Instruction::Add},
    {"_add_i32", llvm::Instruction::Add},
    {"_add_nc_u32", llvm::Instruction::Add},
    {"_mul_i32", llvm::Instruction::Mul},
    {"_mul_lo_u32", llvm::Instruction::Mul},
    {"_and_b32", llvm::Instruction::And},
    {"_or_b32", llvm::Instruction::Or},
    {"_xor_b32", llvm::Instruction::Xor},
    {"_lshl_b32", llvm::Instruction::Shl},
    {"_lshr_b32", llvm::Instruction::LShr},
    {"_lshlrev_b32", llvm::Instruction::Shl, true},
    {"_lshrrev_b32", llvm::Instruction::LShr, true},
    {"_lshl_add_u32", llvm::Instruction::Shl, false, llvm::Instruction::Add},
    {"_lshl_or_b32", llvm::Instruction::Shl, false, llvm::Instruction::Or}};

static ConstantRange between(uint32_t first, uint32_t end) {
  return ConstantRange::getNonEmpty(llvm::APInt(32, first),
                                    llvm::APInt(32, end));
}

static ConstantRange boundsOf(StringRef operand, const Bounds &bounds) {
  if (int64_t value = 0; !operand.getAsInteger(0, value))
    return between(value, value + 1);
  RegisterFile file = operand.starts_with("v") ? Vgprs : Sgprs;
  unsigned index = isa::sgpr::m0;
  if (operand != "m0" && (operand.substr(1).getAsInteger(10, index) ||
                          !StringRef("sv").contains(operand[0])))
    return ConstantRange::getFull(32);
  auto known = bounds.bySlot.find(RegisterSet::slotOf(file, index));
  return known == bounds.bySlot.end() ? ConstantRange::getFull(32)
                                      : known->second;
}

static ConstantRange resultOf(const isa::Statement &statement,
                              const Bounds &bounds) {
  auto source = [&](size_t index) {
    return boundsOf(
        index < statement.operands.size() ? statement.operands[index] : "",
        bounds);
  };
  StringRef stem = statement.mnemonic.substr(1);
  if (!statement.modifiers.empty())
    return ConstantRange::getFull(32);
  if (stem == "_mov_b32" || stem == "_readfirstlane_b32")
    return source(1);
  if (stem == "_movk_i32")
    return source(1).truncate(16).signExtend(32);
  for (const auto &[name, operation, swaps, then] : arithmetic)
    if (stem == name) {
      ConstantRange result =
          source(1 + swaps).binaryOp(operation, source(2 - swaps));
      return then ? result.binaryOp(*then, source(3)) : result;
    }
  return ConstantRange::getFull(32);
}

static std::optional<LdsRange> rangeOf(const Instruction &instruction,
                                       const isa::Statement &statement,
                                       const Bounds &bounds, unsigned lanes) {
  uint32_t offset = 0;
  for (auto [name, value] : statement.modifiers)
    if (name.starts_with("offset") && name != "offset")
      return std::nullopt;
    else if (int32_t number = 0;
             name == "offset" && !value.getAsInteger(0, number))
      offset = number;
  StringRef name = statement.mnemonic;
  if (instruction.loadsIntoLds) {
    ConstantRange base = boundsOf("m0", bounds);
    unsigned stride = name.ends_with("x4") || name.ends_with("x3") ? 16 : 4;
    return LdsRange{base.add(between(offset, offset + (lanes * stride))),
                    base.isSingleElement()};
  }
  // The widest access, of which a narrower one is a part.
  unsigned bits = 0;
  if (name.substr(name.rfind('_') + 2).getAsInteger(10, bits) ||
      name.contains("_tr") || statement.operands.size() < 2)
    return std::nullopt;
  StringRef address = statement.operands[instruction.first(Use::Write) ? 1 : 0];
  return LdsRange{
      boundsOf(address, bounds).add(between(offset, offset + (bits / 8)))};
}

llvm::DenseMap<const Step *, LdsRange> findLdsRanges(const CheckedCode &code) {
  constexpr uint32_t largestBlock = 1024;
  const FlowGraph &graph = code.graph;
  std::vector<Bounds> states(graph.blocks.size());
  for (auto [entry, kernel] : llvm::zip(graph.entries, code.kernels)) {
    if (!entry)
      continue;
    states[*entry].isReached = true;
    if (kernel && kernel->descriptor.numberedAxes == 1)
      states[*entry].bySlot.emplace(RegisterSet::slotOf(Vgprs, 0),
                                    between(0, largestBlock));
  }
  llvm::DenseMap<const Step *, LdsRange> ranges;
  auto advance = [&](const Step &step, Bounds &bounds, Problems &) {
    const Instruction &instruction = *step.instruction;
    std::optional<isa::Registers> result = instruction.first(Use::Write);
    std::string printed;
    auto parse = [&] {
      printed = code.routines.textAt(graph.placeOf(step));
      return isa::parseStatement(printed);
    };
    if (instruction.loadsIntoLds ||
        instruction.unit == isa::Unit::SharedMemory) {
      ranges.erase(&step);
      if (auto range =
              rangeOf(instruction, parse(), bounds, code.waveSizeOf(step));
          range && !range->bytes.isFullSet())
        ranges.try_emplace(&step, *range);
    }
    bool computes = result && result->count == 1 && !instruction.events &&
                    instruction.isNamed("32") && !instruction.isNamed("_F32");
    ConstantRange value =
        computes ? resultOf(parse(), bounds) : ConstantRange::getFull(32);
    for (const Use &use : instruction.uses)
      if (use.access == Use::Write)
        for (unsigned slot : RegisterSet::slotsOf(use.registers))
          bounds.bySlot.erase(slot);
    if (isOpaqueCall(graph, step) || instruction.indexesRegisters)
      bounds.bySlot.clear();
    if (result && !value.isFullSet())
      bounds.bySlot.emplace(RegisterSet::slotOf(result->file, result->first),
                            value);
  };
  Problems none;
  followPaths(graph, std::move(states), none, advance);
  return ranges;
}

} // namespace kiln::analysis
