// Finds the source lines of an emulated fault.
#pragma once

#include "Session/Session.h"
#include "Target/LaunchReport.h"

namespace kiln {

/// What kiln compiled a binary from, as it loaded it.
struct Recipe {
  Input input;
  Format format = Format::Unknown;
  Options options;
};

/// Fills in the lines of `fault`'s places in `binary`. Without line tables,
/// `recipe`, which may be null, is compiled again to learn them. Returns why
/// there are none, if the user can mend that.
std::string findLines(emulator::LaunchFinding &fault, const Blob &binary,
                      const Recipe *recipe, Session &session,
                      const std::atomic<bool> &cancelled);

} // namespace kiln
