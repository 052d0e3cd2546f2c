#include "Emulator/Checks/Races/History.h"

namespace kiln::emulator {

void History::find(U64 number) {
  recentNumber = number;
  recent = &pages[number];
  if (recent->cells.empty())
    recent->cells.resize(pageBytes >> recent->shift);
}

void History::refine(Page &page, unsigned shift) {
  std::vector<Cell> finer(pageBytes >> shift);
  for (auto [index, cell] : llvm::enumerate(finer))
    cell = page.cells[index >> (page.shift - shift)];
  page = {shift, std::move(finer)};
}

void History::clear() {
  recentNumber = ~U64(0);
  for (auto &[number, page] : pages)
    page.cells.clear();
  events.resize(1);
}

void History::dropUnnamedEvents() {
  size_t cells = 0;
  auto forEachNumber = [&](auto visit) {
    cells = 0;
    for (auto &[number, page] : pages) {
      cells += page.cells.size();
      for (Cell &cell : page.cells)
        for (U32 *event : {cell.writes.data(), &cell.writes[1],
                           cell.reads.data(), &cell.reads[1]})
          visit(*event);
    }
  };
  std::vector<U32> renumbered(events.size());
  forEachNumber([&](U32 number) { renumbered[number] = 1; });
  renumbered[0] = 0;
  U32 kept = 0;
  for (size_t number = 1; number < events.size(); ++number)
    if (renumbered[number]) {
      renumbered[number] = ++kept;
      std::swap(events[kept], events[number]);
    }
  if (kept + 1 < events.size())
    forEachNumber([&](U32 &number) { number = renumbered[number]; });
  events.resize(kept + 1);
  // The walk over the cells then costs little for each new event.
  nextTidying = fewEvents + 2 * events.size() + cells / 8;
}

} // namespace kiln::emulator
