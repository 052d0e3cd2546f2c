#pragma once

#include "Support/Diagnostic.h"

namespace kiln {

/// Gives `diagnostic` the line of its first anchor that occurs in `source`,
/// unless it has a line, then an excerpt of that line.
void locateInSource(Diagnostic &diagnostic, llvm::StringRef source);

} // namespace kiln
