#pragma once

#include "Job/Report.h"

namespace kiln {

/// A line of an answer. A topic that goes on has its name only once.
struct AnswerLine {
  std::string topic, text;
};

/// "k for gfx942: 128 registers, ...".
std::string headlineOf(const ModuleReport &module, const KernelReport &kernel);
/// At most nine lines on a kernel that has an explanation.
std::vector<AnswerLine> answerFor(const KernelReport &kernel, Vendor vendor);

struct ExplainedKernel {
  const ModuleReport *module;
  const KernelReport *kernel;
};
/// Those that spill most come first, then those with the lowest occupancy.
std::vector<ExplainedKernel> worstFirst(const Report &report);

} // namespace kiln
