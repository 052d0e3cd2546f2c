// RDNA's matrix instructions, dense and sparse. The layouts are those of the
// RDNA 3 and RDNA 4 manuals, and of AMD's matrix instruction calculator.
#include "Emulator/Opcodes/Matrices.h"

#include "Support/Diagnostic.h"

using llvm::StringRef;

namespace kiln::emulator {
namespace {

/// The result is always 16 by 16.
struct Form {
  StringRef sum, a, b;
  unsigned depth;
  bool isSparse;
};

/// For integers, `neg_lo` says which factors are signed.
void takeSigns(Binder &binder, MatrixOperands &operands) {
  unsigned low = binder.bits("neg_lo");
  bool isInteger = operands.d.element == Element::I32;
  unsigned high = isInteger ? 0 : binder.bits("neg_hi");
  for (Fragment *factor : {&operands.a, &operands.b}) {
    if (isInteger && low % 2)
      factor->element =
          factor->element == Element::U4 ? Element::I4 : Element::I8;
    else if (widthOf(factor->element) == 16)
      factor->flipped = low % 2 << 15 | high % 2 << 31;
    else if ((low | high) % 2)
      binder.refuse("negating this factor");
    low /= 2;
    high /= 2;
  }
  U32 signs = isInteger                           ? 0
              : widthOf(operands.c.element) == 16 ? 0x80008000
                                                  : 0x80000000;
  operands.c.flipped = low * signs;
  operands.c.cleared = high * signs;
}

/// Each lane has `aItems` of A and `bItems` of B.
MatrixOperands takeOperands(Binder &binder, const Form &form, unsigned aItems,
                            unsigned bItems, bool isPacked) {
  auto named = [&](StringRef name) {
    return elementNamed(name, binder.config);
  };
  unsigned lanes = binder.config.waveSize;
  MatrixOperands operands;
  operands.takeResult(binder, named(form.sum), 256 / lanes,
                      isPacked ? widthOf(named(form.sum)) : 32);
  operands.a = Fragment::takeFactor(binder, named(form.a), aItems);
  operands.b = Fragment::takeFactor(binder, named(form.b), bItems);
  if (form.isSparse)
    operands.takeIndices(binder, binder.number("index_key").value_or(0),
                         2 * aItems);
  else
    operands.takeAddend(binder);
  takeSigns(binder, operands);
  return operands;
}

/// RDNA 3: each 16 lanes have their own copy of A and B, and make every second
/// or fourth row.
Action bindRepeated(Binder &binder, const Form &form) {
  MatrixOperands operands = takeOperands(binder, form, 16, 16, false);
  if (widthOf(operands.d.element) == 16 && binder.bits("op_sel") & 4)
    operands.c.offset = operands.d.offset = 16;
  // Measured on gfx1100, for 8 bits.
  if (form.sum == "i32" && binder.flag("clamp"))
    operands.productsPerClamp = 16 / widthOf(operands.a.element);
  unsigned copies = binder.config.waveSize / 16;
  return bindProduct(binder, operands,
                     {copies, 16 / copies, 16, 16,
                      [&](unsigned copy, unsigned i, unsigned k) {
                        return Place{16 * copy + i * copies + copy, k};
                      },
                      [](unsigned copy, unsigned j, unsigned k) {
                        return Place{16 * copy + j, k};
                      },
                      [](unsigned copy, unsigned i, unsigned j) {
                        return Place{16 * copy + j, i};
                      }});
}

/// RDNA 4 puts the first half of a row or column into 16 lanes, and the second
/// into the next 16. In wave64 the upper 32 lanes then take over half of each
/// lane's elements, unless that would leave less than a register.
struct Spread {
  Place place(unsigned lane, unsigned k) const {
    unsigned item = k % (length / 2);
    return {lane + k / (length / 2) * 16 + item / items * 32, item % items};
  }

  Spread(unsigned length, unsigned width, unsigned lanes)
      : length(length), items(std::max(length * 16 / lanes, 32 / width)) {}
  unsigned length, items;
};

/// Floats of 16 bits are in another order than this, but in the same one in A
/// and B, so the sums have the same products.
Action bindSpread(Binder &binder, const Form &form) {
  unsigned lanes = binder.config.waveSize;
  unsigned width = widthOf(elementNamed(form.a, binder.config));
  Spread a(form.depth / (form.isSparse ? 2 : 1), width, lanes);
  Spread b(form.depth, width, lanes), d(16, 32, lanes);
  MatrixOperands operands = takeOperands(binder, form, a.items, b.items, true);
  if (form.sum == "i32" && binder.flag("clamp"))
    operands.productsPerClamp = a.length / 2;
  return bindProduct(
      binder, operands,
      {1, 16, 16, form.depth,
       [&](unsigned, unsigned i, unsigned k) { return a.place(i, k); },
       [&](unsigned, unsigned j, unsigned k) { return b.place(j, k); },
       [&](unsigned, unsigned i, unsigned j) { return d.place(j, i); }});
}

void add(Opcodes &opcodes, const Form &form) {
  opcodes.add(text("v_{0}_{1}_16x16x{2}_{3}", form.isSparse ? "swmmac" : "wmma",
                   form.sum, form.depth, factorNames(form.a, form.b)),
              [=](Binder &binder) -> Action {
                return [product = binder.config.dialect().repeatsFactors
                                      ? bindRepeated(binder, form)
                                      : bindSpread(binder, form)](Wave &wave) {
                  if (wave.isWholeOrIdle() && wave.exec())
                    product(wave);
                };
              });
}

} // namespace

void addWmma(Opcodes &opcodes) {
  constexpr Form dense[] = {
      {"f32", "f16", "f16", 16}, {"f32", "bf16", "bf16", 16},
      {"f16", "f16", "f16", 16}, {"bf16", "bf16", "bf16", 16},
      {"i32", "iu8", "iu8", 16}, {"i32", "iu4", "iu4", 16},
      {"i32", "iu4", "iu4", 32}, {"f32", "fp8", "fp8", 16},
      {"f32", "fp8", "bf8", 16}, {"f32", "bf8", "fp8", 16},
      {"f32", "bf8", "bf8", 16}};
  for (const Form &form : dense) {
    add(opcodes, form);
    add(opcodes, {form.sum, form.a, form.b, 2 * form.depth, true});
  }
}

} // namespace kiln::emulator
