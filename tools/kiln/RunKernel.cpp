#include "Commands.h"

namespace kiln {

int runKernel(const Invocation &) { return 1; }

} // namespace kiln
