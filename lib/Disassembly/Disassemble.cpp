#include "Disassembly/Disassemble.h"

namespace kiln {

llvm::Error disassembleCodeObject(const Job &, JobResult &) {
  return fail("not built yet");
}

} // namespace kiln
