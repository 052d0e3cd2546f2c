#pragma once

#include "Driver/Session.h"
#include "Runtime/Backend.h"

namespace kiln {

class EmulatedGpu;

/// A backend, with the session that compiles for it. Thread-safe.
struct Device {
  static constexpr llvm::StringLiteral defaultName = "emu:gfx942";

  /// An empty `name` means the session's `device` option, else the default.
  /// `cancelled` stops compiles and emulated launches.
  static llvm::Expected<std::shared_ptr<Device>>
  open(std::shared_ptr<Session> session, llvm::StringRef name,
       const std::atomic<bool> *cancelled = nullptr);

  const Target &target() const { return backend->target; }

  std::string name;
  std::shared_ptr<Session> session;
  const std::atomic<bool> *cancelled = nullptr;
  std::unique_ptr<Backend> backend;
  /// The backend, if it is the emulator.
  EmulatedGpu *emulator = nullptr;
};

} // namespace kiln
