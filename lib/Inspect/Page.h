#pragma once

#include "Job/Report.h"

namespace kiln {

/// The report as one HTML page that needs nothing else. `files` are its title.
std::string renderPage(const Report &report, llvm::ArrayRef<std::string> files);

} // namespace kiln
