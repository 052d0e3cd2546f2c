// The `toolchain` action: what, beside its inputs and options, decides the
// bytes of a compile. Two machines that agree on it make the same ones.
#pragma once

#include "JobRunner/Context.h"

namespace kiln {

/// Takes a compile's inputs and options. The artifact "toolchain" is JSON:
/// {"languages": [...], "tools": {NAME: {"id": ..., "shown": ...}}}. For each
/// input, `languages` has the value of `-x` if it goes through clang, else
/// null. A tool that is missing has an empty `id`.
llvm::Error fingerprint(const Context &context, Result &result);

} // namespace kiln
