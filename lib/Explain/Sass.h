#pragma once

#include "JobRunner/Context.h"

namespace kiln {

/// A trace for each of `kernels`, from what nvdisasm prints.
llvm::Expected<std::vector<RegisterTrace>>
traceSass(const Context &context, const Artifact &cubin,
          llvm::ArrayRef<KernelReport> kernels);

} // namespace kiln
