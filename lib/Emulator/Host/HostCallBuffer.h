// The buffer through which a wave calls the host, as ROCm's runtime lays it out
// (clr's devhostcall.hpp). A wave pops a packet off the free stack, fills it,
// pushes it on the ready stack, rings a doorbell, and waits for the packet's
// ready bit to fall. The doorbell ends in an interrupt, which the emulator
// serves at once, on the wave's own thread.
//
// The kernel can write to all of it, so the host follows none of its pointers.
#pragma once

#include "Emulator/AddressSpace.h"
#include "Emulator/Numbers.h"
#include "Emulator/Pages.h"

namespace kiln::emulator {

/// Not thread-safe on the host's side.
class HostCallBuffer {
public:
  /// One lane's arguments. The first two are its answer too.
  using Slot = std::array<U64, 8>;
  struct Packet {
    U32 service;
    U64 lanes;
    Slot *slots;
    U64 index;
  };

  /// The library does not wait for a free packet, so each wave needs one.
  static llvm::Expected<HostCallBuffer> create(U64 waves);

  /// What `hidden_hostcall_buffer` points to.
  AddressSpace::Range range() const;
  /// Empties the ready stack, the oldest first. Unset if the buffer is damaged.
  std::optional<llvm::SmallVector<Packet>> takeReady();
  /// Lets the packet's wave go on.
  void answer(const Packet &packet);

private:
  struct Control;
  struct Header;
  Control &control() const;
  Header *headers() const;
  Slot *slots() const;
  /// What the kernel only reads.
  std::array<U64, 5> fixedWords() const;

  Pages pages;
  U64 packetCount = 0;
  std::array<U64, 5> original = {};
};

} // namespace kiln::emulator
