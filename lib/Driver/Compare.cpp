#include "Driver/Actions.h"

namespace kiln {

llvm::Error compare(const Context &, Result &) { return fail("not built yet"); }

} // namespace kiln
