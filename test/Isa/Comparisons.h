#pragma once

#include "Emulator/Code.h"

#include <map>

namespace kiln::emulator {

/// Counts by subject, and one example of each.
struct Tally {
  void add(const std::string &subject, const std::string &example = "") {
    auto &[count, first] = entries[subject];
    if (count++ == 0)
      first = example;
  }
  std::map<std::string, std::pair<uint64_t, std::string>> entries;
};

/// Executes `instruction` on made-up waves, and compares the registers that it
/// changes, and that make a difference, with its uses.
void compareWithEmulator(const BoundInstruction &instruction,
                         const Config &config, Tally &tally);
/// Adds the uses that no instruction so far has shown to be real.
void addUnconfirmedUses(Tally &tally);

} // namespace kiln::emulator
