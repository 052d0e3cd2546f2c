#pragma once

#include "Job/JobResult.h"
#include "Rewrite/MovableCode.h"

namespace kiln::analysis {

CodeShape shapeOf(const rewrite::MovableCode &program);

} // namespace kiln::analysis
