// kiln's own LLVM may be unable to read the IR that the user's LLVM works on.
// But the checks around the stages only ask what a module is for, which
// functions it has and what it lacks. An outline is a module that says that,
// made from the tokens of the real one.
#pragma once

#include "Job/Artifact.h"

#include "llvm/IR/Module.h"

namespace kiln {

/// Has the triple, the layout and the flags; each definition with its chip,
/// features and denormal modes, and with its parameters if it is a kernel; and
/// each symbol that is used but not defined.
llvm::Expected<std::unique_ptr<llvm::Module>>
outlineOf(llvm::StringRef ir, llvm::LLVMContext &context,
          std::optional<Vendor> vendor);

} // namespace kiln
