#include "Memory.h"

#include "Runtime/EmulatedGpu.h"

namespace kiln::runner {

llvm::Expected<Address> Memory::allocate(uint64_t size, bool isForHost) {
  if (size == 0)
    return 0;
  if (isForHost && !device.emulator) {
    std::vector<uint64_t> storage(llvm::divideCeil(size, sizeof(uint64_t)));
    Address start = addressOf(storage.data());
    KILN_TRY(share({start, size}));
    shared[start].storage = std::move(storage);
    return start;
  }
  KILN_ASSIGN(Address start, device.backend->allocate(size));
  allocations[start] = {start, size};
  // What the host writes there is not seen.
  if (isForHost)
    device.emulator->noteWritten({start, size});
  return start;
}

llvm::Error Memory::free(Address start) {
  if (start == 0)
    return llvm::Error::success();
  if (auto found = shared.find(start);
      found != shared.end() && !found->second.storage.empty())
    return withdraw(start);
  allocations.erase(start);
  return device.backend->free(start);
}

bool Memory::isOnDevice(Address address) const {
  auto next = allocations.upper_bound(address);
  return next != allocations.begin() && std::prev(next)->second.holds(address);
}

llvm::Error Memory::copy(Address to, Address from, size_t size) {
  if (size == 0)
    return llvm::Error::success();
  std::string between;
  // The emulator has to see where the bytes come from, for --sanitize.
  if (isOnDevice(from) && isOnDevice(to) && device.emulator) {
    KILN_TRY(device.emulator->checkInside({from, size}));
  } else if (isOnDevice(from) && isOnDevice(to)) {
    between.resize(size);
    KILN_TRY(device.backend->copyFromDevice(between.data(), from, size));
    from = addressOf(between.data());
  }
  if (isOnDevice(to))
    return device.backend->copyToDevice(to, pointerTo(from), size);
  if (isOnDevice(from))
    return device.backend->copyFromDevice(pointerTo(to), from, size);
  std::memmove(pointerTo(to), pointerTo(from), size);
  return llvm::Error::success();
}

llvm::Error Memory::share(Span memory) {
  if (memory.size == 0)
    return llvm::Error::success();
  // Programs free such memory without a word, and get its addresses again.
  std::vector<Address> stale;
  for (const auto &[start, earlier] : shared)
    if (earlier.host.holds(memory.start) || memory.holds(start))
      stale.push_back(start);
  for (Address start : stale)
    KILN_TRY(withdraw(start));
  Shared made{memory};
  KILN_TRY(device.emulator
               ? device.emulator->share(memory)
               : device.backend->allocate(memory.size).moveInto(made.copy));
  shared[memory.start] = std::move(made);
  return llvm::Error::success();
}

llvm::Error Memory::withdraw(Address start) {
  auto entry = shared.extract(start);
  if (!entry)
    return fail("{0:x} is not the start of registered memory", start);
  return device.emulator ? device.emulator->withdraw(start)
                         : device.backend->free(entry.mapped().copy);
}

llvm::Expected<Address> Memory::lend(Address address) {
  for (auto &[start, one] : shared) {
    if (!one.copy || !one.host.holds(address))
      continue;
    if (!std::exchange(one.isLent, true))
      KILN_TRY(device.backend->copyToDevice(one.copy, pointerTo(start),
                                            one.host.size));
    return one.copy + (address - start);
  }
  return address;
}

llvm::Error Memory::takeBack() {
  for (auto &[start, one] : shared)
    if (std::exchange(one.isLent, false))
      KILN_TRY(device.backend->copyFromDevice(pointerTo(start), one.copy,
                                              one.host.size));
  return llvm::Error::success();
}

} // namespace kiln::runner
