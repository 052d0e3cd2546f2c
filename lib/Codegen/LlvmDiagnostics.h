// Turns what LLVM has to say into diagnostics that point into the user's file.
#pragma once

#include "Codegen/Compilation.h"

namespace kiln {

/// Has the compilation's context add its errors and warnings to the result.
void reportLlvmDiagnostics(Compilation &compilation);

/// Turns on the one remark that tells of a silently deleted function.
void watchForDroppedFunctions(llvm::LLVMContext &context);

/// Explain a fatal error or a signal, with the function that LLVM was at.
Diagnostic explainFatalError(llvm::StringRef reason, llvm::StringRef target);
Diagnostic explainCrash(llvm::StringRef signal, llvm::StringRef target);

/// For an error on `line` of assembly or PTX that kiln generated.
void blameGeneratedLine(Diagnostic &diagnostic, llvm::StringRef generated);

/// "'k'", demangled.
std::string quoteSymbol(llvm::StringRef name);

} // namespace kiln
