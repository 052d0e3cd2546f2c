// From a request's inputs to the units to build.
#pragma once

#include "Driver/Context.h"
#include "Driver/Unit.h"

namespace kiln {

/// Reads `input` and recognises its format. `map` is for files that are only
/// looked at; a copy keeps a cache key true to what was compiled.
llvm::Expected<SourceFile>
readInput(const Input &input, llvm::StringRef language = "", bool map = false);

/// The name of the module in a file that does not name it.
std::string moduleNameOf(llvm::StringRef path, const Target &target);

/// Adds what goes wrong to `result`.
std::vector<Unit> planUnits(const Context &context, Result &result);

} // namespace kiln
