#include "Emulator/Checks/Journal.h"

#include "Emulator/Checks/Findings.h"

#include "llvm/ADT/DenseSet.h"

namespace kiln::emulator {
namespace {

class Journal final : public Observer {
public:
  explicit Journal(const Dispatch &dispatch)
      : watched(dispatch.launch.watched), steps(dispatch), findings(dispatch) {}

  void start(unsigned unit, U64 group) override { steps.start(unit, group); }
  void before(Wave &wave) override {
    if (watched)
      steps.follow(wave);
  }
  void access(const SeenAccess &seen) override;
  void addTo(LaunchReport &report) override {
    report.journal = std::move(pieces);
    if (lastStore)
      report.watchedStore = findings.make(LaunchFinding::Mismatch, *lastStore);
  }

private:
  void keep(const AddressSpace::Range &range, U64 address, U64 size);

  U64 watched;
  Steps steps;
  Findings findings;
  llvm::DenseSet<U64> starts;
  std::vector<Overwritten> pieces;
  std::optional<Witness> lastStore;
};

} // namespace

void Journal::keep(const AddressSpace::Range &range, U64 address, U64 size) {
  constexpr U64 pieceBytes = 1024;
  for (U64 start = address - (address - range.start) % pieceBytes;
       start < address + size; start += pieceBytes)
    if (starts.insert(start).second)
      pieces.push_back(
          {start, std::string(
                      pointerTo(start),
                      std::min(pieceBytes, range.start + range.size - start))});
}

void Journal::access(const SeenAccess &seen) {
  if (seen.access.kind == Access::Load)
    return;
  for (const Transfer &transfer : seen.transfers) {
    if (transfer.memory != Memory::Global ||
        transfer.range.owner > AddressSpace::Allocator)
      continue;
    U64 base = addressOf(transfer.base);
    for (auto [offset, size] : transfer.runs())
      keep(transfer.range, base + offset, size);
    for (unsigned lane : LanesOf(watched ? transfer.lanes : 0))
      if (watched - (base + transfer.offsets[lane]) < transfer.size)
        lastStore = steps.of(seen.access.wave).witness(lane);
  }
}

std::unique_ptr<Observer> makeJournal(const Dispatch &dispatch) {
  return std::make_unique<Journal>(dispatch);
}

} // namespace kiln::emulator
