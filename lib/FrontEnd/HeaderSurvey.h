#pragma once

#include "FrontEnd/Clang.h"

namespace kiln {

/// What a run of the preprocessor shows about some headers.
struct HeaderSurvey {
  /// Those of the user's defines that can affect them. Leaving the others out
  /// lets all the variants of an autotuner share one precompiled file.
  std::vector<std::string> defines;
  std::vector<FileRead> files;
  /// Why they cannot be precompiled; empty if they can.
  std::string obstacle;
};

llvm::Expected<HeaderSurvey> surveyHeaders(const Context &context,
                                           const Clang &clang,
                                           llvm::ArrayRef<std::string> flags,
                                           const Blob &directives);

} // namespace kiln
