#include "Emulator/Checks/BarrierCheck.h"

#include "Support/Text.h"

namespace kiln::emulator {

void BarrierCheck::arrive(const Step &step) {
  size_t index =
      std::ranges::find(barriers, step.site, &Visits::site) - barriers.begin();
  if (index == barriers.size())
    barriers.push_back({step.site});
  U64 arrival = ++arrivals[step.wave.number()];
  barriers[index].waves |= step.wave.bit;
  barriers[index].lastArrival = arrival;
  if (std::exchange(round, arrival) != arrival)
    firstOfRound = index;
  else if (index != firstOfRound)
    meetings.insert(std::minmax(index, firstOfRound));
}

void BarrierCheck::judgeUnevenCounts(Findings &findings) const {
  auto [fewest, most] = std::ranges::minmax_element(arrivals);
  unsigned behind = fewest - arrivals.begin(), ahead = most - arrivals.begin();
  // Later barriers are out of step only because of the one that was missed.
  auto blamed = llvm::find_if(barriers, [&](const Visits &barrier) {
    return barrier.waves >> ahead & 1 && !(barrier.waves >> behind & 1);
  });
  bool isMissed = blamed != barriers.end();
  // Else they went round a loop a different number of times. What follows the
  // loop was reached later for the first time.
  if (!isMissed)
    blamed = llvm::find_if(barriers, [&](const Visits &barrier) {
      return barrier.lastArrival >= *fewest;
    });
  findings.add(
      LaunchFinding::Barrier, {blamed->site, group, ahead}, {}, [&](auto &) {
        if (isMissed)
          return text("only some waves reach this barrier: wave {0} ends "
                      "without it",
                      behind);
        return text("some waves reach this barrier more often than others: "
                    "wave {0} ends after {1}, and wave {2} after {3}",
                    behind, countOf(*fewest, "barrier"), ahead, *most);
      });
}

void BarrierCheck::judge(Findings &findings) const {
  findings.advance();
  if (!llvm::all_equal(arrivals))
    return judgeUnevenCounts(findings);
  // Some kernels keep half of their waves one barrier behind on purpose. Then
  // one of each two barriers that meet is for all waves.
  for (auto [first, second] : meetings) {
    const Visits &one = barriers[first], &other = barriers[second];
    if (!(one.waves & other.waves))
      findings.add(LaunchFinding::Barrier,
                   {one.site, group, unsigned(std::countr_zero(one.waves))},
                   other.site, [&](const std::string &name) {
                     return text(
                         "only some waves reach this barrier: wave {0} waits "
                         "at {1} instead",
                         std::countr_zero(other.waves), name);
                   });
  }
}

} // namespace kiln::emulator
