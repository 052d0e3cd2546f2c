#pragma once

#include "Support/Diagnostic.h"

#include "llvm/Support/JSON.h"

namespace kiln {

/// Calls `visit` for each bracket or brace outside of strings, with its offset
/// and the depth of what it opens or closes. Fails on nesting so deep that
/// LLVM's parser, which recurses, could overflow the stack.
llvm::Error forEachJsonBracket(llvm::StringRef json,
                               llvm::function_ref<void(size_t, int)> visit);

/// For JSON that kiln did not make.
llvm::Expected<llvm::json::Value> parseJson(llvm::StringRef json);

} // namespace kiln
