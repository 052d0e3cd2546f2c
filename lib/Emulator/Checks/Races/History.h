// Who has last read and written each piece of a memory. It takes room only for
// the pages that were touched, and for the accesses that a page still names.
#pragma once

#include "Emulator/Checks/Races/Clock.h"
#include "Emulator/Checks/Races/Intent.h"
#include "Emulator/Checks/Steps.h"

#include "llvm/ADT/DenseMap.h"

namespace kiln::emulator {

/// One access of one wave.
struct Event {
  Witness witness() const { return {site, group, wave}; }

  U64 group = 0;
  U32 time = 0;
  uint8_t wave = 0;
  Queue queue = InShared;
  Intent intent;
  bool writes = false;
  /// Whether an atomic that reads this write acquires `known` and `own`.
  bool handsOver = false;
  /// It stored the value that another wave had stored, in no order with it.
  bool repeatsValue = false;
  /// As bits: those other waves, where they are of the same workgroup.
  U32 fellows = 0;
  U32 barriersPassed = 0;
  Site site;
  Clock known;
  Times own = {};
};

/// The numbers of some events, or 0. The first of each pair is the latest, and
/// the second is an earlier one that it does not stand for.
struct alignas(16) Cell {
  bool operator==(const Cell &other) const {
    return std::memcmp(this, &other, sizeof(Cell)) == 0;
  }
  std::array<U32, 2> writes = {}, reads = {};
};

class History {
public:
  static constexpr U64 pageBytes = 1024;
  struct Page {
    /// A cell is for a dword, until the page sees a smaller access.
    unsigned shift = 2;
    std::vector<Cell> cells;
  };

  /// The page of `address`, with cells in which `size` bytes from there fit.
  Page &pageFor(U64 address, U32 size) {
    if (address / pageBytes != recentNumber)
      find(address / pageBytes);
    if ((address | size) & lowBits(recent->shift)) [[unlikely]]
      refine(*recent, std::countr_zero(address | size));
    return *recent;
  }

  const Event &operator[](U32 number) const { return events[number]; }
  /// A later event has a higher number.
  U32 add(Event event) {
    events.push_back(std::move(event));
    return events.size() - 1;
  }
  /// Now and then drops the events that no cell names, and renumbers the rest.
  void tidy() {
    if (events.size() > nextTidying)
      dropUnnamedEvents();
  }
  void clear();

private:
  static constexpr size_t fewEvents = 1024;
  void find(U64 number);
  static void refine(Page &page, unsigned shift);
  void dropUnnamedEvents();

  llvm::DenseMap<U64, Page> pages;
  U64 recentNumber = ~U64(0);
  Page *recent = nullptr;
  std::vector<Event> events = {Event()};
  size_t nextTidying = fewEvents;
};

} // namespace kiln::emulator
