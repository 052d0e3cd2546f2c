// What the runtime and the command processor prepare for a launch. The layouts
// are in LLVM's "User Guide for AMDGPU Backend", under "Kernel Dispatch" and
// "Initial Kernel Execution State".
#pragma once

#include "Emulator/Checks/Unwritten/WrittenMemory.h"
#include "Emulator/Host/HostServices.h"
#include "Emulator/LoadedObject.h"

namespace kiln::emulator {

/// How many workgroups may be under way at once, in a fixed order.
constexpr unsigned residentsInFixedOrder = 64;

class Dispatch {
public:
  static llvm::Expected<std::unique_ptr<Dispatch>>
  prepare(LoadedObject &object, const Launch &launch, HostServices &host,
          WrittenMemory &written, std::vector<AddressSpace::Range> buffers);

  std::array<U32, 3> idOf(U64 group) const {
    const std::array<U32, 3> &grid = launch.grid;
    return {U32(group % grid[0]), U32(group / grid[0] % grid[1]),
            U32(group / grid[0] / grid[1])};
  }
  /// Gives `wave`, which has its memory already, the registers with which wave
  /// number `index` of `group` starts.
  void start(Wave &wave, const std::array<U32, 3> &group, unsigned index) const;

  Dispatch(LoadedObject &object, const LoadedKernel &kernel,
           const Launch &launch, HostServices &host, WrittenMemory &written)
      : object(object), kernel(kernel), launch(launch), host(host),
        written(written), code(object.codeFor(kernel)) {}

  const LoadedObject &object;
  const LoadedKernel &kernel;
  const Launch &launch;
  HostServices &host;
  WrittenMemory &written;
  Code &code;
  U64 groupCount = 0;
  /// How many workgroups run at a time.
  unsigned residentGroups = 0;
  unsigned wavesPerGroup = 0;
  U64 sharedBytes = 0;
  /// For each lane.
  U64 scratchBytes = 0;
  /// The kernel has a size for scratch, but does not turn it on.
  bool lacksScratch = false;

private:
  llvm::Error measure();
  llvm::Error writeArguments(std::vector<AddressSpace::Range> &buffers);
  std::optional<U64> implicitValue(llvm::StringRef kind) const;
  void writePacket();
  void numberWorkItems();
  void setUserRegisters(Wave &wave) const;

  AddressSpace global;
  const BoundInstruction *entry = nullptr;
  unsigned blockSize = 0;
  std::vector<char> argumentStorage;
  std::span<char> arguments;
  /// HSA's `hsa_kernel_dispatch_packet_t`, and AMD's `amd_queue_t`.
  alignas(64) std::array<char, 64> packet = {};
  alignas(64) std::array<char, 256> queue = {};
  /// The first vector registers of each wave in turn.
  std::vector<Row> workItemIds;
  unsigned idRegisters = 0;
};

/// What registers, LDS and scratch hold at first. Zeros would hide a read of
/// something never written; as a float of any size, this is a NaN.
constexpr U32 uninitialized = 0x7ffb7ead;

} // namespace kiln::emulator
