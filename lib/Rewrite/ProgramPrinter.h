#pragma once

#include "Rewrite/Program.h"

namespace kiln::disassembly {

/// Assembly that builds `program` again.
std::string printProgram(Program &program, Decoders &decoders);

} // namespace kiln::disassembly
