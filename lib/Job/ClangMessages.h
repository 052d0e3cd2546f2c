#pragma once

#include "Support/Diagnostic.h"

namespace kiln {

/// Keeps clang's include stacks, notes and excerpts with their message.
std::vector<Diagnostic> parseClangMessages(llvm::StringRef printed);

/// Whether a clang that failed says that it ran out of memory.
bool isOutOfMemory(llvm::StringRef printed);
/// The error to give in place of its stack dump.
Diagnostic outOfMemory(llvm::StringRef clang, uint64_t limit);

} // namespace kiln
