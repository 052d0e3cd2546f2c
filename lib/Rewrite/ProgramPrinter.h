#pragma once

#include "Rewrite/MovableCode.h"

namespace kiln::rewrite {

/// Assembly that builds `program` again.
std::string printProgram(MovableCode &program, InstructionPools &pools);

} // namespace kiln::rewrite
