#include "Emulator/Opcodes/VectorStep.h"

#include <cfenv>

namespace kiln::emulator {

VectorStep::VectorStep(const VectorOperation &operation)
    : operation(operation) {
  auto note = [&](Type type) {
    if (type == Type::F16 || type == Type::F64)
      roundingField = mode::round16And64;
    else if (type == Type::F32 && !roundingField)
      roundingField = mode::round32;
  };
  note(operation.result);
  for (Type type : operation.sources) {
    note(type);
    if (type != Type::None && type != Type::Setting)
      sources[sourceCount++].type = type;
  }
  if (operation.traits & RoundsToNearest)
    roundingField.reset();
}

static U32 denormalMode(const Wave &wave, Type type, unsigned traits) {
  if (traits & FlushesDenormals)
    return 0;
  return wave.mode >>
         (type == Type::F32 ? mode::denormals32 : mode::denormals16And64);
}

static void flushDenormals(Type type, size_t count, Row &low, Row &high) {
  if (type == Type::F64) {
    for (size_t lane = 0; lane < count; ++lane)
      if (!(high[lane] & 0x7ff00000)) {
        high[lane] &= 0x80000000;
        low[lane] = 0;
      }
    return;
  }
  U32 exponent = type == Type::F32 ? 0x7f800000 : 0x7c00;
  U32 sign = type == Type::F32 ? 0x80000000 : 0x8000;
  for (size_t lane = 0; lane < count; ++lane)
    low[lane] &= low[lane] & exponent ? ~0U : sign;
}

static void copySource(const Wave &wave, const Source &source, Row &low,
                       Row &high) {
  const Operand &operand = source.operand;
  bool isWide = bitsOf(source.type) == 64;
  if (operand.kind == Operand::Vector) {
    low = wave.vectors[operand.index];
    if (isWide)
      high = wave.vectors[operand.index + 1];
  } else if (source.type == Type::Bit) {
    expandMask(wave.read(operand), wave.laneCount, low);
  } else {
    U64 value = wave.read(operand);
    low.broadcast(value, wave.laneCount);
    if (isWide)
      high.broadcast(value >> 32, wave.laneCount);
  }
}

static void modifySource(const Source &source, size_t count, Row &low,
                         Row &high) {
  if (Field field = source.field; field.width < 32) {
    U32 left = 32 - field.width - field.offset;
    U32 right = 32 - field.width;
    for (size_t lane = 0; lane < count; ++lane)
      low[lane] = field.signExtends ? U32(I32(low[lane] << left) >> right)
                                    : low[lane] << left >> right;
  }
  if (U32 cleared = source.cleared, flipped = source.flipped;
      cleared | flipped) {
    Row &top = bitsOf(source.type) == 64 ? high : low;
    for (size_t lane = 0; lane < count; ++lane)
      top[lane] = (top[lane] & ~cleared) ^ flipped;
  }
}

/// Returns the lanes that have a value.
static U64 moveLanes(const Wave &wave, const LaneMove &move, Row &row) {
  U64 readable = move.readsInactive ? wave.allLanes() : wave.exec();
  U64 filled = move.enabled;
  Row old = row;
  for (unsigned lane = 0; lane < wave.laneCount; ++lane) {
    unsigned from = move.from[lane];
    bool isValid = from < wave.laneCount && readable >> from & 1;
    row[lane] = isValid ? old[from] : 0;
    if (!isValid && !move.fillsZero)
      filled &= ~(U64(1) << lane);
  }
  return filled;
}

static double clampToUnit(double value) {
  return value > 0 ? std::min(value, 1.0) : 0;
}

template <typename T>
static void scaleAndClamp(Outputs &outputs, size_t count, double scale,
                          bool clamps, bool clampsNan) {
  Inputs results{{outputs.low.data()}, {outputs.high.data()}};
  for (size_t lane = 0; lane < count; ++lane) {
    double value = detail::laneValue<T>(results, 0, lane);
    // Adding zero turns -0 into +0, as the hardware's scaling does.
    if (scale != 1)
      value = value * scale + 0.0;
    if (clamps && (clampsNan || !std::isnan(value)))
      value = clampToUnit(value);
    detail::setLane(outputs, lane, T(value));
  }
}

void VectorStep::finishFloats(const Wave &wave, Outputs &outputs) const {
  Type type = operation.result;
  bool flushes =
      !(denormalMode(wave, type, operation.traits) & mode::keepOutputDenormals);
  flushes |= !hasIeeeMode && scale != 1;
  // The hardware ignores `mul` and `div` where they would break IEEE 754.
  double factor = flushes && !(wave.mode & mode::ieee) ? scale : 1;
  if (clamps || factor != 1) {
    auto *apply = type == Type::F16   ? scaleAndClamp<Half>
                  : type == Type::F32 ? scaleAndClamp<float>
                                      : scaleAndClamp<double>;
    apply(outputs, wave.laneCount, factor, clamps, clampsNanIn(wave));
  }
  if (flushes)
    flushDenormals(type, wave.laneCount, outputs.low, outputs.high);
}

static void clampHalves(Outputs &outputs, size_t count, bool clampsNan) {
  for (size_t lane = 0; lane < count; ++lane) {
    auto clamp = [&](U16 bits) -> U32 {
      double value = halfToDouble(bits);
      return std::isnan(value) && !clampsNan ? bits
                                             : doubleToHalf(clampToUnit(value));
    };
    U32 &both = outputs.low[lane];
    both = clamp(both) | clamp(both >> 16) << 16;
  }
}

static bool isUnmodified(const Source &source) {
  return source.field.offset == 0 &&
         source.field.width >= std::min(32U, bitsOf(source.type)) &&
         !(source.cleared | source.flipped);
}

void VectorStep::notePlainness() {
  isPlain = !laneMove && !clamps && scale == 1 &&
            !(operation.traits & FlushesDenormals);
  auto keep = [&](Type type, U32 denormals) {
    if (isFloat(type))
      plainMode |= denormals << (type == Type::F32 ? mode::denormals32
                                                   : mode::denormals16And64);
  };
  keep(operation.result, mode::keepOutputDenormals);
  for (const Source &source : llvm::ArrayRef(sources).take_front(sourceCount)) {
    isPlain &= isUnmodified(source);
    keep(source.type, mode::keepInputDenormals);
  }
  modeMask = plainMode | mode::halfOverflow |
             (roundingField ? 3U << *roundingField : 0);
}

/// FP16_OVFL. Rounding towards zero tells an overflow from a true infinity.
[[gnu::noinline]] static void clampOverflow(const VectorOperation &operation,
                                            const Inputs &inputs,
                                            Outputs &outputs) {
  int rounding = std::fegetround();
  std::fesetround(FE_TOWARDZERO);
  Outputs truncated;
  operation.kernel(inputs, truncated);
  std::fesetround(rounding);
  for (size_t lane = 0; lane < inputs.laneCount; ++lane)
    if ((outputs.low[lane] & 0x7fff) == 0x7c00)
      outputs.low[lane] = truncated.low[lane];
}

U64 VectorStep::compute(const Wave &wave, Outputs &outputs) const {
  if (!isPlain || (wave.mode & modeMask) != plainMode)
    return computeInFull(wave, outputs);
  Inputs inputs;
  inputs.laneCount = wave.laneCount;
  inputs.setting = {operation.parameter, (wave.mode & mode::ieee) != 0, false};
  Row copies[maxSources][2];
  for (unsigned index = 0; index < sourceCount; ++index) {
    const Operand &operand = sources[index].operand;
    const Row *rows = copies[index];
    unsigned last = 1;
    if (operand.kind == Operand::Vector) {
      rows = &wave.vectors[operand.index];
      last = operand.count - 1;
    } else {
      copySource(wave, sources[index], copies[index][0], copies[index][1]);
    }
    inputs.low[index] = rows[0].data();
    inputs.high[index] = rows[last].data();
  }
  operation.kernel(inputs, outputs);
  return wave.exec();
}

U64 VectorStep::computeInFull(const Wave &wave, Outputs &outputs) const {
  Inputs inputs;
  inputs.laneCount = wave.laneCount;
  inputs.setting = {operation.parameter, (wave.mode & mode::ieee) != 0,
                    (wave.mode & mode::halfOverflow) != 0};
  U64 lanes = wave.exec();
  Row copies[maxSources][2];
  for (unsigned index = 0; index < sourceCount; ++index) {
    const Source &source = sources[index];
    bool flushes = isFloat(source.type) &&
                   !(operation.traits & KeepsInputDenormals) &&
                   !(denormalMode(wave, source.type, operation.traits) &
                     mode::keepInputDenormals);
    bool moves = index == 0 && laneMove;
    if (source.operand.kind == Operand::Vector && !flushes && !moves &&
        isUnmodified(source)) {
      const Row *rows = &wave.vectors[source.operand.index];
      inputs.low[index] = rows[0].data();
      inputs.high[index] = rows[source.operand.count - 1].data();
      continue;
    }
    auto &[low, high] = copies[index];
    copySource(wave, source, low, high);
    if (moves)
      lanes &= moveLanes(wave, *laneMove, low);
    if (moves && bitsOf(source.type) == 64)
      moveLanes(wave, *laneMove, high);
    modifySource(source, wave.laneCount, low, high);
    if (flushes)
      flushDenormals(source.type, wave.laneCount, low, high);
    inputs.low[index] = low.data();
    inputs.high[index] = high.data();
  }

  constexpr int hostRounding[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD,
                                  FE_TOWARDZERO};
  unsigned rounding = roundingField ? wave.mode >> *roundingField & 3 : 0;
  if (rounding)
    std::fesetround(hostRounding[rounding]);
  operation.kernel(inputs, outputs);
  if (inputs.setting.clampsOverflow && operation.result == Type::F16)
    clampOverflow(operation, inputs, outputs);
  if (isFloat(operation.result))
    finishFloats(wave, outputs);
  else if (clamps)
    clampHalves(outputs, wave.laneCount, clampsNanIn(wave));
  if (rounding)
    std::fesetround(FE_TONEAREST);
  return lanes;
}

static void placeInField(Field field, size_t count, const Row &old,
                         Row &values) {
  U32 mask = lowBits(field.width) << field.offset;
  U32 kept = field.keepsRest ? ~mask : 0;
  U32 unused = 32 - field.width;
  for (size_t lane = 0; lane < count; ++lane) {
    U32 value = field.signExtends
                    ? U32(I32(values[lane] << unused) >> unused) << field.offset
                    : values[lane] << field.offset & mask;
    values[lane] = value | (old[lane] & kept);
  }
}

void VectorStep::commit(Wave &wave, Outputs &outputs, U64 lanes) const {
  if (result.kind == Operand::Vector) {
    if (resultField.width < 32)
      placeInField(resultField, wave.laneCount, wave.vectors[result.index],
                   outputs.low);
    wave.writeRow(result.index, outputs.low, lanes);
    if (result.count == 2)
      wave.writeRow(result.index + 1, outputs.high, lanes);
  }
  bool isDiscarded = flagResult.index == sgpr::discard;
  if (!operation.hasFlag || (isDiscarded && !(operation.traits & WritesExec)))
    return;
  U64 mask = collectMask(outputs.flags, wave.laneCount) & lanes;
  if (flagResult.kind == Operand::Scalar)
    wave.write(flagResult, mask);
  if (operation.traits & WritesExec)
    wave.write(Operand::scalar(sgpr::exec, wave.laneCount / 32), mask);
}

void VectorStep::run(Wave &wave) const {
  if (wave.mode & mode::indexRegisters) [[unlikely]]
    return runIndexed(wave, wave.scalars[sgpr::m0] & 0xff,
                      wave.scalars[sgpr::m0] >> 12);
  Outputs outputs;
  commit(wave, outputs, compute(wave, outputs));
}

void VectorStep::runIndexed(Wave &wave, U32 index, unsigned operands) const {
  VectorStep step = *this;
  auto move = [&](Operand &operand, bool writes) {
    if (operand.kind != Operand::Vector)
      return;
    // Out of range, the hardware reads v0 and writes nothing.
    if (U64(operand.index) + operand.count + index > wave.vectors.size()) {
      operand.index = 0;
      operand.kind = writes ? Operand::Absent : Operand::Vector;
      return;
    }
    operand.index += index;
    wave.checkLoaded({operand, writes});
  };
  for (unsigned source = 0; source < 3; ++source)
    if (operands >> source & 1)
      move(step.sources[source].operand, false);
  if (operands & 8)
    move(step.result, true);
  Outputs outputs;
  step.commit(wave, outputs, step.compute(wave, outputs));
}

} // namespace kiln::emulator
