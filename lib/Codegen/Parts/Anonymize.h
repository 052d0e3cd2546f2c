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

/// Runs an `Anonymize` job. It makes nothing of IR that would lose by it.
llvm::Error anonymize(const Job &job, JobResult &result);

} // namespace kiln
