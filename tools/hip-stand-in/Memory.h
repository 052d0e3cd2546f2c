// What the stand-in knows about the device's memory.
#pragma once

#include "StandIn.h"

namespace kiln::hip {

/// hipMemoryType, as HIP 6 numbers it.
enum class MemoryKind : int { Unregistered, Host, Device, Managed };

/// The bytes that are taken from a pool.
struct Usage {
  void add(uint64_t bytes);

  std::atomic<uint64_t> current = 0;
  std::atomic<uint64_t> highest = 0;
};

struct Block {
  Span span;
  MemoryKind kind = MemoryKind::Device;
  unsigned flags = 0;
  /// The program's own memory, from hipHostRegister.
  bool isRegistered = false;
  std::shared_ptr<Usage> pool;
  uint32_t id = 0;
};

/// hipPitchedPtr.
struct PitchedPointer {
  void *pointer;
  size_t pitch, width, height;
};

/// hipExtent. The width counts bytes.
struct Extent3D {
  size_t width, height, depth;

  bool isEmpty() const { return !width || !height || !depth; }
};

/// hipMemPoolProps.
struct PoolProperties {
  static constexpr int pinned = 1, onDevice = 1;
  bool isValid() const {
    return type == pinned && locationType == onDevice && ordinal == 0;
  }

  int type = pinned, handleTypes = 0, locationType = onDevice, ordinal = 0;
  std::array<uint64_t, 9> reserved = {};
};

/// Fills in the start of `block`, and sets `pointer` to it.
Code allocateBlock(const char *call, void **pointer, Block block);
Code releaseBlock(const char *call, void *pointer, bool isRegistered);
/// The allocation or variable that holds `pointer`.
std::optional<Block> blockAt(const void *pointer);
/// An error unless all of `span` is in the device's memory, or will be when a
/// graph has allocated it.
llvm::Error checkOnDevice(Span span);

/// The addresses of a graph's allocation, whether or not it is live.
std::optional<Span> graphMemoryAt(Address address);
/// False unless a live allocation of a graph starts there.
bool releaseGraphMemory(Address start);
void releaseAllGraphMemory();

} // namespace kiln::hip
