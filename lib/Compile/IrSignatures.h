// The types of kernels' arguments, which IR has and binaries mostly lose.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <map>
#include <string>
#include <vector>

namespace kiln {

/// Each kernel's explicit arguments: "i32", "ptr addrspace(1)", or "" for an
/// aggregate or a vector.
using IrSignatures = std::map<std::string, std::vector<std::string>>;

IrSignatures readIrSignatures(llvm::StringRef ir);

} // namespace kiln
