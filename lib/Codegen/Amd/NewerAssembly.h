// AMD assembly as LLVM 23 and 24 print it.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace llvm {
class MCAsmInfo;
}

namespace kiln {

/// `source`, line for line, with the functions and directives that LLVM 22
/// lacks written out in its terms. `generation` is 11 for gfx1100.
std::string respellAssembly(llvm::StringRef source,
                            const llvm::MCAsmInfo &syntax, unsigned generation);

/// Whether there is a sign that a newer LLVM printed it.
bool isNewerAssembly(llvm::StringRef source);

/// Whether it names halves of registers, as in v0.h, or a comment does.
bool namesHalves(llvm::StringRef source);

} // namespace kiln
