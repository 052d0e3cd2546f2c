// Dump and replace for code that is compiled as a device loads it.
#pragma once

#include "Compile/UnitBuilder.h"

namespace kiln {

struct LoadSettings {
  /// A replacement has to fit this, not the target of the image it replaces.
  Target device;
  /// The paths of the KILN_JIT_* variables, which may hold {target} and
  /// {module}.
  std::string replacementModule, replacementObject, preOptIr, postOptIr;
  /// For IR that takes the place of a finished image.
  Options irOptions;
  /// Other requests load more modules, so a replacement that shares no kernel
  /// with this one is not an error.
  bool oneOfSeveralModules = false;

  bool namesFiles() const {
    return !replacementModule.empty() || !replacementObject.empty() ||
           !preOptIr.empty() || !postOptIr.empty();
  }
};

/// The target to build `code` for, so that it runs on `device`.
Target targetForDevice(const Artifact &code, const Target &device);

/// Also returns the stage `ir`, for the types of the kernels' arguments.
BuiltUnit buildForLoading(const Context &context, const Unit &unit,
                          const Goal &goal, const Replacements &replacements);

} // namespace kiln
