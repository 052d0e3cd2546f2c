// What `--profile` has counted, by kernel and by source line.
#pragma once

#include "Job/Finding.h"
#include "Target/Counts.h"

#include "llvm/Support/JSON.h"

namespace kiln {

struct LineCounts {
  /// "k.hip:12", or an instruction and its address.
  std::string describe() const;

  /// Code without a line is counted by instruction, and only that has an
  /// address.
  Finding::Place place;
  Counts counts;
};

struct KernelCounts {
  std::string name, target;
  uint64_t launches = 0;
  Counts counts;
  std::vector<LineCounts> lines;
};

struct Profile {
  Counts total() const;

  std::vector<KernelCounts> kernels;
};

/// A kernel's counts in two profiles, of which at least one has it.
struct ProfileChange {
  const KernelCounts &latest() const { return after ? *after : *before; }

  std::optional<KernelCounts> before, after;
};
/// Pairs the kernels by name, and by target where a name has several.
std::vector<ProfileChange> compareProfiles(const Profile &before,
                                           const Profile &after);

/// Into an object that is open.
void writeFields(llvm::json::OStream &json, const Profile &profile);
void writeFields(llvm::json::OStream &json, const ProfileChange &change);
llvm::Expected<Profile> readProfile(const llvm::json::Object &json);

} // namespace kiln
