// What the pages of `--html` share.
#pragma once

#include "JobRunner/Context.h"

namespace kiln {

/// One file, whose policy allows only this style and this script. `data` is
/// JSON.
std::string assemblePage(llvm::ArrayRef<uint8_t> markup,
                         llvm::ArrayRef<uint8_t> ownStyle,
                         llvm::ArrayRef<uint8_t> script, llvm::StringRef data);

/// To where `--html` says. The report must have a module.
llvm::Error writePage(const Context &outer, const Blob &page, Result &result);

} // namespace kiln
