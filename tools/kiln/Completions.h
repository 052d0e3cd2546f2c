#pragma once

#include "Commands.h"

namespace kiln {

int runCompletions(const Invocation &invocation);

} // namespace kiln
