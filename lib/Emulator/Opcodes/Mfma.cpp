// CDNA's matrix instructions: dense, scaled and sparse. The layouts are those
// of "Matrix Arithmetic Instructions" in the CDNA 3 and CDNA 4 manuals.
#include "Emulator/Opcodes/Matrices.h"

#include "Support/Diagnostic.h"

using llvm::StringRef;

namespace kiln::emulator {
namespace {

/// `blocks` square results of `size` rows.
struct Shape {
  unsigned size, depth, blocks = 1;
};

struct Types {
  StringRef sum, a, b;
};

/// Lanes hold a row's elements in runs of up to four registers, or all of them
/// if they are of fewer than 8 bits.
Place placeFactor(const Shape &shape, const Fragment &factor, unsigned block,
                  unsigned i, unsigned k) {
  unsigned run = factor.items / (factor.operand.count == 8 ? 2 : 1);
  unsigned groups = 64 / (shape.size * shape.blocks);
  return {i + shape.size * (block + shape.blocks * (k / run % groups)),
          k / (run * groups) * run + k % run};
}

Place placeSum(const Shape &shape, Element sum, unsigned block, unsigned i,
               unsigned j) {
  unsigned size = shape.size, bands = 64 / size;
  unsigned height = sum == Element::F64 ? 1 : 4;
  unsigned blocksPerRegister = llvm::divideCeil(64 * height, size * size);
  return {j + size * (block % blocksPerRegister +
                      i / height % bands * blocksPerRegister),
          block * (size * size / 64) + i / (height * bands) * height +
              i % height};
}

/// Where `cbsz`, `abid` and `blgp` take the factors from.
struct Broadcast {
  /// Each `group` blocks share the A of one of them.
  unsigned blockOfA(unsigned block) const {
    return block - block % group + sharedBlock;
  }
  unsigned laneOfB(unsigned lane) const {
    if (pattern == 0)
      return lane;
    if (pattern == 3)
      return (lane + 16) % 64;
    return pattern < 3 ? lane % 32 + 32 * (pattern - 1)
                       : lane % 16 + 16 * (pattern - 4);
  }

  unsigned group = 1, sharedBlock = 0, pattern = 0;
};

MatrixOperands takeFactors(Binder &binder, const Shape &shape, Element sum,
                           Element a, Element b, bool isSparse = false) {
  unsigned items = shape.depth * shape.size * shape.blocks / 64;
  MatrixOperands operands;
  operands.takeResult(binder, sum, shape.size * shape.size * shape.blocks / 64,
                      widthOf(sum));
  operands.a = Fragment::takeFactor(binder, a, isSparse ? items / 2 : items);
  operands.b = Fragment::takeFactor(binder, b, items);
  return operands;
}

MatrixOperands takeFactors(Binder &binder, const Shape &shape,
                           const Types &types, bool isSparse = false) {
  auto named = [&](StringRef name) {
    return elementNamed(name, binder.config);
  };
  return takeFactors(binder, shape, named(types.sum), named(types.a),
                     named(types.b), isSparse);
}

Action finish(Binder &binder, const Shape &shape,
              const MatrixOperands &operands, const Broadcast &broadcast = {}) {
  return bindProduct(
      binder, operands,
      {shape.blocks, shape.size, shape.size, shape.depth,
       [&](unsigned block, unsigned i, unsigned k) {
         return placeFactor(shape, operands.a, broadcast.blockOfA(block), i, k);
       },
       [&](unsigned block, unsigned j, unsigned k) {
         Place place = placeFactor(shape, operands.b, block, j, k);
         return Place{broadcast.laneOfB(place.lane), place.item};
       },
       [&](unsigned block, unsigned i, unsigned j) {
         return placeSum(shape, operands.d.element, block, i, j);
       }});
}

Action bindDense(Binder &binder, const Shape &shape, const Types &types) {
  MatrixOperands operands = takeFactors(binder, shape, types);
  operands.takeAddend(binder);
  if (types.sum == "f64") {
    unsigned negated = binder.bits("neg");
    operands.a.flipped = (negated & 1) << 31;
    operands.b.flipped = (negated & 2) << 30;
    operands.c.flipped = (negated & 4) << 29;
    return finish(binder, shape, operands);
  }
  Broadcast broadcast{1U << binder.number("cbsz").value_or(0),
                      unsigned(binder.number("abid").value_or(0)),
                      unsigned(binder.number("blgp").value_or(0))};
  if (broadcast.group > shape.blocks ||
      broadcast.sharedBlock >= broadcast.group) {
    binder.refuse("a broadcast from a block that does not exist");
    return {};
  }
  return finish(binder, shape, operands, broadcast);
}

/// Here `cbsz` and `blgp` give the factors' types.
Action bindMixed(Binder &binder, const Shape &shape, bool isScaled) {
  auto a = Element(binder.number("cbsz").value_or(0));
  auto b = Element(binder.number("blgp").value_or(0));
  if (std::max(a, b) > Element::Fp4) {
    binder.refuse("this type of factor");
    return {};
  }
  MatrixOperands operands = takeFactors(binder, shape, Element::F32, a, b);
  operands.takeAddend(binder);
  if (isScaled) {
    unsigned low = binder.bits("op_sel"), high = binder.bits("op_sel_hi", 3);
    for (Fragment *factor : {&operands.a, &operands.b}) {
      factor->scales = binder.readVector();
      factor->scaleByte = low % 2 + high % 2 * 2;
      low /= 2;
      high /= 2;
    }
  }
  return finish(binder, shape, operands);
}

/// `abid` chooses a set of indices, unless `cbsz` is set.
Action bindSparse(Binder &binder, const Shape &shape, const Types &types) {
  MatrixOperands operands = takeFactors(binder, shape, types, true);
  unsigned set = binder.number("abid").value_or(0);
  if (binder.number("cbsz").value_or(0) % 4)
    set = 0;
  operands.takeIndices(binder, set, 2 * operands.a.items);
  return finish(binder, shape, operands);
}

using Shapes = std::initializer_list<Shape>;

void addDense(Opcodes &opcodes, Types types, Shapes shapes,
              StringRef oldSuffix = "") {
  for (Shape shape : shapes)
    // gfx942 names the number of blocks, and gfx90a does not.
    opcodes.add(
        text("{0}{1}_{2} {0}{2}{3}",
             text("v_mfma_{0}_{1}x{1}x{2}", types.sum, shape.size, shape.depth),
             shape.blocks > 1 ? text("_{0}b", shape.blocks) : "",
             factorNames(types.a, types.b), oldSuffix),
        [=](Binder &binder) { return bindDense(binder, shape, types); });
}

/// gfx950 adds a second pair of shapes, twice as deep.
void addSparse(Opcodes &opcodes, Types types, unsigned depth) {
  for (Shape shape :
       Shapes{{32, depth}, {16, 2 * depth}, {32, 2 * depth}, {16, 4 * depth}})
    opcodes.add(
        text("v_smfmac_{0}_{1}x{1}x{2}_{3}", types.sum, shape.size, shape.depth,
             factorNames(types.a, types.b)),
        [=](Binder &binder) { return bindSparse(binder, shape, types); });
}

} // namespace

void addMfma(Opcodes &opcodes) {
  Shapes sixteenBit = {{32, 4, 2}, {16, 4, 4}, {4, 4, 16}, {32, 8}, {16, 16}};
  Shapes deep = {{32, 16}, {16, 32}};
  addDense(opcodes, {"f32", "f32", "f32"},
           {{32, 1, 2}, {16, 1, 4}, {4, 1, 16}, {32, 2}, {16, 4}});
  addDense(opcodes, {"f64", "f64", "f64"}, {{16, 4}, {4, 4, 4}});
  addDense(opcodes, {"f32", "xf32", "xf32"}, {{32, 4}, {16, 8}});
  addDense(opcodes, {"f32", "bf16", "bf16"},
           {{32, 2, 2}, {16, 2, 4}, {4, 2, 16}, {32, 4}, {16, 8}});
  addDense(opcodes, {"i32", "i8", "i8"}, {{32, 32}, {16, 64}});
  for (Shapes shapes : {sixteenBit, deep}) {
    addDense(opcodes, {"f32", "f16", "f16"}, shapes);
    addDense(opcodes, {"f32", "bf16", "bf16"}, shapes, "_1k");
    addDense(opcodes, {"i32", "i8", "i8"}, shapes);
  }
  addSparse(opcodes, {"f32", "f16", "f16"}, 16);
  addSparse(opcodes, {"f32", "bf16", "bf16"}, 16);
  addSparse(opcodes, {"i32", "i8", "i8"}, 32);
  for (StringRef a : {"fp8", "bf8"})
    for (StringRef b : {"fp8", "bf8"}) {
      addDense(opcodes, {"f32", a, b}, deep);
      addSparse(opcodes, {"f32", a, b}, 32);
    }
  for (Shape shape : Shapes{{32, 64}, {16, 128}})
    for (bool isScaled : {false, true})
      opcodes.add(
          text("v_mfma{0}_f32_{1}x{1}x{2}_f8f6f4", isScaled ? "_scale" : "",
               shape.size, shape.depth),
          [=](Binder &binder) { return bindMixed(binder, shape, isScaled); });
}

} // namespace kiln::emulator
