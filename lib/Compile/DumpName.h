// A unit's folder in a dump is MODULE-HASH/TARGET. The hash covers what the
// user wrote, so that an edit is never applied to another version of the code,
// and nothing else, so that it outlasts new tools and other options. The hash
// is part of the stored format.
#pragma once

#include "Compile/Replacements.h"
#include "JobRunner/Context.h"

namespace kiln {

/// Sets the unit's `dumpPath`, if the request dumps or replaces.
void nameDump(const Context &context, const Replacements &replacements,
              Unit &unit);

} // namespace kiln
