#pragma once

#include "JobRunner/Context.h"

namespace kiln {

/// Whether two runs of clang made the same code. They are bitcode for `target`,
/// or without one the host's assembly, whose functions may come in any order.
bool areSameProgram(const Context &context, const Target *target,
                    const Blob &left, const Blob &right);

} // namespace kiln
