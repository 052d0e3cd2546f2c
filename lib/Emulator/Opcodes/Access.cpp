#include "Emulator/Opcodes/Access.h"

#include "Support/Text.h"

namespace kiln::emulator {

bool Access::outOfBounds(unsigned lane, const std::string &where) {
  constexpr const char *verbs[] = {"reads", "writes", "updates"};
  wave.fail(LaunchFinding::OutOfBounds,
            text("out of bounds: {0} {1} {2}", verbs[kind],
                 countOf(size, "byte"), where),
            lane);
  return false;
}

bool Access::placeGlobalSlowly(unsigned lane, U64 address) {
  const AddressSpace::Range *range = wave.global->find(address);
  // LLVM widens an aligned load of one or two bytes to a dword.
  if (range && kind == Load && size == 4 && address % 4 == 0)
    return placeGlobalPart(
        lane, address, std::min<U64>(4, range->start + range->size - address));
  return placeGlobalPart(lane, address, size);
}

bool Access::placeGlobalPart(unsigned lane, U64 address, unsigned bytes) {
  pointers[lane] = pointerTo(address);
  if (bytes < size) {
    partial |= U64(1) << lane;
    partialBytes[lane] = bytes;
  }
  if (bytes == 0)
    return true;
  const AddressSpace::Range *range = wave.recentRange.holds(address, 1)
                                         ? &wave.recentRange
                                         : wave.global->find(address);
  if (!range || !range->holds(address, bytes))
    return outOfBounds(
        lane, text("at {0:x}, {1}", address, wave.global->describe(address)));
  if (kind != Load && !range->writable)
    return outOfBounds(
        lane, text("at {0:x}, in a read-only {1}", address, range->name));
  wave.recentRange = *range;
  return true;
}

bool Access::placeShared(unsigned lane, U32 address) {
  if (U64(address) + size > wave.shared.size())
    return outOfBounds(
        lane, text("at offset {0} of LDS, of which the workgroup has {1}",
                   I32(address), countOf(wave.shared.size(), "byte")));
  pointers[lane] = &wave.shared[address];
  return true;
}

bool Access::placeShared(const Row &addresses, U32 offset) {
  if (placeAllShared(addresses, offset))
    return true;
  for (unsigned lane : LanesOf(wave.exec()))
    if (!placeShared(lane, addresses[lane] + offset))
      return false;
  return true;
}

bool Access::placeScratch(unsigned lane, U64 from, U32 offset) {
  U64 perLane = wave.scratch.size() / wave.laneCount;
  U64 start = from - addressOf(wave.scratch.data());
  if (start > UINT32_MAX || start % (4 * wave.laneCount))
    return outOfBounds(
        lane,
        text("of scratch from the base {0:x}, which is not this wave's", from));
  offset += start / wave.laneCount;
  if (U64(offset) + size > perLane)
    return outOfBounds(
        lane, text("at offset {0} of scratch, of which a work-item has {1}",
                   I32(offset), countOf(perLane, "byte")));
  pointers[lane] =
      &wave.scratch[(offset / 4 * wave.laneCount + lane) * 4 + offset % 4];
  inScratch |= U64(1) << lane;
  if (offset % 4 + size > 4)
    interleaved |= U64(1) << lane;
  return true;
}

bool Access::placeFlat(unsigned lane, U64 address) {
  if (address >> 32 == privateAperture)
    return placeScratch(lane, wave.pair(sgpr::flatScratch), address);
  if (address >> 32 != sharedAperture)
    return placeGlobal(lane, address);
  inShared |= U64(1) << lane;
  return placeShared(lane, address);
}

char *Access::byteAt(unsigned lane, unsigned index) const {
  char *first = pointerOf(lane);
  if (!(interleaved >> lane & 1))
    return first + index;
  return first + index +
         (addressOf(first) % 4 + index) / 4 * 4 * (wave.laneCount - 1);
}

/// With a constant size, an aligned value is copied in one piece, so that
/// another workgroup never sees half of it.
static void copyWhole(void *to, const void *from, unsigned size) {
  switch (size) {
  case 2:
    std::memcpy(to, from, 2);
    break;
  case 4:
    std::memcpy(to, from, 4);
    break;
  case 8:
    std::memcpy(to, from, 8);
    break;
  case 16:
    std::memcpy(to, from, 16);
    break;
  default:
    std::memcpy(to, from, size);
  }
}

void Access::read(unsigned lane, U32 *values) const {
  if (!((interleaved | partial) >> lane & 1))
    return copyWhole(values, pointerOf(lane), size);
  auto *bytes = reinterpret_cast<char *>(values);
  for (unsigned index = 0; index < size; ++index)
    bytes[index] = index < bytesOf(lane) ? *byteAt(lane, index) : char(0);
}

void Access::write(unsigned lane, const U32 *values) const {
  if (!((interleaved | partial) >> lane & 1))
    return copyWhole(pointerOf(lane), values, size);
  for (unsigned index = 0; index < bytesOf(lane); ++index)
    *byteAt(lane, index) = reinterpret_cast<const char *>(values)[index];
}

llvm::ArrayRef<Layout> loadLayouts() {
  using enum isa::Part;
  static constexpr Layout layouts[] = {
      {"ubyte u8", "u8", 1},
      {"sbyte i8", "i8", 1, true},
      {"ushort u16", "u16", 2},
      {"sshort i16", "i16", 2, true},
      {"dword b32", "b32", 4},
      {"dwordx2 b64", "b64", 8},
      {"dwordx3 b96", "b96", 12},
      {"dwordx4 b128", "b128", 16},
      {"ubyte_d16 d16_u8", "u8_d16", 1, false, Low},
      {"ubyte_d16_hi d16_hi_u8", "u8_d16_hi", 1, false, High},
      {"sbyte_d16 d16_i8", "i8_d16", 1, true, Low},
      {"sbyte_d16_hi d16_hi_i8", "i8_d16_hi", 1, true, High},
      {"short_d16 d16_b16", "u16_d16", 2, false, Low},
      {"short_d16_hi d16_hi_b16", "u16_d16_hi", 2, false, High}};
  return layouts;
}

llvm::ArrayRef<Layout> storeLayouts() {
  using enum isa::Part;
  static constexpr Layout layouts[] = {
      {"byte b8", "b8", 1, false, Low},
      {"short b16", "b16", 2, false, Low},
      {"dword b32", "b32", 4},
      {"dwordx2 b64", "b64", 8},
      {"dwordx3 b96", "b96", 12},
      {"dwordx4 b128", "b128", 16},
      {"byte_d16_hi d16_hi_b8", "b8_d16_hi", 1, false, High},
      {"short_d16_hi d16_hi_b16", "b16_d16_hi", 2, false, High}};
  return layouts;
}

Operand takeLoaded(Binder &binder, const Layout &layout) {
  Operand whole = binder.requireVector(binder.take(), layout.registers());
  isa::Part part = binder.config.loadsWholeRegisters ? isa::Whole : layout.part;
  return binder.narrow({whole, true}, whole.with(part));
}

Operand takeStored(Binder &binder, const Layout &layout) {
  Operand whole = binder.requireVector(binder.take(), layout.registers());
  binder.instruction.stored.push_back(whole);
  return binder.narrow({whole}, whole.with(layout.part));
}

Row laneNumbers(U32 factor) {
  Row row;
  for (unsigned lane = 0; lane < maxLanes; ++lane)
    row[lane] = lane * factor;
  return row;
}

static void widen(const Layout &layout, const Operand &to, const Row &old,
                  Row &values, size_t count) {
  unsigned offset = layout.part == isa::High ? 16 : 0;
  unsigned unused = layout.isSigned ? 32 - 8 * layout.bytes : 0;
  U32 mask = layout.part == isa::Whole ? ~0U : 0xffffU << offset;
  U32 kept = to.part == isa::Whole ? 0 : ~mask;
  for (size_t lane = 0; lane < count; ++lane) {
    U32 value = I32(values[lane] << unused) >> unused;
    values[lane] = (old[lane] & kept) | (value << offset & mask);
  }
}

[[gnu::always_inline]] static void
moveIn(const Access &access, const Layout &layout, const Operand &to) {
  Wave &wave = access.wave;
  Row *rows = &wave.vectors[to.index];
  if (layout.bytes >= 4 && wave.exec() == wave.allLanes())
    return access.readRows(rows);
  std::array<Row, 4> values;
  access.readRows(values.data());
  if (layout.bytes < 4)
    widen(layout, to, rows[0], values[0], wave.laneCount);
  for (unsigned index = 0; index < layout.registers(); ++index)
    wave.writeRow(to.index + index, values[index], wave.exec());
}

[[gnu::always_inline]] static void
moveOut(const Access &access, const Layout &layout, const Operand &from) {
  const Row *rows = &access.wave.vectors[from.index];
  if (layout.part != isa::High)
    return access.writeRows(rows);
  Row halves;
  for (size_t lane = 0; lane < maxLanes; ++lane)
    halves[lane] = rows[0][lane] >> 16;
  access.writeRows(&halves);
}

/// Out of line, so that a plain load pays one test for the checks.
[[gnu::noinline]] static void
showLoad(const Access &access, const Layout &layout, const Operand &to) {
  Operand filled = to;
  filled.count = layout.registers();
  showToObservers(access, access.wave.exec(), filled,
                  [&](const Access &own) { moveIn(own, layout, to); });
}

void load(const Access &access, const Layout &layout, const Operand &to) {
  if (access.wave.observers) [[unlikely]]
    showLoad(access, layout, to);
  moveIn(access, layout, to);
}

void store(const Access &access, const Layout &layout, const Operand &from) {
  if (access.wave.observers) [[unlikely]]
    showToObservers(access, access.wave.exec(), from,
                    [&](const Access &own) { moveOut(own, layout, from); });
  moveOut(access, layout, from);
}

void ignoreCachePolicy(Binder &binder) {
  for (const char *name :
       {"glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "th", "scope", "nv"})
    binder.flag(name);
}

} // namespace kiln::emulator
