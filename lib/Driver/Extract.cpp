#include "Driver/Actions.h"

namespace kiln {

llvm::Error extract(const Context &, Result &) { return fail("not built yet"); }

} // namespace kiln
