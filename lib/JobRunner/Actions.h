// What a request can ask for. Problems come back as the error or in `result`.
#pragma once

#include "JobRunner/Context.h"

namespace kiln {

llvm::Error compile(const Context &context, Result &result);
llvm::Error inspect(const Context &context, Result &result);
llvm::Error compare(const Context &context, Result &result);
llvm::Error extract(const Context &context, Result &result);
llvm::Error disassemble(const Context &context, Result &result);
llvm::Error patch(const Context &context, Result &result);

} // namespace kiln
