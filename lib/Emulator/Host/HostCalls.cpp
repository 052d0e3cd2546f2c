#include "Emulator/Host/HostCalls.h"

#include "Emulator/Host/Format.h"
#include "Support/Text.h"

#include "llvm/Support/Endian.h"

using llvm::StringRef;

namespace kiln::emulator {

/// Limits on what a kernel can make the host remember.
constexpr size_t mostUnfinishedBytes = 256 << 20, mostHeldBytes = 16 << 20;

int64_t HostCalls::finish(const Message &message) {
  constexpr U64 isForErrors = 1;
  StringRef bytes = message.bytes;
  U64 control =
      bytes.empty() ? ~U64(0) : llvm::support::endian::read64le(bytes.data());
  if (control > isForErrors)
    return -1;
  PrintfArguments arguments(bytes.drop_front(sizeof control));
  StringRef format = arguments.takeString().value_or("");
  std::string text = formatText(format, arguments);
  if (control != isForErrors) {
    output += text;
  } else if (held.empty() || heldBytes < mostHeldBytes) {
    held.push_back({text, message.sender});
    heldBytes += sizeof(Message) + text.size();
    holdsAny = true;
  } else {
    print(Stream::Errors, text);
  }
  return text.size();
}

/// The slot's first word describes the part, and up to seven words follow.
llvm::Error HostCalls::addPart(HostCallBuffer::Slot &slot, const Wave *sender) {
  constexpr U64 isFirst = 1;
  constexpr U64 isLast = 2;
  U64 descriptor = slot[0];
  if (descriptor & isFirst) {
    unfinished[nextId];
    unfinishedBytes += sizeof(Message);
    descriptor = nextId++ << 8 | (descriptor & 0xff & ~isFirst);
    slot[0] = descriptor;
  }
  auto found = unfinished.find(descriptor >> 8);
  if (found == unfinished.end())
    return fail("printf adds to a message that was never begun");
  Message &message = found->second;
  size_t size = (descriptor >> 5 & 7) * sizeof(U64);
  message.bytes.append(reinterpret_cast<const char *>(&slot[1]), size);
  if (sender)
    message.sender = sender;
  unfinishedBytes += size;
  if (unfinishedBytes > mostUnfinishedBytes)
    return fail("printf's unfinished messages take more than {0}",
                humanSize(mostUnfinishedBytes));
  if (descriptor & isLast) {
    slot[0] = finish(message);
    unfinishedBytes -= sizeof(Message) + message.bytes.size();
    unfinished.erase(found);
  }
  return llvm::Error::success();
}

llvm::Error HostCalls::serveLane(U32 service, HostCallBuffer::Slot &slot,
                                 const Wave *sender) {
  constexpr U32 printing = 2;
  constexpr U32 memory = 3;
  if (service == printing)
    return addPart(slot, sender);
  if (service != memory)
    return fail("calls the host's service {0}, but only printf (2) and malloc "
                "(3) are emulated",
                service);
  if (isRehearsal)
    return fail("malloc or free calls the host, which cannot be undone");
  U64 address = slot[0];
  if (address == 0)
    slot[0] = heap.allocate(slot[1]);
  else if (!heap.free(address))
    return fail("frees {0:x}, which is not a live block from malloc", address);
  return llvm::Error::success();
}

void HostCalls::serve(Wave &wave, bool hasRung) {
  std::scoped_lock lock(mutex);
  auto ready = buffer.takeReady();
  if (!ready)
    return wave.fail(LaunchFinding::Trap,
                     "the kernel has overwritten the buffer through which "
                     "printf, assert and malloc call the host");
  // A packet does not name its wave, and others may have pushed theirs too.
  bool isOwn = hasRung && servedEarly == 0 && ready->size() == 1;
  servedEarly += int64_t(ready->size()) - hasRung;
  for (const HostCallBuffer::Packet &packet : *ready) {
    for (unsigned lane : LanesOf(packet.lanes))
      if (llvm::Error error = serveLane(packet.service, packet.slots[lane],
                                        isOwn ? &wave : nullptr))
        wave.fail(LaunchFinding::Trap, llvm::toString(std::move(error)), lane);
    buffer.answer(packet);
    wave.hadEffect = true;
  }
  if (!output.empty())
    print(Stream::Output, std::exchange(output, {}));
}

std::optional<std::string> HostCalls::assertionOf(const Wave &wave) {
  std::scoped_lock lock(mutex);
  for (const Wave *sender : {&wave, static_cast<const Wave *>(nullptr)})
    for (const Message &message : held)
      if (message.sender == sender &&
          StringRef(message.bytes).contains_insensitive("assert"))
        return StringRef(message.bytes).rtrim().str();
  return std::nullopt;
}

void HostCalls::printHeld(llvm::function_ref<bool(const Message &)> isChosen) {
  std::erase_if(held, [&](const Message &message) {
    if (!isChosen(message))
      return false;
    print(Stream::Errors, message.bytes);
    heldBytes -= sizeof(Message) + message.bytes.size();
    return true;
  });
  holdsAny = !held.empty();
}

void HostCalls::release(std::span<const Wave> waves) {
  if (!holdsAny)
    return;
  std::scoped_lock lock(mutex);
  printHeld([&](const Message &message) {
    return llvm::is_contained(llvm::make_pointer_range(waves), message.sender);
  });
}

void HostCalls::releaseAll(StringRef assertion) {
  std::scoped_lock lock(mutex);
  printHeld([&](const Message &message) {
    return assertion.empty() || StringRef(message.bytes).rtrim() != assertion;
  });
}

} // namespace kiln::emulator
