// Finds, checks and moves the bytes of a memory instruction.
#pragma once

#include "Emulator/Opcodes/Opcodes.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace kiln::emulator {

/// Where each lane's bytes are. The methods that place a lane fault the wave,
/// and return false, when the access is out of bounds.
class Access {
public:
  enum Kind : uint8_t { Load, Store, Atomic };

  Access(Wave &wave, Kind kind, unsigned size)
      : wave(wave), kind(kind), size(size) {}

  bool placeGlobal(unsigned lane, U64 address) {
    if (!wave.recentRange.holds(address, size) ||
        (kind != Load && !wave.recentRange.writable))
      return placeGlobalSlowly(lane, address);
    pointers[lane] = pointerTo(address);
    return true;
  }
  /// Only the first `bytes` are accessed. The others read as zero.
  bool placeGlobalPart(unsigned lane, U64 address, unsigned bytes);
  bool placeShared(unsigned lane, U32 address);
  /// `offset` is within the lane's own scratch, which starts at `from` for the
  /// first lane.
  bool placeScratch(unsigned lane, U64 from, U32 offset);
  bool placeFlat(unsigned lane, U64 address);

  /// These place all active lanes at once, or return false. They never fault.
  /// The active lanes that are not among `lanes` read zero and write nothing.
  bool placeAllGlobal(U64 from, const Row &low, const Row *high, U64 lanes);
  /// There must be room to move them on by `slack` bytes.
  bool placeAllShared(const Row &addresses, U32 offset, U32 slack = 0);
  bool placeAllScratch(U64 from, const Row *added, U32 offset);
  /// Either way.
  bool placeShared(const Row &addresses, U32 offset);

  char *pointerOf(unsigned lane) const {
    return base ? base + offsets[lane] : pointers[lane];
  }
  unsigned bytesOf(unsigned lane) const {
    return !(partial >> lane & 1) ? size : base ? 0 : partialBytes[lane];
  }
  /// `values` has room for the access's dwords.
  void read(unsigned lane, U32 *values) const;
  void write(unsigned lane, const U32 *values) const;

  /// A row for each dword. Reading may fill inactive lanes with anything.
  void readRows(Row *rows) const;
  void writeRows(const Row *rows) const;

  Wave &wave;
  const Kind kind;
  const unsigned size;
  std::array<char *, maxLanes> pointers;
  /// Lanes whose bytes are not simply all at their pointer.
  U64 interleaved = 0;
  U64 partial = 0;
  /// Lanes that did not go to global memory.
  U64 inShared = 0;
  U64 inScratch = 0;
  /// Once all lanes are placed at once, these take the place of `pointers`.
  char *base = nullptr;
  Row offsets;

private:
  bool placeGlobalSlowly(unsigned lane, U64 address);
  bool outOfBounds(unsigned lane, const std::string &where);
  char *byteAt(unsigned lane, unsigned index) const;

  std::array<uint8_t, maxLanes> partialBytes;
};

/// Moves data between an access's memory and its wave's registers. A check may
/// run it on an access and a wave of its own.
using Move = llvm::function_ref<void(const Access &)>;
/// Comes before every access of an observed wave. `registers` are those that
/// `move` reads for a store, and else writes. There are none between memory and
/// LDS, and an atomic has no `move`.
void showToObservers(const Access &access, U64 lanes, const Operand &registers,
                     Move move);

template <typename Function>
[[gnu::always_inline]] inline void perform(const Access &access, U64 lanes,
                                           const Operand &registers,
                                           Function move) {
  if (access.wave.observers) [[unlikely]]
    showToObservers(access, lanes, registers, move);
  move(access);
}

/// How bytes in memory relate to registers.
struct Layout {
  /// What follows "global_load_" and the like, before and from gfx11, and what
  /// follows "ds_read_".
  const char *names;
  const char *sharedNames;
  uint8_t bytes;
  bool isSigned = false;
  /// The half of the register, for "d16".
  isa::Part part = isa::Whole;

  unsigned registers() const { return (bytes + 3) / 4; }
};
llvm::ArrayRef<Layout> loadLayouts();
llvm::ArrayRef<Layout> storeLayouts();

/// 0, 1, 2 and so on, times `factor`.
Row laneNumbers(U32 factor);

/// The next operand, as the destination of a load.
Operand takeLoaded(Binder &binder, const Layout &layout);
Operand takeStored(Binder &binder, const Layout &layout);
/// These move the active lanes' data. Where `to` names a whole register, a
/// load of half of it clears the other half.
void load(const Access &access, const Layout &layout, const Operand &to);
void store(const Access &access, const Layout &layout, const Operand &from);

struct AtomicOperation {
  /// After "global_atomic_" and the like, and after "ds_", where `%` stands for
  /// "rtn_" or nothing.
  const char *names;
  const char *sharedNames;
  uint8_t bytes;
  /// The new value in memory.
  U64 (*apply)(U64 old, U64 data, U64 second);
  bool hasSecond = false;
};
llvm::ArrayRef<AtomicOperation> atomicOperations();

/// `result` may be absent.
void update(const Access &access, const AtomicOperation &operation,
            const Operand &data, const Operand &second, const Operand &result);

/// Takes the modifiers that only steer caches.
void ignoreCachePolicy(Binder &binder);

} // namespace kiln::emulator
