// PTX text, and what ptxas says about it.
#pragma once

#include "Binary/Image.h"

namespace kiln {

std::vector<KernelSignature> ptxSignatures(llvm::StringRef ptx);

/// The `.version`, times ten.
std::optional<unsigned> ptxVersion(llvm::StringRef ptx);
/// 80 becomes "8.0".
std::string ptxVersionName(unsigned version);

/// Adds the spill bytes that a `ptxas -v` log gives for `kernels`.
void addSpillsFromLog(llvm::StringRef log,
                      llvm::MutableArrayRef<KernelReport> kernels);

/// The warnings and errors of a ptxas log. Lines refer to the PTX.
std::vector<Diagnostic> ptxasDiagnostics(llvm::StringRef log);

} // namespace kiln
