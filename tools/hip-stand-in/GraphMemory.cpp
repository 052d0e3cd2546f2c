// Memory that a graph allocates. Its address is fixed when the node is made,
// since other nodes hold it. Kernels can reach it only from the moment when the
// node runs until it is freed.

#include "Graph.h"

#include "Support/Text.h"

#include <sys/mman.h>

namespace kiln::hip {
namespace {

struct GraphHeap {
  std::map<Address, uint64_t> reservedSizes;
  /// An allocation may outlive its graph.
  std::map<Address, std::shared_ptr<Reservation>> live;
  Usage usage;
};

/// hipGraphMemAttributeType.
enum Attribute : int { UsedNow, UsedAtMost, ReservedNow, ReservedAtMost };

} // namespace

struct Reservation {
  explicit Reservation(Span span) : span(span) {
    auto lock = lockGraphs();
    state<GraphHeap>().reservedSizes[span.start] = span.size;
  }
  Reservation(const Reservation &) = delete;
  Reservation &operator=(const Reservation &) = delete;
  ~Reservation() {
    auto lock = lockGraphs();
    state<GraphHeap>().reservedSizes.erase(span.start);
    ::munmap(pointerTo(span.start), span.size + EmulatedGpu::gapBytes);
  }

  Span span;
};

std::optional<Span> graphMemoryAt(Address address) {
  auto lock = lockGraphs();
  const auto &sizes = state<GraphHeap>().reservedSizes;
  auto next = sizes.upper_bound(address);
  if (next == sizes.begin())
    return std::nullopt;
  auto [start, size] = *std::prev(next);
  return address - start < size ? std::optional(Span{start, size})
                                : std::nullopt;
}

Checked allocationOf(const char *call, AllocationParameters *parameters) {
  if (!parameters)
    return finish(InvalidValue);
  parameters->pointer = nullptr;
  size_t size = parameters->size;
  if (size == 0 || !parameters->pool.isValid())
    return refuse(call, InvalidValue,
                  "a node allocates at least one byte, of the type "
                  "hipMemAllocationTypePinned, on the device 0");
  void *start =
      ::mmap(nullptr, llvm::SaturatingAdd(size, EmulatedGpu::gapBytes),
             PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    return refuse(call, OutOfMemory, "cannot allocate {0}: {1}",
                  humanSize(size), lastError());
  parameters->pointer = start;
  return Allocation{std::make_shared<Reservation>(Span{addressOf(start), size}),
                    *parameters};
}

Checked releaseOf(const char *call, void *pointer) {
  std::optional<Span> span = graphMemoryAt(addressOf(pointer));
  if (!span || span->start != addressOf(pointer))
    return refuse(call, InvalidValue,
                  "a graph frees only what a graph allocates, and {0} is not "
                  "the start of such memory",
                  pointer);
  return Release{pointer};
}

Code perform(const char *call, const Allocation &allocation) {
  Span span = allocation.memory->span;
  if (Code code = finish(call, InvalidValue, gpu().share(span)))
    return code;
  auto lock = lockGraphs();
  auto &heap = state<GraphHeap>();
  heap.live[span.start] = allocation.memory;
  heap.usage.add(span.size);
  return Success;
}

Code perform(const char *call, const Release &release) {
  return releaseBlock(call, release.pointer, /*isRegistered=*/false);
}

bool releaseGraphMemory(Address start) {
  auto lock = lockGraphs();
  auto &heap = state<GraphHeap>();
  auto entry = heap.live.extract(start);
  if (!entry)
    return false;
  uint64_t size = entry.mapped()->span.size;
  llvm::consumeError(gpu().withdraw(start));
  ::madvise(pointerTo(start), size, MADV_DONTNEED);
  heap.usage.current -= size;
  return true;
}

void releaseAllGraphMemory() {
  auto lock = lockGraphs();
  for (auto &live = state<GraphHeap>().live; !live.empty();)
    releaseGraphMemory(live.begin()->first);
}

HIP_CALL Code hipDeviceGetGraphMemAttribute(int ordinal, int attribute,
                                            uint64_t *value) {
  const Usage &usage = state<GraphHeap>().usage;
  if (ordinal != 0)
    return finish(InvalidDevice);
  if (attribute == UsedNow || attribute == ReservedNow)
    return answer(value, usage.current);
  if (attribute == UsedAtMost || attribute == ReservedAtMost)
    return answer(value, usage.highest);
  return finish(InvalidValue);
}

/// All that can be set is the highest use, back to 0.
HIP_CALL Code hipDeviceSetGraphMemAttribute(int ordinal, int attribute,
                                            const uint64_t *value) {
  if (ordinal != 0)
    return finish(InvalidDevice);
  if (!value || *value ||
      (attribute != UsedAtMost && attribute != ReservedAtMost))
    return finish(InvalidValue);
  state<GraphHeap>().usage.highest = 0;
  return finish(Success);
}

/// Freed memory goes back to the system at once.
HIP_CALL Code hipDeviceGraphMemTrim(int ordinal) {
  return finish(ordinal == 0 ? Success : InvalidDevice);
}

} // namespace kiln::hip
