#include "Emulator/Checks/Unwritten/WrittenMemory.h"

#include "Emulator/AddressSpace.h"

namespace kiln::emulator {

bool WrittenMemory::add(Region region) {
  auto masks = llvm::expectedToOptional(Pages::allocate(region.size, "masks"));
  std::scoped_lock lock(mutex);
  if (masks)
    allocations[addressOf(region.start)] = {region.size, std::move(*masks)};
  return masks.has_value();
}

void WrittenMemory::remove(const void *start) {
  std::scoped_lock lock(mutex);
  allocations.erase(addressOf(start));
}

uint8_t *WrittenMemory::masksAt(uint64_t address) {
  std::scoped_lock lock(mutex);
  auto after = allocations.upper_bound(address);
  if (after == allocations.begin())
    return nullptr;
  auto &[start, allocation] = *std::prev(after);
  if (address - start >= allocation.size)
    return nullptr;
  return reinterpret_cast<uint8_t *>(allocation.masks.data()) + address - start;
}

void WrittenMemory::noteCopy(Region to, const void *from) {
  std::scoped_lock lock(mutex);
  uint8_t *masks = masksAt(addressOf(to.start));
  if (!masks)
    return;
  auto whole = allocations.find(addressOf(to.start));
  if (const uint8_t *copied = masksAt(addressOf(from)))
    std::memmove(masks, copied, to.size);
  else if (whole != allocations.end() && whole->second.size == to.size)
    allocations.erase(whole);
  else
    std::memset(masks, 0xff, to.size);
}

} // namespace kiln::emulator
