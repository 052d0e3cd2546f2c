#include "Emulator/Host/Heap.h"

#include <sys/mman.h>

namespace kiln::emulator {

/// The library finds a block's slab by rounding its address down to this.
constexpr uint64_t slabBytes = 2 << 20;
/// Follows each block, so that an overrun does not land in the next one.
constexpr uint64_t gapBytes = 4 << 10;

llvm::Expected<AddressSpace::Range> Heap::books() {
  // As much as HIP gives them. All zeros is an empty heap.
  constexpr uint64_t size = 128 << 10;
  std::scoped_lock lock(mutex);
  if (!bookPages.data())
    KILN_TRY(Pages::allocate(size, "the heap").moveInto(bookPages));
  return AddressSpace::Range{addressOf(bookPages.data()), size, true,
                             "record of the heap", AddressSpace::Allocator};
}

uint64_t Heap::allocate(uint64_t size) {
  constexpr uint64_t largest = uint64_t(1) << 40;
  uint64_t alignment = size == slabBytes ? slabBytes : 1;
  std::optional<Pages> pages;
  if (size <= largest)
    pages = llvm::expectedToOptional(
        Pages::allocate(size + alignment + gapBytes, "malloc"));
  if (!pages)
    return 0;
  uint64_t start = llvm::alignTo(addressOf(pages->data()), alignment);
  std::scoped_lock lock(mutex);
  blocks[start] = {
      std::move(*pages),
      {start, size, true, "block from malloc", AddressSpace::Allocator}};
  return start;
}

bool Heap::free(uint64_t address) {
  std::scoped_lock lock(mutex);
  auto found = blocks.find(address);
  if (found == blocks.end() || std::exchange(found->second.isFreed, true))
    return false;
  // Another wave may be about to touch it, so only its contents go now.
  ::madvise(pointerTo(address), found->second.range.size, MADV_DONTNEED);
  freed.push_back(address);
  return true;
}

void Heap::forgetFreed() {
  std::scoped_lock lock(mutex);
  for (uint64_t address : std::exchange(freed, {}))
    blocks.erase(address);
}

const Heap::Block *Heap::lastUpTo(uint64_t address) const {
  auto after = blocks.upper_bound(address);
  return after == blocks.begin() ? nullptr : &std::prev(after)->second;
}

const AddressSpace::Range *Heap::find(uint64_t address) const {
  std::scoped_lock lock(mutex);
  const Block *block = lastUpTo(address);
  return block && !block->isFreed && block->range.holds(address, 1)
             ? &block->range
             : nullptr;
}

std::optional<AddressSpace::Range> Heap::blockNear(uint64_t address) const {
  std::scoped_lock lock(mutex);
  const Block *block = lastUpTo(address);
  if (!block || address - block->range.start >= block->range.size + gapBytes)
    return std::nullopt;
  AddressSpace::Range range = block->range;
  if (block->isFreed)
    range.name = "block that has been freed";
  return range;
}

} // namespace kiln::emulator
