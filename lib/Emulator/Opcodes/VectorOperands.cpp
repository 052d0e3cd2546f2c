// Reads the operands and modifiers of VOP1, VOP2, VOP3, VOPC, SDWA and DPP.
#include "Emulator/Opcodes/VectorStep.h"

#include "llvm/ADT/StringSwitch.h"

using llvm::StringRef;

namespace kiln::emulator {

void OperationTable::operator()(StringRef names,
                                const VectorOperation &operation,
                                unsigned traits) const {
  opcodes.addOperation(spell(names, type), operation.with(traits));
}

/// The lane that DPP's `control:amount` reads for `lane`, or -1.
static int laneFor(StringRef control, int amount, int lane) {
  int row = lane & ~15;
  int column = lane & 15;
  auto inRow = [&](int other) {
    return other >= 0 && other < 16 ? row + other : -1;
  };
  bool getsBroadcast = amount == 15 ? lane >= 16 : lane >= 32;
  return llvm::StringSwitch<int>(control)
      .Case("row_shl", inRow(column + amount))
      .Case("row_shr", inRow(column - amount))
      .Case("row_ror", row + ((column - amount) & 15))
      .Case("wave_shl", lane + 1)
      .Case("wave_shr", lane - 1)
      .Case("wave_rol", (lane + 1) & 63)
      .Case("wave_ror", (lane - 1) & 63)
      .Case("row_mirror", lane ^ 15)
      .Case("row_half_mirror", lane ^ 7)
      .Case("row_bcast", !getsBroadcast ? -1
                         : amount == 15 ? row - 1
                                        : 31)
      .Cases({"row_share", "row_newbcast"}, row + amount)
      .Case("row_xmask", lane ^ amount)
      .Default(-1);
}

static bool takeLanePattern(Binder &binder, LaneMove &move) {
  for (StringRef name : {"quad_perm", "dpp8"}) {
    llvm::SmallVector<unsigned, 8> pattern = binder.list(name);
    if (pattern.empty())
      continue;
    for (unsigned lane = 0; lane < maxLanes; ++lane)
      move.from[lane] =
          lane - lane % pattern.size() + pattern[lane % pattern.size()];
    move.fillsZero = name == "dpp8";
    return true;
  }
  for (StringRef control :
       {"row_shl", "row_shr", "row_ror", "wave_shl", "wave_shr", "wave_rol",
        "wave_ror", "row_mirror", "row_half_mirror", "row_bcast", "row_share",
        "row_newbcast", "row_xmask"}) {
    std::optional<StringRef> value = binder.word(control);
    if (!value)
      continue;
    int amount = 0;
    value->getAsInteger(10, amount);
    for (int lane = 0; lane < int(maxLanes); ++lane)
      move.from[lane] = laneFor(control, amount, lane);
    return true;
  }
  return false;
}

std::optional<LaneMove> takeLaneMove(Binder &binder) {
  LaneMove move;
  if (!takeLanePattern(binder, move))
    return std::nullopt;
  int64_t rows = binder.number("row_mask").value_or(15);
  int64_t banks = binder.number("bank_mask").value_or(15);
  for (unsigned lane = 0; lane < maxLanes; ++lane)
    if (!(rows >> lane / 16 & banks >> lane / 4 % 4 & 1))
      move.enabled &= ~(U64(1) << lane);
  move.fillsZero |= binder.flag("bound_ctrl");
  move.readsInactive = binder.flag("fi");
  return move;
}

static std::optional<Field> takeSdwaField(Binder &binder, StringRef name) {
  std::optional<StringRef> word = binder.word(name);
  if (!word)
    return std::nullopt;
  if (*word == "DWORD")
    return Field();
  uint8_t width = word->starts_with("BYTE_") ? 8 : 16;
  return Field{uint8_t(width * (word->back() - '0')), width};
}

/// `operand`, narrowed to the halves of its register that `field` touches.
static Operand partOf(Operand operand, Field field) {
  if (field.width == 32)
    return operand;
  return operand.with(field.offset < 16 ? isa::Low : isa::High);
}

static unsigned registersFor(Type type) { return bitsOf(type) == 64 ? 2 : 1; }

void VectorStep::takeOutputModifiers(Binder &binder) {
  hasIeeeMode = binder.config.dialect().hasIeeeMode;
  if (operation.traits & MakesHalves) {
    clamps = binder.flag("clamp");
  } else if (isFloat(operation.result)) {
    clamps = binder.flag("clamp");
    scale = double(binder.number("mul").value_or(1)) /
            binder.number("div").value_or(1);
  } else if (operation.saturating && binder.flag("clamp")) {
    operation.kernel = operation.saturating;
  }
}

static void takeResult(Binder &binder, VectorStep &step, bool high) {
  const VectorOperation &operation = step.operation;
  Operand result =
      binder.requireVector(binder.take(), registersFor(operation.result));
  Field &field = step.resultField;
  if (std::optional<Field> chosen = takeSdwaField(binder, "dst_sel")) {
    StringRef unused = binder.word("dst_unused").value_or("");
    field = *chosen;
    field.signExtends = unused == "UNUSED_SEXT";
    field.keepsRest = unused == "UNUSED_PRESERVE";
  } else if (bitsOf(operation.result) == 16) {
    high |= result.part == isa::High;
    if (high || binder.config.dialect().keepsOtherHalf ||
        operation.traits & KeepsHighHalf)
      field = Field::half(high);
  }
  step.result = binder.narrow({result, true},
                              field.keepsRest ? partOf(result, field) : result);
}

static void takeSource(Binder &binder, VectorStep &step, unsigned index,
                       bool high) {
  Source &source = step.sources[index];
  if (source.type == Type::Bit) {
    source.operand =
        binder.operandsLeft() ? binder.readScalar(Type::U64) : binder.vcc();
    return;
  }
  bool accumulates =
      step.operation.traits & Accumulates && index + 1 == step.sourceCount;
  Operand operand = accumulates ? step.result : binder.take(source.type);
  if (operand.kind == Operand::Vector)
    binder.requireVector(operand, registersFor(source.type));
  if (auto chosen =
          takeSdwaField(binder, ("src" + llvm::Twine(index) + "_sel").str())) {
    source.field = *chosen;
    source.field.signExtends = operand.signExtended;
  } else if (std::optional<int64_t> byte = binder.number("byte_sel")) {
    source.field = {uint8_t(8 * *byte), 8};
  } else if (bitsOf(source.type) == 16) {
    source.field = Field::half(high || operand.part == isa::High);
  } else if (operand.signExtended || operand.part == isa::High) {
    binder.refuse("this modifier of a whole register");
  }
  if ((operand.absolute || operand.negated) && !isFloat(source.type) &&
      !(step.operation.traits & MovesFloats))
    binder.refuse("negating an integer source");
  source.setSign(operand.absolute, operand.negated);
  source.operand = binder.narrow({operand}, partOf(operand, source.field));
}

static void takeHalfSigns(Binder &binder, VectorStep &step) {
  if (step.operation.traits & ChoosesSigns)
    step.operation.parameter = binder.bits("neg_lo");
  if (!(step.operation.traits & NegatesHalves))
    return;
  unsigned low = binder.bits("neg_lo");
  unsigned high = binder.bits("neg_hi");
  for (unsigned index = 0; index < step.sourceCount; ++index) {
    Source &source = step.sources[index];
    if (source.type == Type::F32)
      source.setSign(high >> index & 1, low >> index & 1);
    else
      source.flipped = (low >> index & 1) << 15 | (high >> index & 1) << 31;
  }
}

VectorStep bindStep(Binder &binder, const VectorOperation &operation) {
  VectorStep step(operation);
  // `op_sel` lists the sources, then the result, unless that is a mask.
  llvm::SmallVector<unsigned, 8> high = binder.list("op_sel");
  bool resultIsHigh =
      !high.empty() && operation.result != Type::Bit && high.pop_back_val();
  high.resize(maxSources);
  bool selectsWhole = resultIsHigh && bitsOf(operation.result) != 16;

  if (operation.result != Type::Bit)
    takeResult(binder, step, resultIsHigh);
  bool writesOnlyExec = operation.traits & WritesExec &&
                        binder.operandsLeft() == step.sourceCount;
  if (operation.hasFlag && !writesOnlyExec)
    step.flagResult = binder.writeScalar();
  for (unsigned index = 0; index < step.sourceCount; ++index) {
    takeSource(binder, step, index, high[index]);
    selectsWhole |= high[index] && bitsOf(step.sources[index].type) != 16;
  }
  if (selectsWhole)
    binder.refuse("op_sel on a whole register");
  takeHalfSigns(binder, step);
  step.takeOutputModifiers(binder);
  step.laneMove = takeLaneMove(binder);
  binder.instruction.ignoresExec |=
      step.laneMove && step.laneMove->readsInactive;
  step.notePlainness();
  return step;
}

Action bindVector(Binder &binder, const VectorOperation &operation) {
  return [step = bindStep(binder, operation)](Wave &wave) { step.run(wave); };
}

} // namespace kiln::emulator
