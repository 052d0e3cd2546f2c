// The report, for people.
#pragma once

#include "Job/Report.h"

namespace kiln {

/// `sort` is a value of `--sort`, or empty for the report's order.
void printKernelTable(llvm::raw_ostream &stream, const Report &report,
                      llvm::StringRef sort);
void printTimings(llvm::raw_ostream &stream, const Report &report);
void printLogs(llvm::raw_ostream &stream, const Report &report);

} // namespace kiln
