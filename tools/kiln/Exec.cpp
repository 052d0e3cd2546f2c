#include "Commands.h"

namespace kiln {

int runExec(const Invocation &) { return 1; }

} // namespace kiln
