// Runs one of the compiler's device jobs as it is, through the cache.
#pragma once

#include "Launcher/Tool.h"

namespace kiln {

struct ToolOutcome {
  bool succeeded = false;
  Printed printed;
  /// For `--log`: "came from the cache", and so on.
  std::string account;
  /// The cache's.
  std::vector<Diagnostic> warnings;
};

/// `clangVersion` is given for a `-cc1` job, which can then be found in the
/// cache by its IR too.
llvm::Expected<ToolOutcome>
runCachedTool(const Build &build, Words words,
              std::optional<unsigned> clangVersion = std::nullopt);

} // namespace kiln
