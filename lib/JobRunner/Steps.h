// A compile that misses the cache runs as several jobs, each cached by itself,
// so that the work that an edit did not touch is found again. The result is
// what one job would have given.
#pragma once

#include "JobRunner/Context.h"

namespace kiln {

using RunInWorker = llvm::function_ref<llvm::Expected<JobResult>(const Job &)>;

llvm::Expected<JobResult> runInSteps(const Context &context, const Job &job,
                                     RunInWorker runInWorker);

/// Calls `work` for all parts, in parallel.
void forEachPart(const Context &context, llvm::ArrayRef<ModulePart> parts,
                 llvm::function_ref<void(size_t index)> work);

} // namespace kiln
