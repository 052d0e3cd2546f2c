// Conversions to and from floats of 8, 6 and 4 bits, and those that round
// stochastically: "BF8 / FP8 and Smaller Formats and Conversions" in the CDNA 4
// manual.
#include "Emulator/Elements.h"
#include "Emulator/Opcodes/VectorStep.h"

#include "Support/Diagnostic.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln::emulator {
namespace {

/// What a mnemonic says, as in "v_cvt_scalef32_sr_pk32_fp6_f16".
struct Form {
  std::string to, from;
  unsigned count;
  bool isScaled, isStochastic;
  /// Two operands take turns to give the elements.
  bool hasTwoSources = false;
};

class Conversion {
public:
  Conversion(Binder &binder, const Form &form);
  void operator()(Wave &wave) const;

private:
  Operand takeSource(Binder &binder, unsigned bits);
  double read(const Wave &wave, unsigned lane, unsigned index) const;

  Element to, from;
  unsigned count;
  Operand result, random, scale;
  llvm::SmallVector<Operand, 2> sources;
  /// In bits, where an operand is less than a register.
  unsigned resultOffset = 0, sourceOffset = 0;
  Overflow clamping;
};

/// Says which half an operand of `bits` bits at `offset` is in.
Operand narrowed(Binder &binder, const RegisterUse &use, unsigned bits,
                 unsigned offset) {
  isa::Part part = bits >= 32 ? isa::Whole : offset < 16 ? isa::Low : isa::High;
  return binder.narrow(use, use.registers.with(part));
}

Overflow clampingOf(const Config &config) {
  // Against its manual, gfx1201 was measured to let an infinity through.
  return config.dialect().hasIeeeMode ? Overflow::ClampsAll
                                      : Overflow::ClampsFinite;
}

Conversion::Conversion(Binder &binder, const Form &form)
    : to(elementNamed(form.to, binder.config)),
      from(elementNamed(form.from, binder.config)), count(form.count),
      clamping(widthOf(to) == 8 ? clampingOf(binder.config)
                                : Overflow::ClampsFinite) {
  // LLVM prints these bits in several ways.
  U32 selected = bitField(binder.firstWord, 11, 4);
  binder.flag("op_sel");
  binder.flag("byte_sel");
  unsigned resultBits = count * widthOf(to);
  unsigned sourceBits = count * widthOf(from) / (1 + form.hasTwoSources);
  if (resultBits < 32)
    resultOffset = resultBits == 8 ? selected / 4 * 8 : selected / 8 * 16;
  if (sourceBits < 32)
    sourceOffset = sourceBits == 8 ? selected % 4 * 8 : selected % 2 * 16;

  result = binder.writeVector(llvm::divideCeil(resultBits, 32));
  narrowed(binder, {result, true}, resultBits, resultOffset);
  for (unsigned index = 0; index <= unsigned(form.hasTwoSources); ++index)
    sources.push_back(takeSource(binder, sourceBits));
  if (form.isStochastic)
    random = binder.read();
  if (form.isScaled) {
    // Only its exponent counts.
    scale = binder.take(Type::F32);
    binder.narrow({scale}, scale);
  }
}

Operand Conversion::takeSource(Binder &binder, unsigned bits) {
  Operand source = binder.take(from == Element::F16    ? Type::F16
                               : from == Element::Bf16 ? Type::Bf16Pair
                                                       : Type::F32);
  if (bits > 32)
    binder.requireVector(source, bits / 32);
  if ((source.negated || source.absolute) &&
      (bits != widthOf(from) || bits < 16))
    binder.refuse("a modifier of a packed source");
  return narrowed(binder, {source}, bits, sourceOffset);
}

double Conversion::read(const Wave &wave, unsigned lane, unsigned index) const {
  const Operand &source = sources[index % sources.size()];
  unsigned position = sourceOffset + index / sources.size() * widthOf(from);
  U32 bits = source.kind == Operand::Vector
                 ? wave.bitsAt(source.index, lane, position, widthOf(from))
                 : U32(wave.read(source)) >> position;
  float value = decode(bits, from);
  if (from == Element::F32 && std::fpclassify(value) == FP_SUBNORMAL &&
      !(wave.mode >> mode::denormals32 & mode::keepInputDenormals))
    value *= 0;
  value = source.absolute ? std::abs(value) : value;
  return source.negated ? -value : value;
}

void Conversion::operator()(Wave &wave) const {
  unsigned width = widthOf(to);
  Overflow overflow = wave.mode & mode::halfOverflow && width < 32
                          ? clamping
                          : Overflow::ToSpecial;
  for (unsigned lane : LanesOf(wave.exec())) {
    double factor = scale.kind == Operand::Absent
                        ? 1
                        : scaleOf(wave.readLane(scale, lane) >> 23);
    U32 noise = wave.readLane(random, lane);
    // The result may overwrite its sources.
    std::array<U32, 32> codes;
    for (unsigned index = 0; index < count; ++index) {
      double value = read(wave, lane, index);
      value = width < widthOf(from) ? value / factor : value * factor;
      if (random.kind != Operand::Absent)
        value = roundStochastically(value, to,
                                    std::exchange(noise, nextRandom(noise)));
      codes[index] = encode(value, to, overflow);
    }
    for (unsigned index = 0; index < count; ++index)
      wave.setBits(result.index, lane, resultOffset + index * width, width,
                   codes[index]);
  }
}

void add(Opcodes &opcodes, StringRef kind, const Form &form) {
  opcodes.add(text("v_cvt_{0}{1}{2}{3}_{4}", form.isScaled ? "scalef32_" : "",
                   form.isStochastic ? "sr_" : "", kind, form.to, form.from),
              [=](Binder &binder) { return Conversion(binder, form); });
}

void addScaled(Opcodes &opcodes, const std::string &narrow,
               const std::string &wide) {
  bool isSingle = wide == "f32";
  if (narrow.ends_with('6')) {
    add(opcodes, "pk32_", {wide, narrow, 32, true, false});
    add(opcodes, "pk32_", {narrow, wide, 32, true, true});
    add(opcodes, isSingle ? "2xpk16_" : "pk32_",
        {narrow, wide, 32, true, false, isSingle});
    return;
  }
  add(opcodes, "pk_", {wide, narrow, 2, true, false});
  add(opcodes, "pk_", {narrow, wide, 2, true, false, isSingle});
  if (narrow == "fp4")
    return add(opcodes, "pk_", {narrow, wide, 2, true, true});
  add(opcodes, "", {narrow, wide, 1, true, true});
  add(opcodes, "", {wide, narrow, 1, true, false});
}

/// The parameter holds the element, and above it how FP16_OVFL clamps.
float widen(U32 bits, Setting setting) {
  return valuesOf(Element(setting.parameter & 255))[bits & 255];
}

U32 narrow(float value, Setting setting) {
  return encode(value, Element(setting.parameter & 255),
                Overflow(setting.clampsOverflow ? setting.parameter >> 8 : 0));
}

/// These also have the SDWA and DPP forms of an ordinary operation.
void addUnscaled(Opcodes &opcodes, StringRef type) {
  const std::pair<const char *, VectorOperation> operations[] = {
      {"v_cvt_f32_%", lanewise([](U32 a, Setting s) { return widen(a, s); })},
      {"v_cvt_pk_f32_%", lanewise([](U16 a, Setting s) {
         return toBits(widen(a, s)) | toBits(widen(a >> 8, s)) << 32;
       })},
      {"v_cvt_pk_%_f32", lanewise([](float a, float b, Setting s) {
         return U16(narrow(a, s) | narrow(b, s) << 8);
       })}};
  for (const auto &[name, operation] : operations)
    opcodes.add(spell(name, type), [=](Binder &binder) {
      U32 parameter = U32(elementNamed(type, binder.config)) |
                      U32(clampingOf(binder.config)) << 8;
      return bindVector(binder, operation.with(KeepsHighHalf, parameter));
    });
}

} // namespace

void addNarrowFloats(Opcodes &opcodes) {
  for (const char *narrow : {"fp8", "bf8", "fp6", "bf6", "fp4"})
    for (const char *wide : {"f32", "f16", "bf16"})
      addScaled(opcodes, narrow, wide);
  for (const char *type : {"fp8", "bf8", "f16", "bf16"})
    add(opcodes, "", {type, "f32", 1, false, true});
  for (StringRef type : {"fp8", "bf8"})
    addUnscaled(opcodes, type);
  opcodes.addOperation("v_prng_b32",
                       lanewise([](U32 a) { return nextRandom(a); }));
}

} // namespace kiln::emulator
