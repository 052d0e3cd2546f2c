#include "Commands.h"

namespace kiln {

int runDisasm(const Invocation &) { return 1; }
int runPatch(const Invocation &) { return 1; }

} // namespace kiln
