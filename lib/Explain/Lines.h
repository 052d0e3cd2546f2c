#pragma once

#include "Check/FinishedCode.h"

namespace kiln {

/// The binary of each of `units`, which were made of `input`. A source's get
/// line tables, unless that changes their code.
llvm::Expected<std::vector<Artifact>>
binariesWithLines(const Context &context, const Input &input,
                  llvm::ArrayRef<CompiledUnit> units, Result &result);

} // namespace kiln
