#include "Emulator/Checks/Observer.h"

namespace kiln::emulator {
namespace {

class InstructionCounter final : public Observer {
public:
  void before(Wave &wave) override {
    ++counts.instructions;
    counts.activeLanes += std::popcount(wave.exec());
  }
  void addTo(LaunchReport &report) const override {
    report.counts.instructions += counts.instructions;
    report.counts.activeLanes += counts.activeLanes;
  }

private:
  Counts counts;
};

} // namespace

Observers observersFor(const Launch &launch) {
  Observers observers;
  if (launch.counts)
    observers.push_back(std::make_unique<InstructionCounter>());
  return observers;
}

} // namespace kiln::emulator
