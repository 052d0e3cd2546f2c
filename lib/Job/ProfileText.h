// Profiles, for people.
#pragma once

#include "Job/Profile.h"

namespace kiln {

/// Each kernel's totals and its few worst lines.
std::string describeProfile(const Profile &profile);
/// The counts that differ, and the lines where they differ most.
std::string describeChanges(llvm::ArrayRef<ProfileChange> changes);

} // namespace kiln
