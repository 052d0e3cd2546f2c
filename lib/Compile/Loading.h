// Dump and replace for code that is compiled as a device loads it.
#pragma once

#include "Compile/UnitBuilder.h"

namespace kiln {

/// The target to build `code` for, so that it runs on `device`.
Target targetForDevice(const Artifact &code, const Target &device);

/// Also returns the stage `ir`, for the types of the kernels' arguments.
BuiltUnit buildForLoading(const Context &context, const Unit &unit,
                          const Goal &goal, const Replacements &replacements);

} // namespace kiln
