#pragma once

#include "Runtime/Backend.h"
#include "Session/Session.h"

namespace kiln {

class CheckLog;
class EmulatedGpu;

/// A backend, with the session that compiles for it. Thread-safe.
class Device {
public:
  static constexpr llvm::StringLiteral defaultName = "emu:gfx942";

  /// An empty `name` means the session's `device` option, else the default.
  /// Once `interrupted` is set, compiles and emulated launches fail.
  static llvm::Expected<std::shared_ptr<Device>>
  open(std::shared_ptr<Session> session, llvm::StringRef name,
       const std::atomic<bool> *interrupted = nullptr);

  const Target &target() const { return backend->target; }

  /// Null unless its launches are checked.
  CheckLog *log() const;

  /// Stops the compiles and emulated launches that are in progress.
  void cancel();
  /// What one of them watches.
  std::shared_ptr<const std::atomic<bool>> cancellation() const;

  std::string name;
  std::shared_ptr<Session> session;
  std::unique_ptr<Backend> backend;
  /// The backend, if it is the emulator.
  EmulatedGpu *emulator = nullptr;

private:
  const std::atomic<bool> *interrupted = nullptr;
  /// Under `holdOffFork`.
  std::shared_ptr<std::atomic<bool>> cancelled =
      std::make_shared<std::atomic<bool>>();
};

} // namespace kiln
