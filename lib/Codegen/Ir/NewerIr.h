// IR from an LLVM after kiln's own. IrText respells what the parser would
// refuse; this is about what it takes, and would then misread or ignore.
#pragma once

#include "Codegen/Compilation.h"

namespace kiln {

/// Says what the triple, the module's flags and attributes mean in the way that
/// LLVM 22 knows: the chip and its features go onto each function.
void adoptNewerConventions(llvm::Module &module);

/// Refuses the intrinsics, flags and attributes that LLVM 22 would pass over,
/// if `source` is from a newer LLVM. In other IR, such an attribute is more
/// likely a leftover or a typo, and gets a warning about the file `label`.
llvm::Error checkUnderstood(Compilation &compilation, const Artifact &source,
                            llvm::StringRef label);

/// LLVM takes a name that extends that of an overloaded intrinsic for that
/// intrinsic, and renames it. Refuses such a name in a newer LLVM's text.
llvm::Error checkIntrinsicNames(const Artifact &source);

/// Adds to `error`, from reading `source`, that a newer LLVM wrote the IR, if
/// there is a sign of that.
llvm::Error blameNewerLlvm(llvm::Error error, const Artifact &source);

/// The end of a message about something that kiln's own LLVM lacks.
std::string adviseUsersLlvm();

/// Whether a later LLVM than kiln's wrote it.
bool isNewer(const Artifact &source);

} // namespace kiln
