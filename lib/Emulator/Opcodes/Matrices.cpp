// The three matrices are unpacked, and the sums are made in tiles of four rows
// that stay in the host's vector registers. Each sum still takes its products
// one by one, so the host's vector width cannot change a result.
//
// Factors in f32 and f64 go through a chain of fused multiply-adds in their own
// type. The others are summed in doubles, in which their products are exact.
#include "Emulator/Opcodes/Fragments.h"

#include "Support/Assert.h"
#include "Support/Diagnostic.h"

namespace kiln::emulator {

Fragment Fragment::takeFactor(Binder &binder, Element element, unsigned items) {
  return {binder.readVector(items * widthOf(element) / 32), element, items,
          widthOf(element)};
}

void MatrixOperands::takeResult(Binder &binder, Element element, unsigned items,
                                unsigned pitch) {
  d = {binder.writeVector(items * pitch / 32), element, items, pitch};
}

void MatrixOperands::takeAddend(Binder &binder) {
  c = d;
  c.operand = binder.read(d.element == Element::F64   ? Type::F64
                          : d.element == Element::F16 ? Type::F16
                                                      : Type::F32);
  if (c.operand.kind != Operand::Constant)
    binder.requireVector(c.operand, d.operand.count);
  else if (d.element == Element::Bf16 && c.operand.value != 0)
    binder.refuse("a constant matrix of bf16");
}

void MatrixOperands::takeIndices(Binder &binder, unsigned set,
                                 unsigned setBits) {
  c = d;
  indices = binder.readVector();
  firstIndexBit = set * setBits % 32;
}

std::string factorNames(llvm::StringRef a, llvm::StringRef b) {
  return a == "fp8" || a == "bf8" ? text("{0}_{1}", a, b) : a.str();
}

namespace {

constexpr unsigned tileRows = 4;
constexpr size_t mostElements = 2048;

/// Numbers of unpacked elements.
struct Tile {
  /// The first of each row, in A and in the sums.
  std::array<U16, tileRows> rows, sums;
  /// In `Product::columnSteps`.
  U16 firstColumnStep;
};

struct Product : MatrixOperands {
  /// Of a row of A, from its first element.
  std::vector<I16> rowSteps;
  /// For each step, the element of B in a tile's first column.
  std::vector<U16> columnSteps;
  std::vector<Tile> tiles;
  unsigned rows = 0, tileColumns = 0;
};

template <typename T>
struct alignas(64) Unpacked {
  std::array<T, mostElements> a, b, sums;
  /// For each element of a sparse A: which of its four steps it stands at.
  std::array<uint8_t, mostElements / 2> indices;
};

enum class Summing : uint8_t { Dense, Sparse, Saturating };

template <typename T, unsigned Columns, bool IsFused, Summing How>
KILN_INLINE void multiplyTile(const Product &product, const Tile &tile,
                              Unpacked<T> &data) {
  using Sums = HostVector<T, Columns>;
  auto at = [](const T &first) {
    Sums values;
    std::memcpy(&values, &first, sizeof values);
    return std::array{values};
  };
  std::array<Sums, tileRows> sums;
  for (unsigned row = 0; row < tileRows; ++row)
    sums[row] = at(data.sums[tile.sums[row]])[0];
  const U16 *columnSteps = &product.columnSteps[tile.firstColumnStep];
  bool isSparse = How == Summing::Sparse ||
                  (How == Summing::Saturating && product.indices.kind);
  for (size_t step = 0, count = product.rowSteps.size(); step < count; ++step)
#pragma unroll
    for (unsigned row = 0; row < tileRows; ++row) {
      ptrdiff_t own = ptrdiff_t(tile.rows[row]) + product.rowSteps[step];
      size_t k = isSparse ? step / 2 * 4 + data.indices[own] : step;
      Sums left = data.a[own] - Sums{}, right = at(data.b[columnSteps[k]])[0];
      Sums &sum = sums[row];
      if constexpr (IsFused)
        sum = __builtin_elementwise_fma(left, right, sum);
      else
        sum += left * right;
      if (How == Summing::Saturating &&
          (step + 1) % product.productsPerClamp == 0)
        for (unsigned column = 0; column < Columns; ++column)
          sum[column] = saturate<I32, double>(sum[column]);
    }
  for (unsigned row = 0; row < tileRows; ++row)
    std::memcpy(&data.sums[tile.sums[row]], &sums[row], sizeof(Sums));
}

/// A factor's elements of 8 bits are in two runs of 16, and each run of the
/// second half belongs to a block in the second half of the row.
template <typename T>
void applyScales(const Wave &wave, const Fragment &factor, unsigned rows,
                 T *numbers) {
  unsigned runs = widthOf(factor.element) == 8 ? 2 : 1;
  for (unsigned run = 0; run < runs; ++run) {
    std::array<T, maxLanes> scales;
    for (unsigned lane = 0; lane < maxLanes; ++lane) {
      unsigned from =
          lane % rows + (lane + run * maxLanes) / (rows * runs) * rows;
      scales[lane] =
          scaleOf(wave.readLane(factor.scales, from) >> 8 * factor.scaleByte);
    }
    for (unsigned item = 0; item < factor.items / runs; ++item)
      for (T scale : scales)
        *numbers++ *= scale;
  }
}

template <typename T, bool IsFused, bool IsWide>
void multiply(const Product &product, Wave &wave) {
  Unpacked<T> data;
  for (auto [fragment, numbers] : {std::pair(&product.a, &data.a),
                                   {&product.b, &data.b},
                                   {&product.c, &data.sums}}) {
    unpack<IsWide>(wave, *fragment, numbers->data());
    if (fragment->scales.kind != Operand::Absent)
      applyScales(wave, *fragment, product.rows, numbers->data());
  }
  bool isSparse = product.indices.kind == Operand::Vector;
  for (size_t item = 0, next = 0; isSparse && item < product.a.items; ++item)
    for (size_t lane = 0; lane < wave.laneCount; ++lane)
      data.indices[next++] = wave.vectors[product.indices.index][lane] >>
                                 (product.firstIndexBit + 2 * item) &
                             3;
  for (const Tile &tile : product.tiles)
    if (product.tileColumns == 4)
      multiplyTile<T, 4, IsFused, Summing::Dense>(product, tile, data);
    else if (product.productsPerClamp)
      multiplyTile<T, 8, IsFused, Summing::Saturating>(product, tile, data);
    else if (isSparse)
      multiplyTile<T, 8, IsFused, Summing::Sparse>(product, tile, data);
    else
      multiplyTile<T, 8, IsFused, Summing::Dense>(product, tile, data);
  pack(wave, product.d, data.sums.data());
}

template <typename T, bool MustFuse>
auto multiplier() {
  // Where products are exact, fusing is only quicker.
  return hostHasWideVectors() ? fastest<multiply<T, true, true>>()
                              : multiply<T, MustFuse, false>;
}

void layOut(Product &product, const MatrixLayout &layout, unsigned lanes) {
  auto number = [&](Place place) {
    return U16(place.item * lanes + place.lane);
  };
  unsigned steps = layout.depth / (product.indices.kind ? 2 : 1);
  for (unsigned step = 0; step < steps; ++step)
    product.rowSteps.push_back(number(layout.a(0, 0, step)) -
                               number(layout.a(0, 0, 0)));
  product.rows = layout.rows;
  product.tileColumns = std::min(layout.columns, 8U);
  for (unsigned block = 0; block < layout.blocks; ++block)
    for (unsigned j = 0; j < layout.columns; j += product.tileColumns) {
      Tile tile{.firstColumnStep = U16(product.columnSteps.size())};
      for (unsigned k = 0; k < layout.depth; ++k)
        product.columnSteps.push_back(number(layout.b(block, j, k)));
      for (unsigned i = 0; i < layout.rows; ++i) {
        tile.rows[i % tileRows] = number(layout.a(block, i, 0));
        tile.sums[i % tileRows] = number(layout.d(block, i, j));
        KILN_ASSERT(number(layout.a(block, i, steps - 1)) ==
                    tile.rows[i % tileRows] + product.rowSteps.back());
        if ((i + 1) % tileRows == 0)
          product.tiles.push_back(tile);
      }
    }
}

} // namespace

Action bindProduct(Binder &binder, const MatrixOperands &operands,
                   const MatrixLayout &layout) {
  binder.instruction.ignoresExec = true;
  Product product{operands};
  layOut(product, layout, binder.config.waveSize);
  auto *run = operands.a.element == Element::F32 ? multiplier<float, true>()
              : operands.a.element == Element::F64
                  ? multiplier<double, true>()
                  : multiplier<double, false>();
  return [=, product = std::move(product)](Wave &wave) { run(product, wave); };
}

} // namespace kiln::emulator
