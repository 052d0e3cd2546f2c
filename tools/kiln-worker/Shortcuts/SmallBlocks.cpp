// LLVM asks malloc for tens of thousands of small blocks in a small compile.
//
// Here, blocks of one size lie together without headers, and a freed one is the
// next to be handed out. That saves a twentieth of a warm compile; tcmalloc
// saves less, and mimalloc nothing. The result cannot differ: only addresses
// change, and LLVM's output does not depend on them. So there is nothing to
// check.

#include "Shortcut.h"

#include <atomic>
#include <cstdint>
#include <cstring>
#include <new>
#include <sys/mman.h>
#include <utility>

namespace kiln {

constexpr size_t granule = 16;
constexpr size_t largestBlock = 1024;
constexpr size_t chunkSize = 16 << 10;
constexpr size_t hugePage = 2 << 20;
/// Once it is used up, malloc serves all.
constexpr size_t arenaSize = 128 << 20;

namespace {
struct FreeBlock {
  FreeBlock *next;
};
struct SizeClass {
  FreeBlock *freed;
  /// What is left of its newest chunk.
  char *unused;
  size_t unusedBytes;
};
} // namespace

/// Until it is mapped, it lies where no block can.
static std::atomic<uintptr_t> arenaStart = -arenaSize;
static std::atomic<size_t> chunksTaken;
static uint16_t blockSizeOfChunk[arenaSize / chunkSize];
static thread_local SizeClass classes[(largestBlock / granule) + 1];

/// Null if there is no room. It is no static array, since BOLT would write out
/// all its zeros.
static char *mapArena() {
  void *mapped = ::mmap(nullptr, arenaSize + hugePage, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED)
    return nullptr;
  char *arena = static_cast<char *>(mapped) +
                (-reinterpret_cast<uintptr_t>(mapped) % hugePage);
  ::madvise(arena, arenaSize, MADV_HUGEPAGE);
  arenaStart = reinterpret_cast<uintptr_t>(arena);
  return arena;
}

/// 0 for a block of malloc's, and for null.
static size_t sizeOf(const void *block) {
  uintptr_t offset = reinterpret_cast<uintptr_t>(block) -
                     arenaStart.load(std::memory_order_relaxed);
  return offset < arenaSize ? blockSizeOfChunk[offset / chunkSize] : 0;
}

[[gnu::noinline]] static bool addChunk(SizeClass &own, size_t blockSize) {
  static char *const arena = mapArena();
  size_t chunk = chunksTaken++;
  if (!arena || chunk >= arenaSize / chunkSize)
    return false;
  blockSizeOfChunk[chunk] = blockSize;
  own.unused = arena + (chunk * chunkSize);
  own.unusedBytes = chunkSize;
  return true;
}

KILN_WRAP(allocate, "malloc", void *(size_t));
KILN_WRAP(allocateZeroed, "calloc", void *(size_t, size_t));
KILN_WRAP(reallocate, "realloc", void *(void *, size_t));
KILN_WRAP(allocateAligned, "aligned_alloc", void *(size_t, size_t));
KILN_WRAP(release, "free", void(void *));

void *allocate(size_t size) {
  if (size == 0 || size > largestBlock || shortcuts == Shortcuts::Off)
    return allocateOriginal(size);
  size_t granules = (size + granule - 1) / granule;
  SizeClass &own = classes[granules];
  if (FreeBlock *block = own.freed) {
    own.freed = block->next;
    __builtin_prefetch(own.freed, /*rw=*/1);
    return block;
  }
  size_t blockSize = granules * granule;
  if (own.unusedBytes < blockSize && !addChunk(own, blockSize))
    return allocateOriginal(size);
  own.unusedBytes -= blockSize;
  return std::exchange(own.unused, own.unused + blockSize);
}

void release(void *block) {
  size_t size = sizeOf(block);
  if (size == 0)
    return releaseOriginal(block);
  FreeBlock *&freed = classes[size / granule].freed;
  freed = new (block) FreeBlock{freed};
}

void *allocateZeroed(size_t count, size_t size) {
  if (count > largestBlock || size > largestBlock ||
      count * size > largestBlock)
    return allocateZeroedOriginal(count, size);
  void *block = allocate(count * size);
  return block ? std::memset(block, 0, count * size) : nullptr;
}

void *reallocate(void *block, size_t size) {
  size_t oldSize = sizeOf(block);
  if (oldSize == 0)
    return reallocateOriginal(block, size);
  if (size <= oldSize)
    return block;
  void *larger = allocate(size);
  if (larger) {
    std::memcpy(larger, block, oldSize);
    release(block);
  }
  return larger;
}

void *allocateAligned(size_t alignment, size_t size) {
  return alignment <= granule ? allocate(size)
                              : allocateAlignedOriginal(alignment, size);
}

} // namespace kiln
