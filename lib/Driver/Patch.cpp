#include "Driver/Actions.h"

namespace kiln {

llvm::Error patch(const Context &, Result &) { return fail("not built yet"); }

} // namespace kiln
