// Dumps and replacements for the code of another compiler.
#pragma once

#include "Launcher/Build.h"

namespace kiln {

/// Whether the options ask for anything that `applyEdits` does.
bool wantsEdits(const Options &options);

/// `path` holds PTX, an AMD code object, or a bundle of those. Dumps that as
/// assembly. The file changes only where there is a replacement.
llvm::Error applyEdits(const Build &build, const std::string &path,
                       DeviceRecord &record);

} // namespace kiln
