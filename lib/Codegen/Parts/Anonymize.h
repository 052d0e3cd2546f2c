// Clang's IR changes with every edit of its source, even one to a comment: a
// symbol is named by the source's hash, and inline assembly holds its offset in
// the file. Without those, the same device code is the same IR.
#pragma once

#include "Job/Job.h"

namespace llvm {
class Module;
}

namespace kiln {

/// Counts from 1 in place of offsets. Calls that had one place still have one.
void renumberPlacesOfAssembly(llvm::Module &module);

/// Makes nothing if the IR has no hash, or would change in being written again.
llvm::Error anonymize(const Artifact &input, const AnonymizeTask &task,
                      Anonymized &made);

} // namespace kiln
