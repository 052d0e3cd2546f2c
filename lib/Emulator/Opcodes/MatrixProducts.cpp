// MFMA and WMMA. The layouts are those of the CDNA and RDNA 3 manuals, and of
// AMD's matrix instruction calculator.
#include "Emulator/Opcodes/Opcodes.h"

#include "Support/Diagnostic.h"

#include "llvm/ADT/StringSwitch.h"

using llvm::StringRef;

namespace kiln::emulator {
namespace {

enum class Element : uint8_t {
  I4,
  U4,
  I8,
  U8,
  Fp8,
  Bf8,
  F16,
  Bf16,
  I32,
  F32,
  Xf32,
  F64
};

unsigned widthOf(Element element) {
  constexpr uint8_t widths[] = {4, 4, 8, 8, 8, 8, 16, 16, 32, 32, 32, 64};
  return widths[unsigned(element)];
}

Element elementNamed(StringRef name) {
  return llvm::StringSwitch<Element>(name)
      .Case("iu4", Element::U4)
      .Case("iu8", Element::U8)
      .Case("i8", Element::I8)
      .Case("fp8", Element::Fp8)
      .Case("bf8", Element::Bf8)
      .Case("f16", Element::F16)
      .Case("bf16", Element::Bf16)
      .Case("i32", Element::I32)
      .Case("xf32", Element::Xf32)
      .Case("f64", Element::F64)
      .Default(Element::F32);
}

/// A matrix in registers. A double holds any of its elements exactly.
struct Fragment {
  /// Element number `item` of `lane`.
  double get(const Wave &wave, unsigned lane, unsigned item) const {
    U64 bits = wave.read(operand);
    if (operand.kind == Operand::Vector) {
      unsigned position = item * pitch + offset;
      const Row *rows = &wave.vectors[operand.index + position / 32];
      bits = rows[0][lane] >> position % 32;
      if (element == Element::F64)
        bits |= U64(rows[1][lane]) << 32;
    }
    double value = decode(bits);
    return negated ? -value : value;
  }

  void set(Wave &wave, unsigned lane, unsigned item, double value) const {
    U64 bits = encode(value);
    Row *rows = &wave.vectors[operand.index + item * pitch / 32];
    U32 mask = lowBits(widthOf(element)) << offset;
    rows[0][lane] = (rows[0][lane] & ~mask) | (bits << offset & mask);
    if (element == Element::F64)
      rows[1][lane] = bits >> 32;
  }

  double decode(U64 bits) const {
    switch (element) {
    case Element::I4:
    case Element::I8:
    case Element::I32:
      return bitField(I32(bits), 0, widthOf(element));
    case Element::U4:
    case Element::U8:
      return bitField(U32(bits), 0, widthOf(element));
    case Element::Fp8:
    case Element::Bf8:
      return float8ToFloat(
          bits, float8Format(element == Element::Bf8, standardFloat8));
    case Element::F16:
      return halfToDouble(bits);
    case Element::Bf16:
      return bfloatToFloat(bits);
    case Element::F32:
      return fromBits<float>(bits);
    case Element::Xf32:
      return fromBits<float>(bits & ~lowBits(13));
    default:
      return fromBits<double>(bits);
    }
  }

  U64 encode(double value) const {
    switch (element) {
    case Element::I32:
      return saturates ? saturate<I32>(value) : I64(value);
    case Element::F16:
      return doubleToHalf(value);
    case Element::Bf16:
      return floatToBfloat(float(value));
    case Element::F32:
      return toBits(float(value));
    default:
      return toBits(value);
    }
  }

  Operand operand;
  Element element;
  /// In bits: from one element to the next, and to the first.
  unsigned pitch;
  unsigned offset = 0;
  bool negated = false;
  bool saturates = false;
  bool standardFloat8 = false;
};

/// D = A B + C, for `blocks` square results of `size` rows.
struct Shape {
  unsigned size;
  unsigned depth;
  unsigned blocks;
  Element a;
  Element b;
  Element sum;
};

/// Where an element of the result is, and its row of A and column of B.
struct Cell {
  uint8_t lane;
  uint8_t item;
  uint16_t row;
  uint16_t column;
};

struct Place {
  uint8_t lane;
  uint8_t item;
};

struct Product {
  void run(Wave &wave) const;

  Fragment a, b, c, d;
  unsigned depth;
  /// The rows of A and the columns of B, each of `depth` elements.
  std::vector<Place> rows;
  std::vector<Place> columns;
  std::vector<Cell> cells;
};

void Product::run(Wave &wave) const {
  constexpr size_t mostElements = 2048;
  std::array<double, mostElements> left, right, sums;
  for (auto [index, place] : llvm::enumerate(rows))
    left[index] = a.get(wave, place.lane, place.item);
  for (auto [index, place] : llvm::enumerate(columns))
    right[index] = b.get(wave, place.lane, place.item);
  for (auto [index, cell] : llvm::enumerate(cells)) {
    const double *row = &left[cell.row * depth];
    const double *column = &right[cell.column * depth];
    double sum = c.get(wave, cell.lane, cell.item);
    // Full-precision inputs go through a chain of fused multiply-adds.
    for (unsigned k = 0; k < depth; ++k)
      if (a.element == Element::F32)
        sum = std::fma(float(row[k]), float(column[k]), float(sum));
      else if (a.element == Element::F64)
        sum = std::fma(row[k], column[k], sum);
      else
        sum += row[k] * column[k];
    sums[index] = sum;
  }
  for (auto [index, cell] : llvm::enumerate(cells))
    d.set(wave, cell.lane, cell.item, sums[index]);
}

/// Each lane has `inputs` elements of A and of B, and `outputs` of C and D.
Product takeOperands(Binder &binder, const Shape &shape, unsigned inputs,
                     unsigned outputs) {
  auto input = [&](Element element) {
    return Fragment{.operand =
                        binder.readVector(inputs * widthOf(element) / 32),
                    .element = element,
                    .pitch = widthOf(element),
                    .standardFloat8 = binder.config.standardFloat8};
  };
  unsigned pitch = std::max(32U, widthOf(shape.sum));
  Product product{.depth = shape.depth};
  product.d = {binder.writeVector(outputs * pitch / 32), shape.sum, pitch};
  product.a = input(shape.a);
  product.b = input(shape.b);
  Type type = shape.sum == Element::F64   ? Type::F64
              : shape.sum == Element::F16 ? Type::F16
                                          : Type::F32;
  product.c = {binder.read(type), shape.sum, pitch};
  Operand &addend = product.c.operand;
  if (addend.kind != Operand::Constant)
    binder.requireVector(addend, product.d.operand.count);
  else if (shape.sum == Element::Bf16 && addend.value != 0)
    binder.refuse("a constant matrix of bf16");
  binder.instruction.ignoresExec = true;
  return product;
}

/// `blgp` takes B from other lanes.
unsigned laneOfB(unsigned lane, unsigned pattern) {
  if (pattern == 0)
    return lane;
  if (pattern == 3)
    return (lane + 16) % 64;
  return pattern < 3 ? lane % 32 + 32 * (pattern - 1)
                     : lane % 16 + 16 * (pattern - 4);
}

Action bindMfma(Binder &binder, const Shape &shape) {
  auto [size, depth, blocks, a, b, sum] = shape;
  unsigned perLane = depth * size * blocks / 64;
  Product product =
      takeOperands(binder, shape, perLane, size * size * blocks / 64);
  unsigned group = 1, sharedBlock = 0, pattern = 0;
  if (sum == Element::F64) {
    unsigned negated = binder.bits("neg");
    product.a.negated = negated & 1;
    product.b.negated = negated & 2;
    product.c.negated = negated & 4;
  } else {
    // Each group of blocks shares the A of one of them.
    group <<= binder.number("cbsz").value_or(0);
    sharedBlock = binder.number("abid").value_or(0);
    pattern = binder.number("blgp").value_or(0);
    if (group > blocks || sharedBlock >= group)
      binder.refuse("a broadcast from a block that does not exist");
  }

  unsigned height = sum == Element::F64 ? 1 : 4;
  unsigned bands = 64 / size;
  unsigned blocksPerRegister = llvm::divideCeil(64 * height, size * size);
  for (unsigned block = 0; block < blocks; ++block)
    for (unsigned i = 0; i < size; ++i) {
      for (unsigned k = 0; k < depth; ++k) {
        auto laneIn = [&](unsigned from) {
          return i + size * (from + blocks * (k / perLane));
        };
        uint8_t item = k % perLane;
        product.rows.push_back(
            {uint8_t(laneIn(block - block % group + sharedBlock)), item});
        product.columns.push_back(
            {uint8_t(laneOfB(laneIn(block), pattern)), item});
      }
      uint8_t item = block * (size * size / 64) +
                     i / (height * bands) * height + i % height;
      unsigned lane = size * (block % blocksPerRegister +
                              i / height % bands * blocksPerRegister);
      for (unsigned j = 0; j < size; ++j)
        product.cells.push_back({uint8_t(lane + j), item,
                                 uint16_t(block * size + i),
                                 uint16_t(block * size + j)});
    }
  return [product = std::move(product)](Wave &wave) { product.run(wave); };
}

Action bindWmma(Binder &binder, Shape shape) {
  bool isInteger = shape.sum == Element::I32;
  if (unsigned signs = isInteger ? binder.bits("neg_lo") : 0) {
    Element withSign = shape.a == Element::U4 ? Element::I4 : Element::I8;
    shape.a = signs & 1 ? withSign : shape.a;
    shape.b = signs & 2 ? withSign : shape.b;
  }
  unsigned lanes = binder.config.waveSize;
  Product product = takeOperands(binder, shape, 16, 256 / lanes);
  product.d.saturates = isInteger && binder.flag("clamp");
  if (widthOf(shape.sum) == 16 && binder.bits("op_sel") & 4)
    product.c.offset = product.d.offset = 16;

  // Each group of 16 lanes has its own copy of A and B.
  for (unsigned lane = 0; lane < lanes; ++lane) {
    for (uint8_t k = 0; k < 16; ++k)
      product.rows.push_back({uint8_t(lane), k});
    for (unsigned item = 0; item < 256 / lanes; ++item) {
      unsigned row = item * (lanes / 16) + lane / 16;
      product.cells.push_back({uint8_t(lane), uint8_t(item),
                               uint16_t((lane & ~15U) + row), uint16_t(lane)});
    }
  }
  product.columns = product.rows;
  return [product = std::move(product)](Wave &wave) {
    if (wave.exec() == wave.allLanes())
      product.run(wave);
    else if (wave.exec())
      wave.fail(LaunchFinding::NotEmulated,
                "WMMA needs all lanes to be active");
  };
}

void addMfma(Opcodes &opcodes, StringRef sum, StringRef a, StringRef b,
             std::initializer_list<std::array<unsigned, 3>> shapes,
             StringRef oldSuffix = "") {
  for (auto [size, depth, blocks] : shapes) {
    Shape shape{size,
                depth,
                blocks,
                elementNamed(a),
                elementNamed(b),
                elementNamed(sum)};
    std::string stem = text("v_mfma_{0}_{1}x{1}x{2}", sum, size, depth);
    std::string types =
        a.ends_with("p8") || a == "bf8" ? text("{0}_{1}", a, b) : a.str();
    // gfx942 names the number of blocks, and gfx90a does not.
    opcodes.add(text("{0}{1}_{2} {0}{2}{3}", stem,
                     blocks > 1 ? text("_{0}b", blocks) : "", types, oldSuffix),
                [=](Binder &binder) { return bindMfma(binder, shape); });
  }
}

} // namespace

void addMatrixProducts(Opcodes &opcodes) {
  // Each shape is the size, the depth and the number of blocks.
  auto sixteenBit = {
      std::array{32U, 4U, 2U}, {16, 4, 4}, {4, 4, 16}, {32, 8, 1}, {16, 16, 1}};
  auto deep = {std::array{32U, 16U, 1U}, {16, 32, 1}};
  addMfma(opcodes, "f32", "f32", "f32",
          {{32, 1, 2}, {16, 1, 4}, {4, 1, 16}, {32, 2, 1}, {16, 4, 1}});
  addMfma(opcodes, "f64", "f64", "f64", {{16, 4, 1}, {4, 4, 4}});
  addMfma(opcodes, "f32", "xf32", "xf32", {{32, 4, 1}, {16, 8, 1}});
  addMfma(opcodes, "f32", "bf16", "bf16",
          {{32, 2, 2}, {16, 2, 4}, {4, 2, 16}, {32, 4, 1}, {16, 8, 1}});
  addMfma(opcodes, "i32", "i8", "i8", {{32, 32, 1}, {16, 64, 1}});
  for (auto shapes : {sixteenBit, deep}) {
    addMfma(opcodes, "f32", "f16", "f16", shapes);
    addMfma(opcodes, "f32", "bf16", "bf16", shapes, "_1k");
    addMfma(opcodes, "i32", "i8", "i8", shapes);
  }
  for (StringRef a : {"fp8", "bf8"})
    for (StringRef b : {"fp8", "bf8"})
      addMfma(opcodes, "f32", a, b, deep);

  constexpr std::pair<const char *, const char *> wmmaTypes[] = {
      {"f32", "f16"},   {"f32", "bf16"}, {"f16", "f16"},
      {"bf16", "bf16"}, {"i32", "iu8"},  {"i32", "iu4"}};
  for (auto [sum, input] : wmmaTypes) {
    Shape shape{
        16, 16, 1, elementNamed(input), elementNamed(input), elementNamed(sum)};
    opcodes.add(text("v_wmma_{0}_16x16x16_{1}", sum, input),
                [=](Binder &binder) { return bindWmma(binder, shape); });
  }
}

} // namespace kiln::emulator
