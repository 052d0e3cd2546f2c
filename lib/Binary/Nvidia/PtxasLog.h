#pragma once

#include "Job/Report.h"

namespace kiln {

/// Adds the spill bytes that a `ptxas -v` log gives for `kernels`.
void addSpillsFromLog(llvm::StringRef log,
                      llvm::MutableArrayRef<KernelReport> kernels);

/// The warnings and errors of a ptxas log; a notice of lost performance is a
/// warning. Lines refer to the PTX.
std::vector<Diagnostic> ptxasDiagnostics(llvm::StringRef log);

} // namespace kiln
