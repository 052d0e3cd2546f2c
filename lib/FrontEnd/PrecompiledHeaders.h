#pragma once

#include "FrontEnd/Clang.h"

#include "UserFiles/Unit.h"

namespace kiln {

/// One run of clang on a source file.
struct SourceRun {
  const Clang &clang;
  /// What `run` starts with: all but the defines, the input and the output.
  llvm::ArrayRef<std::string> flags;
  Clang::Run run;
  const SourceFile &source;
  /// Null for the host.
  const Target *target;
};

/// Gives what the plain run would, with precompiled headers where it can. The
/// result's `savings` tell which it was.
llvm::Expected<JobResult> runWithHeaders(const Context &context,
                                         const SourceRun &plain);

} // namespace kiln
