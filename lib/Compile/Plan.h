// From a request's inputs to the units to build.
#pragma once

#include "Compile/Emit.h"

namespace kiln {

/// An input's host side.
struct HostCode {
  SourceFile source;
  /// Assembly, or an object or library for the linker.
  Artifact code;
};

struct Plan {
  std::vector<Unit> units;
  std::vector<HostCode> hosts;
  std::vector<Diagnostic> diagnostics;
  /// The headers that the front ends read.
  std::vector<FileRead> filesRead;
};

/// Adds the warnings and errors of all inputs to `result`.
llvm::Expected<Plan> makePlan(const Context &context, const EmitKind &kind,
                              Result &result);

/// The plan for one input, whose units still lack their `links`.
Plan planInput(const Context &context, const EmitKind &kind, const Input &input,
               llvm::ArrayRef<Target> requested);

} // namespace kiln
