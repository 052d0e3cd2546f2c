#include "Emulator/Host/HostCallBuffer.h"

#include "Emulator/Config.h"

#include <atomic>

namespace kiln::emulator {

struct HostCallBuffer::Control {
  U64 headers, payloads, doorbell;
  /// A packet's index, under a tag that grows with each use. 0 ends a stack.
  std::atomic<U64> freeStack, readyStack;
  U64 indexMask;
  /// HSA's `amd_signal_t`. Without a mailbox, ringing raises no interrupt.
  struct alignas(64) {
    U64 kind, value, mailbox, event;
  } signal;
  U64 mailbox;
};

struct HostCallBuffer::Header {
  U64 next, lanes;
  U32 service;
  /// Bit 0 is set while the wave waits.
  std::atomic<U32> control;
};

HostCallBuffer::Control &HostCallBuffer::control() const {
  return *reinterpret_cast<Control *>(pages.data());
}

HostCallBuffer::Header *HostCallBuffer::headers() const {
  return reinterpret_cast<Header *>(&control() + 1);
}

HostCallBuffer::Slot *HostCallBuffer::slots() const {
  return reinterpret_cast<Slot *>(headers() + packetCount);
}

AddressSpace::Range HostCallBuffer::range() const {
  U64 size = sizeof(Control) +
             packetCount * (sizeof(Header) + maxLanes * sizeof(Slot));
  return {addressOf(pages.data()), size, true, "buffer for calls to the host",
          AddressSpace::Host};
}

std::array<U64, 5> HostCallBuffer::fixedWords() const {
  const Control &now = control();
  return {now.headers, now.payloads, now.doorbell, now.indexMask,
          now.signal.mailbox};
}

llvm::Expected<HostCallBuffer> HostCallBuffer::create(U64 waves) {
  HostCallBuffer buffer;
  // Packet 0 stays out of use, since it could pass for the end of a stack.
  buffer.packetCount = std::bit_ceil(waves + 1);
  KILN_ASSIGN(buffer.pages,
              Pages::allocate(buffer.range().size, "calls to the host"));
  Control &control = buffer.control();
  control.headers = addressOf(buffer.headers());
  control.payloads = addressOf(buffer.slots());
  control.doorbell = addressOf(&control.signal);
  control.signal.mailbox = addressOf(&control.mailbox);
  control.indexMask = control.freeStack = buffer.packetCount - 1;
  for (U64 index = 1; index < buffer.packetCount; ++index)
    buffer.headers()[index].next = index - 1;
  buffer.original = buffer.fixedWords();
  return buffer;
}

std::optional<llvm::SmallVector<HostCallBuffer::Packet>>
HostCallBuffer::takeReady() {
  if (fixedWords() != original)
    return std::nullopt;
  llvm::SmallVector<Packet> ready;
  for (U64 next = control().readyStack.exchange(0); next;) {
    U64 index = next & (packetCount - 1);
    const Header &header = headers()[index];
    if (ready.size() == packetCount || header.control != 1)
      return std::nullopt;
    ready.push_back(
        {header.service, header.lanes, slots() + index * maxLanes, index});
    next = header.next;
  }
  std::ranges::reverse(ready);
  return ready;
}

void HostCallBuffer::answer(const Packet &packet) {
  headers()[packet.index].control = 0;
}

} // namespace kiln::emulator
