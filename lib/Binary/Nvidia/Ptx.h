// Reads PTX text.
#pragma once

#include "Binary/Image.h"

namespace kiln {

/// Takes the next word, directive, string or punctuation mark, passing over
/// comments. Empty at the end.
llvm::StringRef takePtxToken(llvm::StringRef &source);
bool isPtxWordLetter(char letter);

std::vector<KernelSignature> ptxSignatures(llvm::StringRef ptx);

/// The `.version`, times ten.
std::optional<unsigned> ptxVersion(llvm::StringRef ptx);
/// 80 becomes "8.0".
std::string ptxVersionName(unsigned version);

} // namespace kiln
