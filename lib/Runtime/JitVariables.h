// KILN_JIT_*, and the LIBOMPTARGET_JIT_* that they are modelled on.
#pragma once

#include "Compile/Loading.h"

namespace kiln {

struct JitVariables {
  /// For an image from OpenMP, each that is not set falls back on its
  /// LIBOMPTARGET_JIT_* name.
  static llvm::Expected<JitVariables> read(const Environment &environment,
                                           bool forOpenMp);

  /// `opt-level` and `skip-opt`.
  Options options;
  LoadSettings settings;
};

} // namespace kiln
