// What differs between the emulator and the vendors' drivers.
#pragma once

#include "Binary/Containers/Fit.h"
#include "Runtime/Kernel.h"

#include <mutex>
#include <set>

namespace kiln {

using Address = uint64_t;

struct Span {
  bool holds(Address address) const { return address - start < size; }

  Address start = 0;
  uint64_t size = 0;
};

/// A binary on a device. It must not outlive its backend.
class LoadedImage {
public:
  virtual ~LoadedImage() = default;
  virtual std::optional<Span> findVariable(const std::string &name) = 0;
  /// `arguments` are as `Kernel::pack` lays them out.
  virtual llvm::Error launch(const Kernel &kernel, const LaunchShape &shape,
                             llvm::StringRef arguments,
                             const std::atomic<bool> &cancelled) = 0;
};

/// One device. Thread-safe. No size is 0.
class Backend {
public:
  virtual ~Backend() = default;
  virtual llvm::Expected<std::unique_ptr<LoadedImage>>
  load(const Blob &binary) = 0;
  virtual llvm::Expected<Address> allocate(size_t size) = 0;
  virtual llvm::Error free(Address address) = 0;
  virtual llvm::Error copyToDevice(Address to, const void *from,
                                   size_t size) = 0;
  virtual llvm::Error copyFromDevice(void *to, Address from, size_t size) = 0;
  virtual llvm::Error synchronize() = 0;
  /// What ended the latest launch, where the device can tell.
  virtual std::optional<Finding> lastFault() { return std::nullopt; }

  Target target;
  /// The newest that the driver loads.
  unsigned codeObjectVersion = newestCodeObjectVersion;
};

/// What kiln allocated on a GPU that the program may use by other means too.
class Allocations {
public:
  Address add(Address address) {
    std::scoped_lock lock(mutex);
    return *live.insert(address).first;
  }
  llvm::Error remove(Address address) {
    std::scoped_lock lock(mutex);
    return live.erase(address)
               ? llvm::Error::success()
               : fail("{0:x} is not the start of a live allocation", address);
  }
  /// For the owner's destructor.
  auto begin() const { return live.begin(); }
  auto end() const { return live.end(); }

private:
  std::mutex mutex;
  std::set<Address> live;
};

llvm::Expected<std::unique_ptr<Backend>> openCuda(int ordinal);
llvm::Expected<std::unique_ptr<Backend>>
openHip(int ordinal, const Options &options, const Environment &environment);

inline Address addressOf(const void *pointer) {
  return reinterpret_cast<Address>(pointer);
}
inline void *pointerTo(Address address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): HIP's addresses are pointers.
  return reinterpret_cast<void *>(address);
}

} // namespace kiln
