#pragma once

#include "Codegen/Amd/Assembler.h"

namespace kiln {

/// One try at the current AMD assembly, with the user's LLVM.
llvm::Expected<Assembled> assembleWithClang(const Compilation &compilation,
                                            CodeGenerator &generator);

} // namespace kiln
