// HIP, CUDA and OpenCL C to unoptimised IR, and host code to assembly.
#pragma once

#include "JobRunner/Jobs.h"
#include "UserFiles/Unit.h"

namespace kiln {

/// For `target`, bitcode; without one, the host's assembly. Either is the
/// result's `output`.
JobOutcome compileSource(const Context &context, const SourceFile &source,
                         const Target *target);

/// The result's `output` is the assembly, with marks that tell where each line
/// came from.
JobOutcome preprocessAssembly(const Context &context, const SourceFile &source,
                              const Target &target);

/// The hash that ties the host code of `source` to its device code.
std::string sourceHashOf(const SourceFile &source, const Options &options);

} // namespace kiln
