#pragma once

#include "Emulator/AddressSpace.h"
#include "Emulator/Barrier.h"
#include "Emulator/Checks/PendingLoads.h"
#include "Emulator/Numbers.h"
#include "Target/LaunchReport.h"

#include <cstring>
#include <memory>
#include <span>

namespace kiln::emulator {

/// One vector register.
struct alignas(64) Row : std::array<U32, maxLanes> {
  void broadcast(U32 value, unsigned laneCount) {
    std::fill_n(begin(), 32, value);
    if (laneCount > 32)
      std::fill_n(begin() + 32, 32, value);
  }
};

/// Fields of the MODE register.
namespace mode {
constexpr unsigned round32 = 0;
constexpr unsigned round16And64 = 2;
constexpr unsigned denormals32 = 4;
constexpr unsigned denormals16And64 = 6;
constexpr U32 keepInputDenormals = 1;
constexpr U32 keepOutputDenormals = 2;
constexpr U32 dx10Clamp = 1 << 8;
constexpr U32 ieee = 1 << 9;
constexpr U32 halfOverflow = 1 << 23;
constexpr U32 indexRegisters = 1 << 27;
constexpr U32 skipVectors = 1 << 28;
} // namespace mode

class HostServices;
class Observer;
using Observers = std::vector<std::unique_ptr<Observer>>;

struct Wave {
  enum State : uint8_t {
    Running,
    Jumping,
    Sleeping,
    AtBarrier,
    AtGridBarrier,
    Ended,
    Faulted
  };

  U64 allLanes() const { return lowBits(laneCount); }
  U64 exec() const { return pair(sgpr::exec) & allLanes(); }
  /// Within its workgroup.
  unsigned number() const { return std::countr_zero(bit); }
  bool scc() const { return scalars[sgpr::scc]; }
  void setScc(bool value) { scalars[sgpr::scc] = value; }
  U64 pair(unsigned index) const {
    return scalars[index] | U64(scalars[index + 1]) << 32;
  }

  /// A constant, or one or two scalar registers.
  U64 read(const Operand &operand) const {
    if (operand.kind != Operand::Scalar)
      return operand.value;
    return operand.count == 1 ? scalars[operand.index] : pair(operand.index);
  }
  U32 readLane(const Operand &operand, unsigned lane) const {
    return operand.kind == Operand::Vector ? vectors[operand.index][lane]
                                           : U32(read(operand));
  }
  /// Up to 32 bits of a lane's registers, counted from those of `index`.
  U32 bitsAt(unsigned index, unsigned lane, unsigned position,
             unsigned width) const {
    const Row *rows = &vectors[index + position / 32];
    U64 next = position % 32 + width > 32 ? rows[1][lane] : 0;
    return (next << 32 | rows[0][lane]) >> position % 32 & lowBits(width);
  }
  void setBits(unsigned index, unsigned lane, unsigned position, unsigned width,
               U32 value) {
    Row *rows = &vectors[index + position / 32];
    U64 mask = lowBits(width) << position % 32;
    for (U64 bits = U64(value) << position % 32; mask;
         mask >>= 32, bits >>= 32) {
      U32 &word = (*rows++)[lane];
      word = (word & ~mask) | (bits & mask);
    }
  }
  /// To one or two scalar registers.
  void write(const Operand &operand, U64 value) {
    scalars[operand.index] = value;
    if (operand.count > 1)
      scalars[operand.index + 1] = value >> 32;
  }
  void writeRow(unsigned index, const Row &values, U64 lanes) {
    if (lanes != allLanes())
      return writeLanes(index, values, lanes);
    std::memcpy(vectors[index].data(), values.data(), sizeof(Row) / 2);
    if (laneCount > 32)
      std::memcpy(&vectors[index][32], &values[32], sizeof(Row) / 2);
  }
  void writeLanes(unsigned index, const Row &values, U64 lanes);

  /// `address` is as in the code object.
  void jump(U64 address) {
    jumpTarget = address;
    state = Jumping;
  }
  /// Stops the wave at its instruction. The first fault counts.
  void fail(LaunchFinding::Kind kind, std::string message,
            std::optional<unsigned> lane = std::nullopt);
  /// Faults, and returns false, if it has fewer than `count` vector registers.
  bool hasVectors(unsigned count) {
    return count <= vectors.size() || lacksVectors(count);
  }
  bool lacksVectors(unsigned count);
  /// Faults, and returns false, if only some lanes are active.
  bool isWholeOrIdle();
  /// Faults, and returns false, if a load may still write what `use` names.
  bool checkLoaded(const RegisterUse &use, U64 lanes);
  bool checkLoaded(const RegisterUse &use) {
    return checkLoaded(use, instruction->ignoresExec ? allLanes() : exec());
  }

  State state = Running;
  unsigned laneCount = maxLanes;
  U32 mode = 0;
  const BoundInstruction *instruction = nullptr;
  U64 jumpTarget = 0;
  /// Null unless there are any.
  const Observers *observers = nullptr;
  std::array<U32, sgpr::count> scalars = {};
  std::span<Row> vectors;
  PendingLoads pending;

  Barrier *barrier = nullptr;
  /// Its own among the workgroup's waves.
  U32 bit = 1;
  /// The compute unit that holds its workgroup.
  U32 unit = 0;
  /// Answers what the kernel asks of the host.
  HostServices *host = nullptr;
  /// At a grid's barrier, it waits for this count to leave that value.
  const std::atomic<U32> *gridBarrier = nullptr;
  U32 gridBarriersPassed = 0;

  /// What is added to the code object's addresses.
  U64 loadAddress = 0;
  const AddressSpace *global = nullptr;
  /// Where the last access went; the next one usually does too.
  AddressSpace::Range recentRange;
  std::span<char> shared;
  /// The lanes' dwords are interleaved, as on the hardware.
  std::span<char> scratch;

  /// Whether it has written memory or read a clock, and whether it has read
  /// global memory, since the scheduler last asked.
  bool hadEffect = false;
  bool readGlobal = false;

  LaunchFinding::Kind faultKind = LaunchFinding::Trap;
  std::string fault;
  std::optional<unsigned> faultLane;
  /// The other instruction that the fault names, if any.
  const BoundInstruction *faultCause = nullptr;
};

/// The numbers of a mask's set bits, for a range-based loop.
class LanesOf {
public:
  explicit LanesOf(U64 mask) : mask(mask) {}
  LanesOf begin() const { return *this; }
  static LanesOf end() { return LanesOf(0); }
  unsigned operator*() const { return std::countr_zero(mask); }
  void operator++() { mask &= mask - 1; }
  bool operator==(const LanesOf &) const = default;

private:
  U64 mask;
};

/// All ones in the lanes of `mask`, and zero in the others.
void expandMask(U64 mask, unsigned laneCount, Row &row);
/// The lanes that are not zero.
U64 collectMask(const Row &row, unsigned laneCount);

} // namespace kiln::emulator
