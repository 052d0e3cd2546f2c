// The actions `info`, `diff`, `extract` and `disasm`.
#pragma once

#include "JobRunner/Context.h"

namespace kiln {

llvm::Error inspect(const Context &context, Result &result);
llvm::Error compare(const Context &context, Result &result);
llvm::Error extract(const Context &context, Result &result);
llvm::Error disassemble(const Context &context, Result &result);

} // namespace kiln
