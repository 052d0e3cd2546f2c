#pragma once

#include "Job/Report.h"

namespace kiln {

/// Whether `text` starts as JSON does.
bool looksLikeReport(llvm::StringRef text);

/// Reads what `--json` printed, as far as comparing needs it: the name, target
/// and format of each module, and its kernels.
llvm::Expected<Report> readSavedReport(llvm::StringRef text);

} // namespace kiln
