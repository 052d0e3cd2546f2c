// `kiln cc`: runs one command of a build, and takes over its device jobs.
#pragma once

#include "Launcher/Build.h"

namespace kiln {

/// `given`, over the variables of all the options that `kiln cc` takes.
llvm::Expected<Options> optionsOfBuild(Options given);

/// `words` are a compiler and its arguments. Returns the compiler's exit
/// status, and puts what kiln has to say into `result`.
llvm::Expected<int> launchCompiler(const Options &options, Words words,
                                   Result &result);

/// The command of clang that hipcc would make of `arguments`.
llvm::Expected<Words> commandForHipcc(const Options &options,
                                      llvm::ArrayRef<std::string> arguments);

/// Whether nvcc, under `launchCompiler`, has started kiln as one of its tools.
bool isNvccStandIn(llvm::StringRef program);
llvm::Expected<int> standInForNvccTool(const Words &words);

} // namespace kiln
