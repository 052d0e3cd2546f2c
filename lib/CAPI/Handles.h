// What the two halves of the C API share.
#pragma once

#include "Session/Session.h"

// NOLINTNEXTLINE(readability-identifier-naming): the C API's name.
struct kiln_session {
  /// Devices keep it alive too.
  std::shared_ptr<kiln::Session> session;
  /// The first bad option, which each use reports.
  std::string problem;
};

namespace kiln {

/// `pairs` is null, or keys and values followed by null.
llvm::Expected<Options> parsePairs(const char *const *pairs);
std::string errorLines(llvm::ArrayRef<Diagnostic> diagnostics);

/// If memory runs out, a report that says so.
std::string reportAsJson(const Report &report);
} // namespace kiln
