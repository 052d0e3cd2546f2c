// The types of kernels' arguments, which IR has and binaries mostly lose.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace kiln {

/// Each kernel's explicit arguments: "i32", "ptr addrspace(1)", or "" for an
/// aggregate or a vector.
using IrSignatures = std::map<std::string, std::vector<std::string>>;

/// `ir` must be as LLVM prints it. The library holds no IR parser, but that
/// form has each definition's header on one line.
IrSignatures readIrSignatures(llvm::StringRef ir);

/// In bytes, where the type alone tells.
std::optional<uint64_t> sizeOfIrType(llvm::StringRef type);

} // namespace kiln
