// What kiln's own stages do to a module, done to IR's text instead. Each keeps
// the line numbers.
#pragma once

#include "Codegen/Compilation.h"

namespace kiln {

/// Exports the kernels, under the names of their aliases too.
std::string withKernelsExported(llvm::StringRef ir);

/// Has what the text says of its chip, features and code object version agree
/// with what the compilation has settled, since the text wins in clang.
std::string withTargetSettings(llvm::StringRef ir,
                               const Compilation &compilation);

/// Applies `--ftz` and `--fast-math`, and adds the module's comment.
std::string withOptions(llvm::StringRef ir, const Compilation &compilation);

/// Allows each multiply and add to be fused.
std::string withContraction(llvm::StringRef ir);

/// Defines what AMD's libraries and old HIP headers leave to the compiler.
std::string withAmdDefinitions(llvm::StringRef ir,
                               const Compilation &compilation);

} // namespace kiln
