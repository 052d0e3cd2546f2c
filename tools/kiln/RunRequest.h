// The steps that the commands with one request share.
#pragma once

#include "Commands.h"

namespace kiln {

llvm::Expected<Request> makeRequest(llvm::StringRef action,
                                    const Invocation &invocation);

/// Shows a result to a person. Diagnostics, `--json` and `-o -` are not its
/// job.
using Printer = llvm::function_ref<void(llvm::raw_ostream &, const Result &,
                                        const Options &)>;

/// Returns the exit status.
int runRequest(llvm::StringRef action, const Invocation &invocation,
               Printer printer);

void printOutputs(llvm::raw_ostream &stream, std::vector<std::string> files);

} // namespace kiln
