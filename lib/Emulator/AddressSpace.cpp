#include "Emulator/AddressSpace.h"

#include "Emulator/Config.h"
#include "Emulator/Host/Heap.h"
#include "Support/Text.h"

#include <algorithm>

namespace kiln::emulator {

AddressSpace::AddressSpace(std::vector<Range> unsorted, const Heap *heap)
    : ranges(std::move(unsorted)), heap(heap) {
  std::erase_if(ranges, [](const Range &range) { return range.size == 0; });
  std::ranges::sort(ranges, {}, &Range::start);
}

std::vector<AddressSpace::Range>::const_iterator
AddressSpace::firstAfter(uint64_t address) const {
  return std::ranges::upper_bound(ranges, address, {}, &Range::start);
}

const AddressSpace::Range *AddressSpace::find(uint64_t address) const {
  auto after = firstAfter(address);
  if (after == ranges.begin() || !after[-1].holds(address, 1))
    return heap ? heap->find(address) : nullptr;
  return &after[-1];
}

std::string AddressSpace::describe(uint64_t address) const {
  constexpr uint64_t near = 1 << 20;
  if (address < near)
    return "through a null pointer";
  if (address >> 32 == hostServicesAperture)
    return "in a queue on the device, which is not emulated";
  if (auto block = heap ? heap->blockNear(address) : std::nullopt)
    return text("at offset {0} of a {1}-byte {2}", address - block->start,
                block->size, block->name);

  auto after = firstAfter(address);
  uint64_t ahead = after == ranges.end() ? near : after->start - address;
  if (after != ranges.begin()) {
    const Range &before = after[-1];
    uint64_t offset = address - before.start;
    if (offset < before.size + std::min(ahead, near))
      return text("at offset {0} of a {1}-byte {2}", offset, before.size,
                  before.name);
  }
  if (ahead < near)
    return text("{0} before a {1}-byte {2}", countOf(ahead, "byte"),
                after->size, after->name);
  return "which is not device memory";
}

} // namespace kiln::emulator
