#include "Driver/Actions.h"

namespace kiln {

llvm::Error disassemble(const Context &, Result &) {
  return fail("not built yet");
}

} // namespace kiln
