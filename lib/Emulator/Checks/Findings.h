#pragma once

#include "Emulator/Checks/Steps.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace kiln::emulator {

/// What the checks of one launch have found, once for each pair of places.
class Findings {
public:
  explicit Findings(const Dispatch &dispatch) : dispatch(dispatch) {}

  /// A new instruction is executed. Each counts once towards a finding.
  void advance() { ++now; }
  /// `other` may be empty. `describe` gets its name, and is called only the
  /// first time.
  void add(LaunchFinding::Kind kind, const Witness &witness, Site other,
           llvm::function_ref<std::string(const std::string &)> describe);
  void addTo(LaunchReport &report);

  /// A finding without its message.
  LaunchFinding make(LaunchFinding::Kind kind, const Witness &witness) const;
  /// "wave 1", with its workgroup unless that is `own`.
  std::string nameOf(const Witness &witness, U64 own) const;

  /// Loads that a compare-and-swap of the same place has followed. That tests
  /// their values, so they may race with `atomics`, or find bytes unwritten.
  std::set<Site> guesses, atomics;

private:
  CodePlace placeOf(Site site) const;

  using Key = std::tuple<LaunchFinding::Kind, Site, Site>;
  struct Entry {
    LaunchFinding finding;
    U64 countedAt = 0;
  };
  const Dispatch &dispatch;
  llvm::MapVector<Key, Entry, std::map<Key, unsigned>,
                  std::vector<std::pair<Key, Entry>>>
      entries;
  U64 now = 0;
};

} // namespace kiln::emulator
