// The emulator as a device. It runs one launch or copy at a time, to its end.
#pragma once

#include "Runtime/Backend.h"
#include "Runtime/Checks/CheckLog.h"
#include "Support/ElementType.h"
#include "Support/Threads.h"
#include "Target/Emulator.h"

#include <map>

namespace kiln {

class EmulatedGpu final : public Backend {
public:
  /// Follows each allocation, so that an overrun never lands in the next one.
  static constexpr size_t gapBytes = 64 << 10;

  /// `jobs` and `timeout` are the options that count.
  static llvm::Expected<std::unique_ptr<EmulatedGpu>>
  open(const Target &target, const Options &options,
       const CheckSettings &checks, std::shared_ptr<Session> session);
  ~EmulatedGpu() override;

  llvm::Expected<std::unique_ptr<LoadedImage>>
  load(const Blob &binary) override;
  llvm::Expected<Address> allocate(size_t size) override;
  llvm::Error free(Address address) override;
  llvm::Error copyToDevice(Address to, const void *from, size_t size) override;
  llvm::Error copyFromDevice(void *to, Address from, size_t size) override;
  llvm::Error synchronize() override;
  std::optional<Finding> lastFault() override;

  /// Lets kernels use the caller's own memory, until `withdraw`.
  llvm::Error share(Span memory);
  llvm::Error withdraw(Address start);
  /// The allocation, variable or shared memory that holds `address`.
  std::optional<Span> regionAt(Address address);
  /// An error unless one region holds all of `span`.
  llvm::Error checkInside(Span span);

  /// The caller has filled `to` by itself: from `from`, or with values of its
  /// own if that is null.
  void noteWritten(Span to, const void *from = nullptr);
  /// What the region that holds `address` is an array of; null if not known.
  const ElementType *elementTypeAt(Address address);
  llvm::Error setElementType(Address address, const ElementType &type);
  /// Code that has no module, and whose constructors do not run.
  llvm::Expected<std::unique_ptr<emulator::Executable>>
  loadExecutable(const Blob &binary);

  CheckSettings checks;
  /// Null without any.
  std::unique_ptr<CheckLog> log;
  /// Finds source lines.
  std::shared_ptr<Session> session;
  /// What stops a module's constructors and destructors.
  std::function<std::shared_ptr<const std::atomic<bool>>()> cancellation;

private:
  friend class EmulatedImage;
  enum class Origin : uint8_t { Allocated, Shared, Variable };
  struct Region {
    uint64_t size;
    Origin origin;
    const ElementType *type = nullptr;
  };

  EmulatedGpu() = default;
  llvm::Error remove(Address start, Origin origin);
  void setFault(std::optional<Finding> finding);

  std::unique_ptr<emulator::Gpu> emulated;
  unsigned threads = 1;
  double timeoutSeconds = 0;
  /// Held during a launch, so that no memory goes away under it.
  ForkSafeMutex busy;
  std::map<Address, Region> regions;
  std::optional<Finding> fault;
};

} // namespace kiln
