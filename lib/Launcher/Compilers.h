// How each kind of compiler gives up its device jobs.
#pragma once

#include "Launcher/Build.h"

namespace kiln {

/// clang, or a program that passes its arguments on to clang.
llvm::Expected<Attempt> runWithClang(const Build &build, const Words &words);
llvm::Expected<Attempt> runWithNvcc(const Build &build, const Words &words);

} // namespace kiln
