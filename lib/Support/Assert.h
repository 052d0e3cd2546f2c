#pragma once

#include "llvm/Support/ErrorHandling.h"

/// States an invariant, which builds with tests check. `assert` cannot serve:
/// NDEBUG has to stay as LLVM was built, since its headers' classes follow it.
#define KILN_ASSERT(condition)                                                 \
  (!KILN_CHECKS_INVARIANTS || (condition)                                      \
       ? void()                                                                \
       : llvm::llvm_unreachable_internal("kiln assumes " #condition,           \
                                         __FILE_NAME__, __LINE__))
