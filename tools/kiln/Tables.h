// The report, for people.
#pragma once

#include "Job/Report.h"

namespace kiln {

/// Registers, spills, shared memory, stack and occupancy.
std::vector<std::string> figureCells(const KernelReport &kernel);

/// A row for each target.
void printSummary(llvm::raw_ostream &stream, const Report &report);
/// `sort` is a value of `--sort`, or empty for the report's order.
void printKernelTable(llvm::raw_ostream &stream, const Report &report,
                      llvm::StringRef sort, size_t mostRows = SIZE_MAX);
void printTimings(llvm::raw_ostream &stream, const Report &report);
void printLogs(llvm::raw_ostream &stream, const Report &report);

} // namespace kiln
