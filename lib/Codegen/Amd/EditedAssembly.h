#pragma once

#include "Codegen/Amd/Assembler.h"

namespace kiln {

/// Assembly states a kernel's resources three times: in its instructions, its
/// descriptor and its metadata. The assembler compares none of them.
///
/// This refuses instructions that exceed the descriptor, since on a GPU they
/// would read zeros and lose writes, and makes the metadata follow the other
/// two. Returns the object.
llvm::Expected<Blob> reconcileEdits(const Compilation &compilation,
                                    const Assembled &assembled);

} // namespace kiln
