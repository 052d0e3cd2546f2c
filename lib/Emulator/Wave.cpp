#include "Emulator/Wave.h"

#include "Support/Diagnostic.h"

namespace kiln::emulator {

/// Unlike a shift by the lane's number, a table vectorises on every host.
static constexpr auto laneBits = [] {
  std::array<U32, 32> bits = {};
  for (unsigned lane = 0; lane < bits.size(); ++lane)
    bits[lane] = 1U << lane;
  return bits;
}();

void expandMask(U64 mask, unsigned laneCount, Row &row) {
  for (size_t first = 0; first < laneCount; first += 32, mask >>= 32)
    for (size_t lane = 0; lane < 32; ++lane)
      row[first + lane] = U32(mask) & laneBits[lane] ? ~0U : 0;
}

U64 collectMask(const Row &row, unsigned laneCount) {
  U64 mask = 0;
  for (size_t first = 0; first < laneCount; first += 32) {
    U32 bits = 0;
    for (size_t lane = 0; lane < 32; ++lane)
      bits |= laneBits[lane] & (row[first + lane] ? ~0U : 0);
    mask |= U64(bits) << first;
  }
  return mask;
}

void Wave::writeLanes(unsigned index, const Row &values, U64 lanes) {
  Row &row = vectors[index];
  Row chosen;
  expandMask(lanes, laneCount, chosen);
  for (size_t lane = 0, count = laneCount; lane < count; ++lane)
    row[lane] = (values[lane] & chosen[lane]) | (row[lane] & ~chosen[lane]);
}

void Wave::fail(LaunchFinding::Kind kind, std::string message,
                std::optional<unsigned> lane) {
  if (state == Faulted)
    return;
  state = Faulted;
  faultKind = kind;
  fault = std::move(message);
  faultLane = lane;
}

bool Wave::lacksVectors(unsigned count) {
  fail(LaunchFinding::Descriptor,
       text("needs {0} vector registers, but the kernel's descriptor "
            "allocates {1}",
            count, vectors.size()));
  return false;
}

bool Wave::isWholeOrIdle() {
  if (exec() && exec() != allLanes())
    fail(LaunchFinding::NotEmulated,
         "this instruction needs all lanes to be active");
  return state != Faulted;
}

bool Wave::checkLoaded(const RegisterUse &use, U64 lanes) {
  if (!pending.mayConflict(use.registers))
    return true;
  std::optional<PendingLoads::Conflict> conflict =
      pending.findConflict(use, lanes, instruction->decoded.events);
  if (!conflict)
    return true;
  if (state != Faulted)
    faultCause = conflict->load;
  fail(LaunchFinding::MissingWait, std::move(conflict->message),
       conflict->lane);
  return false;
}

} // namespace kiln::emulator
