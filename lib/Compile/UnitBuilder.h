#pragma once

#include "Compile/Replacements.h"
#include "JobRunner/Context.h"

namespace kiln {

/// What the request wants of each unit.
struct Goal {
  Stage stage = Stage::Binary;
  /// Return IR as bitcode.
  bool bitcode = false;
  /// Also return these earlier stages.
  std::vector<Stage> alsoWanted;
  /// Also return NVIDIA's `asm` stage.
  bool wantsPtx = false;
  bool keepsKernelOrder = false;
  bool severalModules = false;
  bool severalTargets = false;
  // As in `CompileTask`.
  std::optional<ReplacedModule> replaces;
  bool emptiesFunctions = false;
  std::optional<uint64_t> passLimit;
  bool marksArrays = false;
  /// Which AMD code to check. `--check` widens the user's assembly to all.
  enum : uint8_t { Nothing, UsersAssembly, AllCode } checks = UsersAssembly;
  bool isForRepair = false;
};

/// Runs the unit's stages, with its dump and replacements, and reports on it.
BuiltUnit buildUnit(const Context &context, const Unit &unit, const Goal &goal,
                    const Replacements &replacements);

} // namespace kiln
