// NVIDIA does not document cubins. The tests check what is read here against
// ptxas's log and cuobjdump.
#pragma once

#include "Binary/Elf.h"
#include "Binary/Image.h"

namespace kiln {

llvm::Expected<Target> cubinTarget(const Elf &elf);
llvm::Expected<Image> readCubin(const Elf &elf,
                                Detail detail = Detail::Arguments);

} // namespace kiln
