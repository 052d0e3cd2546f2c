// What the commands share in talking to a terminal.
#pragma once

#include "Job/Request.h"

namespace kiln {

bool wantsColour(llvm::raw_ostream &stream);

/// To standard error.
void printDiagnostic(const Diagnostic &diagnostic);

/// Prints `error`, also as a report if `json` is set. Returns the exit status.
int printFailure(llvm::Error error, bool json);
inline int statusOf(llvm::Error outcome, bool json) {
  return outcome ? printFailure(std::move(outcome), json) : 0;
}

/// Flushes standard output. Returns `status`, or a failure if that did not
/// work. After an interrupt, ends the process with that signal.
int finishOutput(int status);

/// Has the first Ctrl-C or SIGTERM set the returned flag, so that work can stop
/// and clean up. A second one ends the process at once.
const std::atomic<bool> *catchInterrupts();

/// Prints `rows` in aligned columns. `alignment` has an 'l' or an 'r' for each
/// column; the first row is the heading.
void printColumns(llvm::raw_ostream &stream, llvm::StringRef alignment,
                  llvm::ArrayRef<std::vector<std::string>> rows);

} // namespace kiln
