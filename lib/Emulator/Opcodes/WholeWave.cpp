// Most accesses keep all their lanes within one buffer, LDS or scratch. Each
// lane's place is then a 32-bit offset from one base, so one vectorised pass
// checks them all, and the data moves without a test for each lane. An access
// that fails the check is placed again lane by lane, which finds the fault.
#include "Emulator/HostVectors.h"
#include "Emulator/Opcodes/Access.h"

namespace kiln::emulator {

/// Offsets stay below this, so the sign of a difference compares them.
constexpr U64 windowBytes = U64(1) << 31;

/// Sets the offsets of `lanes`, and those of the others to 0. False if one is
/// past `last`.
template <typename Function>
KILN_INLINE static bool setOffsets(Access &access, U64 lanes, I64 last,
                                   Function offsetOf) {
  size_t count = access.wave.laneCount;
  __builtin_assume(count % 32 == 0 && count > 0);
  U32 *__restrict offsets = access.offsets.data();
  U32 signs = last < 0 ? ~0U : 0;
  if (lanes == access.wave.allLanes()) {
    for (size_t lane = 0; lane < count; ++lane) {
      offsets[lane] = offsetOf(lane);
      signs |= offsets[lane] | (U32(last) - offsets[lane]);
    }
  } else {
    expandMask(lanes, count, access.offsets);
    for (size_t lane = 0; lane < count; ++lane) {
      offsets[lane] &= offsetOf(lane);
      signs |= offsets[lane] | (U32(last) - offsets[lane]);
    }
  }
  return I32(signs) >= 0;
}

static bool inShared(Access &access, const Row &addresses, U32 offset,
                     U32 slack) {
  Wave &wave = access.wave;
  if (!setOffsets(access, wave.exec(),
                  I64(wave.shared.size()) - access.size - slack,
                  [&](size_t lane) { return addresses[lane] + offset; }))
    return false;
  access.base = wave.shared.data();
  return true;
}

static bool inGlobal(Access &access, U64 base, const Row &low, const Row *high,
                     U64 lanes) {
  Wave &wave = access.wave;
  if (!lanes)
    return false;
  unsigned first = std::countr_zero(lanes);
  U64 address = base + (low[first] | (high ? U64((*high)[first]) << 32 : 0));
  AddressSpace::Range &range = wave.recentRange;
  if (!range.holds(address, 1)) {
    const AddressSpace::Range *found = wave.global->find(address);
    if (!found)
      return false;
    range = *found;
  }
  if (access.kind != Access::Load && !range.writable)
    return false;
  U64 start = address - std::min(address - range.start, windowBytes / 2);
  I64 last = I64(std::min(range.start + range.size - start, windowBytes)) -
             access.size;
  U32 shiftLow = base - start, shiftHigh = (base - start) >> 32;
  auto place = [&](auto highOf) {
    return setOffsets(access, lanes, last, [&](size_t lane) {
      U32 offset = low[lane] + shiftLow;
      U32 upper = highOf(lane) + shiftHigh + (offset < shiftLow);
      return upper ? ~0U : offset;
    });
  };
  if (!(high ? place([&](size_t lane) { return (*high)[lane]; })
             : place([](size_t) { return 0U; })))
    return false;
  access.base = pointerTo(start);
  access.partial = wave.exec() & ~lanes;
  return true;
}

static bool inScratch(Access &access, U64 base, const Row *added, U32 offset) {
  Wave &wave = access.wave;
  U32 count = wave.laneCount, alignment = std::min(access.size, 4U);
  U64 start = base - addressOf(wave.scratch.data());
  if (start > UINT32_MAX || start % (4 * count))
    return false;
  offset += start / count;
  I64 last = I64(wave.scratch.size() / count) - access.size;
  if (!setOffsets(access, wave.exec(), last, [&](size_t lane) {
        U32 own = offset + (added ? (*added)[lane] : 0);
        return own & (alignment - 1) ? ~0U : own;
      }))
    return false;
  for (U32 lane = 0; lane < count; ++lane) {
    U32 &own = access.offsets[lane];
    own = (own & ~3U) * count + 4 * lane + own % 4;
  }
  access.base = wave.scratch.data();
  access.inScratch = wave.exec();
  access.interleaved = access.size > 4 ? wave.exec() : 0;
  return true;
}

bool Access::placeAllShared(const Row &addresses, U32 offset, U32 slack) {
  static const auto place = fastest<emulator::inShared>();
  return place(*this, addresses, offset, slack);
}

bool Access::placeAllGlobal(U64 from, const Row &low, const Row *high,
                            U64 lanes) {
  static const auto place = fastest<inGlobal>();
  return place(*this, from, low, high, lanes);
}

bool Access::placeAllScratch(U64 from, const Row *added, U32 offset) {
  static const auto place = fastest<emulator::inScratch>();
  return place(*this, from, added, offset);
}

using Quad = HostVector<U32, 4>;

static void transpose(std::array<Quad, 4> &quads) {
  auto [a, b, c, d] = quads;
  Quad low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
  Quad nextLow = __builtin_shufflevector(c, d, 0, 4, 1, 5);
  Quad high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  Quad nextHigh = __builtin_shufflevector(c, d, 2, 6, 3, 7);
  quads = {__builtin_shufflevector(low, nextLow, 0, 1, 4, 5),
           __builtin_shufflevector(low, nextLow, 2, 3, 6, 7),
           __builtin_shufflevector(high, nextHigh, 0, 1, 4, 5),
           __builtin_shufflevector(high, nextHigh, 2, 3, 6, 7)};
}

/// With a constant size, an aligned value is copied in one piece, so that
/// another workgroup never sees half of it.
template <size_t Bytes>
KILN_INLINE static void gather(const Access &access, const char *base,
                               Row *__restrict rows) {
  const U32 *offsets = access.offsets.data();
  size_t count = access.wave.laneCount;
  __builtin_assume(count % 32 == 0 && count > 0);
  if constexpr (Bytes == 4) {
#pragma unroll 8
    for (size_t lane = 0; lane < count; ++lane)
      std::memcpy(&rows[0][lane], base + offsets[lane], Bytes);
    return;
  }
  for (size_t lane = 0; lane < count; lane += 4) {
    std::array<Quad, 4> quads = {};
    for (size_t index = 0; index < 4; ++index)
      std::memcpy(&quads[index], base + offsets[lane + index], Bytes);
    transpose(quads);
    for (size_t row = 0; row < (Bytes + 3) / 4; ++row)
      std::memcpy(&rows[row][lane], &quads[row], sizeof(Quad));
  }
}

template <size_t Bytes>
KILN_INLINE static void scatter(const Access &access, char *base,
                                const Row *rows) {
  U64 lanes = access.wave.exec() & ~access.partial;
  const U32 *offsets = access.offsets.data();
  for (size_t lane = 0; lanes; lane += 4, lanes >>= 4) {
    std::array<Quad, 4> quads = {};
    for (size_t row = 0; row < (Bytes + 3) / 4; ++row)
      std::memcpy(&quads[row], &rows[row][lane], sizeof(Quad));
    transpose(quads);
    for (size_t index = 0; index < 4; ++index)
      if (lanes >> index & 1)
        std::memcpy(base + offsets[lane + index], &quads[index], Bytes);
  }
}

/// Whether each lane's dword is right after the one before, as is usual.
KILN_INLINE static bool isConsecutive(const Access &access) {
  const Wave &wave = access.wave;
  U32 count = wave.laneCount, first = access.offsets[0];
  if (access.offsets[count - 1] != first + 4 * (count - 1) ||
      (wave.exec() & ~access.partial) != wave.allLanes())
    return false;
  U32 differences = 0;
  for (U32 lane = 0; lane < count; ++lane)
    differences |= access.offsets[lane] ^ (first + 4 * lane);
  return !differences;
}

template <size_t Bytes, typename Rows>
KILN_INLINE static void move(const Access &access, char *base, Rows *rows) {
  if constexpr (std::is_const_v<Rows>)
    scatter<Bytes>(access, base, rows);
  else
    gather<Bytes>(access, base, rows);
}

/// Rows that are constant are stored, and others are loaded.
template <typename Rows>
static void moveAll(const Access &access, Rows *rows) {
  size_t rowBytes = 4 * access.wave.laneCount;
  if (access.size == 4 || access.interleaved) {
    bool isOneRun = isConsecutive(access);
    for (size_t row = 0; row < access.size / 4; ++row) {
      char *base = access.base + row * rowBytes;
      if (!isOneRun)
        move<4>(access, base, &rows[row]);
      else if constexpr (std::is_const_v<Rows>)
        std::memcpy(base + access.offsets[0], &rows[row], rowBytes);
      else
        std::memcpy(&rows[row], base + access.offsets[0], rowBytes);
    }
    return;
  }
  switch (access.size) {
  case 1:
    return move<1>(access, access.base, rows);
  case 2:
    return move<2>(access, access.base, rows);
  case 8:
    return move<8>(access, access.base, rows);
  case 12:
    return move<12>(access, access.base, rows);
  default:
    return move<16>(access, access.base, rows);
  }
}

void Access::readRows(Row *rows) const {
  static const auto moveIn = fastest<moveAll<Row>>();
  if (base)
    moveIn(*this, rows);
  for (unsigned lane : LanesOf(base ? partial : wave.exec())) {
    std::array<U32, 4> values = {};
    read(lane, values.data());
    for (unsigned index = 0; 4 * index < size; ++index)
      rows[index][lane] = values[index];
  }
}

void Access::writeRows(const Row *rows) const {
  static const auto moveOut = fastest<moveAll<const Row>>();
  if (base)
    return moveOut(*this, rows);
  for (unsigned lane : LanesOf(wave.exec())) {
    std::array<U32, 4> values;
    for (unsigned index = 0; 4 * index < size; ++index)
      values[index] = rows[index][lane];
    write(lane, values.data());
  }
}

} // namespace kiln::emulator
