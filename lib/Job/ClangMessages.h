#pragma once

#include "Support/Diagnostic.h"

namespace kiln {

/// Keeps clang's include stacks, notes and excerpts with their message.
std::vector<Diagnostic> parseClangMessages(llvm::StringRef printed);

} // namespace kiln
