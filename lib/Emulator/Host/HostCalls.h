// Serves a launch's calls to the host: printf (clr's devhcmessages.cpp and
// devhcprintf.cpp), and memory for malloc.
//
// A printf is a message that each lane sends in parts. Its text is printed
// whole when the last part comes, so no two are ever mixed. Text for the error
// stream is what a failed assertion sends before it traps. That is held back,
// so that it can be the fault's message, once and not for each lane.
#pragma once

#include "Emulator/Host/Heap.h"
#include "Emulator/Host/HostCallBuffer.h"
#include "Emulator/Wave.h"
#include "Target/Emulator.h"

#include <deque>

namespace kiln::emulator {

/// Thread-safe.
class HostCalls {
public:
  HostCalls(HostCallBuffer buffer, Heap &heap, const Launch &launch)
      : buffer(std::move(buffer)), heap(heap), print(launch.print),
        isRehearsal(launch.isRehearsal) {}

  AddressSpace::Range range() const { return buffer.range(); }

  /// Answers all calls that are ready, and faults `wave` if one is wrong.
  /// `hasRung` says that one of them is its own.
  void serve(Wave &wave, bool hasRung);
  /// What `wave`, which has trapped, said of an assertion.
  std::optional<std::string> assertionOf(const Wave &wave);
  /// Prints what is held of `waves`, which have ended without a trap.
  void release(std::span<const Wave> waves);
  /// Prints all that is held, except for the repetitions of `assertion`.
  void releaseAll(llvm::StringRef assertion);

private:
  struct Message {
    std::string bytes;
    /// Null while it is not known.
    const Wave *sender = nullptr;
  };

  llvm::Error serveLane(U32 service, HostCallBuffer::Slot &slot,
                        const Wave *sender);
  llvm::Error addPart(HostCallBuffer::Slot &slot, const Wave *sender);
  /// Returns printf's result.
  int64_t finish(const Message &message);
  void printHeld(llvm::function_ref<bool(const Message &)> isChosen);

  HostCallBuffer buffer;
  Heap &heap;
  const Print &print;
  bool isRehearsal;

  std::mutex mutex;
  /// Packets that were served before their waves rang.
  int64_t servedEarly = 0;
  U64 nextId = 1;
  std::map<U64, Message> unfinished;
  size_t unfinishedBytes = 0;
  std::string output;
  std::deque<Message> held;
  size_t heldBytes = 0;
  std::atomic<bool> holdsAny = false;
};

} // namespace kiln::emulator
