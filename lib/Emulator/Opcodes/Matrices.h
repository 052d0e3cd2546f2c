// What MFMA and WMMA share: D = A B + C, on matrices that are spread over a
// wave's registers. An opcode says where each element is.
#pragma once

#include "Emulator/Elements.h"
#include "Emulator/Opcodes/Opcodes.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace kiln::emulator {

/// A matrix in registers.
struct Fragment {
  /// Takes the next operand, in which each lane has `items` elements.
  static Fragment takeFactor(Binder &binder, Element element, unsigned items);

  Operand operand;
  Element element = Element::F32;
  unsigned items = 0;
  /// In bits: from one element to the next, and to the first.
  unsigned pitch = 32, offset = 0;
  /// In each dword that holds a sign: `abs` clears, then `neg` flips.
  U32 cleared = 0, flipped = 0;
  /// For a factor of a scaled product: the register with the exponents, and
  /// the byte of it. Lane i + rows * n has that of the nth 32 elements of row
  /// i.
  Operand scales;
  unsigned scaleByte = 0;
};

/// Element number `item` of `lane`.
struct Place {
  unsigned lane, item;
};

/// `blocks` independent products. Eight columns from a multiple of eight, or
/// all four, must be in consecutive lanes.
struct MatrixLayout {
  unsigned blocks, rows, columns, depth;
  using Placer = llvm::function_ref<Place(unsigned block, unsigned, unsigned)>;
  /// By row and step. A sparse A has half as many steps as B.
  Placer a;
  /// By column and step.
  Placer b;
  /// By row and column.
  Placer d;
};

struct MatrixOperands {
  /// Takes D, whose lanes have `items` elements `pitch` bits apart.
  void takeResult(Binder &binder, Element element, unsigned items,
                  unsigned pitch);
  void takeAddend(Binder &binder);
  /// For a sparse A: D is also C, and the next operand has two bits for each
  /// element of A, in sets of `setBits`.
  void takeIndices(Binder &binder, unsigned set, unsigned setBits);

  Fragment a, b, c, d;
  Operand indices;
  unsigned firstIndexBit = 0;
  /// With `clamp`: an integer sum saturates after each so many products.
  unsigned productsPerClamp = 0;
};

Action bindProduct(Binder &binder, const MatrixOperands &operands,
                   const MatrixLayout &layout);

/// The end of a mnemonic: "f16", or "fp8_bf8" where the two may differ.
std::string factorNames(llvm::StringRef a, llvm::StringRef b);

} // namespace kiln::emulator
