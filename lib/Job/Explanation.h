// Why a kernel takes its registers, and what would help.
#pragma once

#include "Job/RegisterTrace.h"
#include "Target/Counts.h"
#include "Target/RegisterCap.h"

#include <map>

namespace kiln {

struct Explanation {
  /// A source line, or where there is none, a kind of instruction.
  struct Site {
    /// "k.hip:12", "v_mfma_f32_32x32x8_f16" or "its inputs".
    std::string describe() const;

    std::string file;
    uint32_t line = 0;
    /// The first such one; empty for what the function was given.
    std::string instruction;
    std::optional<uint64_t> address;
  };
  struct Holder {
    Site site;
    unsigned registers = 0;
  };
  struct Spills {
    /// Of the values' makers.
    Site site;
    bool areOfSgprs = false;
    unsigned loopDepth = 0;
    unsigned stores = 0, loads = 0;
  };
  struct Trial {
    std::string change;
    std::optional<uint64_t> registers, spillBytes;
    std::optional<Occupancy> occupancy;
  };

  RegisterCap cap;
  /// Unset if the code could not be followed.
  std::optional<Holder> peak;
  std::string peakFunction;
  std::vector<Holder> holders;
  std::vector<Spills> spills;
  std::vector<Trial> trials;
  /// Empty if there are trials.
  std::string whyNoTrials;
  /// For the page.
  RegisterTrace trace;
  /// From a profile, by address.
  std::map<uint64_t, Counts> counts;
};

} // namespace kiln
