#pragma once

#include "JobRunner/Context.h"

namespace kiln {

/// The page of `explain --html`, with the source files that it can read.
llvm::Expected<Blob> renderExplanations(const Context &context,
                                        const Input &input,
                                        const Report &report);

} // namespace kiln
