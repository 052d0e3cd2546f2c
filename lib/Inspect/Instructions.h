#pragma once

#include "Binary/Containers/Containers.h"
#include "JobRunner/Context.h"

#include <map>

namespace kiln {

/// The lines of each function, by name, without what changes when code only
/// moves: addresses, encodings and the numbers of labels.
using Instructions = std::map<std::string, std::vector<std::string>>;

llvm::Expected<Instructions> instructionsOf(const Context &context,
                                            const FoundImage &image);

} // namespace kiln
