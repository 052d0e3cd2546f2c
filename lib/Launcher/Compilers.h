// How each kind of compiler gives up its device jobs.
#pragma once

#include "Launcher/Build.h"

namespace kiln {

/// clang, or a program that passes its arguments on to clang.
llvm::Expected<Attempt> runWithClang(const Build &build, const Words &words);
llvm::Expected<Attempt> runWithNvcc(const Build &build, const Words &words);

/// Has ptxas, whose command is `words`, log the spills if they are wanted.
/// Returns whether the log is then for kiln alone.
bool askForSpills(const Options &options, Words &words);
/// `log` without what `askForSpills` added to it.
std::string withoutPtxasFigures(llvm::StringRef log);

} // namespace kiln
