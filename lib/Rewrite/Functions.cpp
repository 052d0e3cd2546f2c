// Finds where the functions of an executable section start and end.

#include "Rewrite/MovableCode.h"

using llvm::StringRef;
using llvm::support::endian::read32le;
using namespace llvm::ELF;

namespace kiln::rewrite {

/// Where the padding words at the end of `bytes` start.
static size_t paddingStart(StringRef bytes) {
  size_t size = bytes.size();
  while (size >= 4 && size % 4 == 0 &&
         isPaddingWord(read32le(bytes.data() + size - 4)))
    size -= 4;
  return size;
}

/// The size of code whose symbol has none. Its last instruction may well end
/// in a word that looks like padding.
static size_t measureCode(StringRef bytes, InstructionPool &pool) {
  size_t end = paddingStart(bytes);
  size_t offset = 0;
  while (offset < end && bytes.size() - offset >= 4)
    offset += pool.decode(bytes.substr(offset)).size;
  return std::max(offset, end);
}

/// The size of the first function in `bytes`, which ends with a return that no
/// branch jumps over; 0 if there is no such return.
static size_t measureFunction(StringRef bytes, InstructionPool &pool) {
  int64_t furthestTarget = 0;
  for (StringRef rest = bytes; rest.size() >= 4;) {
    const Instruction &instruction = pool.decode(rest);
    bool isCall = instruction.first(Use::Write).has_value();
    auto end =
        static_cast<int64_t>(bytes.size() - rest.size() + instruction.size);
    auto words = static_cast<int16_t>(read32le(rest.data()));
    if (instruction.kind == Instruction::Branch && !isCall)
      furthestTarget = std::max(furthestTarget, end + (4 * words));
    if (instruction.kind == Instruction::Jump &&
        !instruction.callsThroughRegisters() && furthestTarget < end)
      return end;
    rest = rest.drop_front(instruction.size);
  }
  return 0;
}

namespace {
struct Start {
  /// 0 if no symbol tells.
  uint64_t size = 0;
  bool isData = false;
  bool hasSymbol = false;
  /// The piece that is waiting for a kernel's code.
  std::optional<size_t> kernel;
};
} // namespace

static std::map<uint64_t, Start> findStarts(const MovableCode &program,
                                            const Piece &whole,
                                            InstructionPool &pool) {
  std::map<uint64_t, Start> starts = {{0, {}}};
  for (const Symbol &symbol : whole.symbols) {
    if ((symbol.type != STT_FUNC && symbol.type != STT_OBJECT) ||
        symbol.value >= whole.size)
      continue;
    Start &start = starts[symbol.value];
    start.size = std::max(start.size, symbol.size);
    start.isData = symbol.type == STT_OBJECT;
    start.hasSymbol = true;
  }
  for (size_t index = 0; index < program.kernels.size(); ++index)
    if (uint64_t offset = program.pieces[index].address - whole.address;
        offset < whole.size) {
      starts[offset].kernel = index;
      starts[offset].isData = false;
    }
  // Stripping leaves functions without a symbol.
  for (auto at = starts.begin(); at != starts.end(); ++at) {
    auto &[offset, start] = *at;
    uint64_t limit =
        std::next(at) == starts.end() ? whole.size : std::next(at)->first;
    start.size = std::min(start.size, limit - offset);
    StringRef bytes = StringRef(whole.bytes).slice(offset, limit);
    if (!start.hasSymbol && !start.kernel)
      start.size = measureFunction(bytes, pool);
    if (!start.size)
      continue;
    size_t next = start.size;
    while (next + 4 <= bytes.size() &&
           isPaddingWord(read32le(bytes.data() + next)))
      next += 4;
    if (next + 4 <= bytes.size())
      starts[offset + next];
  }
  return starts;
}

/// Lets the alignment of `piece` stand for the padding before it, if it can.
static void explainPadding(Piece &previous, Piece &piece) {
  StringRef padding = previous.padding;
  if (padding.empty() || padding.size() % 4 != 0 ||
      padding.drop_front(4) != padding.drop_back(4))
    return;
  uint64_t alignment =
      std::max(piece.alignment, llvm::NextPowerOf2(padding.size()));
  if (alignment > kernelAlignment || piece.address % alignment != 0)
    return;
  piece.alignment = alignment;
  piece.fill = read32le(padding.data());
  previous.padding.clear();
}

static void distributeSymbols(MovableCode &program, Piece &whole) {
  const std::vector<size_t> &order = program.sections[whole.section].pieces;
  for (Symbol &symbol : whole.symbols) {
    uint64_t address = whole.address + symbol.value;
    Piece &piece = program.pieces[llvm::partition_point(
        llvm::drop_begin(order), [&](size_t index) {
          return program.pieces[index].address <= address;
        })[-1]];
    symbol.value = address - piece.address;
    if (piece.name.empty() && symbol.value == 0 && symbol.type != STT_NOTYPE)
      piece.name = symbol.name;
    piece.symbols.push_back(std::move(symbol));
  }
  for (size_t index : order) {
    Piece &piece = program.pieces[index];
    if (!piece.name.empty() || piece.size == 0)
      continue;
    piece.name = text("function_{0:x-}", piece.address);
    piece.symbols.push_back({piece.name, 0, piece.size, STT_FUNC});
  }
}

void splitCode(MovableCode &program, Piece whole, InstructionPools &pools) {
  std::vector<size_t> &order = program.sections[whole.section].pieces;
  unsigned waveSize = program.kernels.empty()
                          ? program.target.amd->family.waveSize
                          : program.pieces[0].waveSize;
  std::map<uint64_t, Start> starts =
      findStarts(program, whole, pools[waveSize]);
  for (auto at = starts.begin(); at != starts.end(); ++at) {
    auto &[offset, start] = *at;
    uint64_t limit =
        std::next(at) == starts.end() ? whole.size : std::next(at)->first;
    order.push_back(start.kernel.value_or(program.pieces.size()));
    if (!start.kernel)
      program.pieces.push_back({.waveSize = waveSize});
    Piece &piece = program.pieces[order.back()];
    StringRef bytes = StringRef(whole.bytes).slice(offset, limit);
    piece.section = whole.section;
    piece.address = whole.address + offset;
    piece.room = bytes.size();
    piece.isCode = !start.isData;
    piece.size =
        start.size ? start.size : measureCode(bytes, pools[piece.waveSize]);
    piece.bytes = bytes.take_front(piece.size);
    piece.padding = bytes.drop_front(piece.size);
    piece.fill = nopWord;
    uint64_t usual = piece.isKernel ? kernelAlignment
                     : piece.isCode ? 4
                                    : whole.alignment;
    piece.alignment = llvm::MinAlign(piece.address, usual);
    if (order.size() > 1)
      explainPadding(program.pieces[order.end()[-2]], piece);
  }
  program.sections[whole.section].tail =
      std::exchange(program.pieces[order.back()].padding, "");
  distributeSymbols(program, whole);
}

} // namespace kiln::rewrite
