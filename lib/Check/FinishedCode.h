// The finished code of any input, whether it is a binary or has to be compiled.
#pragma once

#include "Compile/Checking.h"
#include "Compile/UnitBuilder.h"
#include "Inspect/Listing.h"

namespace kiln {

/// Whether `input`, which has its bytes, is for `compile` rather than `info`.
bool needsCompiling(const Context &context, const Input &input);

/// `input`, with its bytes if it can be read only once.
llvm::Expected<Input> keptIfPipe(const Input &input);

struct CompiledUnit {
  Unit unit;
  BuiltUnit built;
};

/// Builds a binary of each unit of `input`, and writes no file. Their reports
/// have only the kernels that `filter` matches.
llvm::Expected<std::vector<CompiledUnit>>
compileInput(const Context &context, const Input &input, const Goal &goal,
             const KernelFilter &filter, Result &result);

} // namespace kiln
