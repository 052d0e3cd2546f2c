// LLVM IR to and from bytes.
#pragma once

#include "Job/Job.h"

#include "llvm/IR/Module.h"

namespace kiln {

/// Parses and verifies. With `vendor`, the module gets its data layout.
llvm::Expected<std::unique_ptr<llvm::Module>>
parseIr(const Artifact &artifact, llvm::LLVMContext &context,
        std::optional<Vendor> vendor, bool verify = true);

/// Leaves the functions of bitcode unread until the linker asks for them.
/// `artifact` must outlive the module.
llvm::Expected<std::unique_ptr<llvm::Module>>
parseLibrary(const Artifact &artifact, llvm::LLVMContext &context,
             Vendor vendor);

llvm::Error verifyIr(llvm::Module &module);

/// The order of a value's uses can change the code made from it. These keep
/// that order (if `exact`), so that reading the result back changes nothing.
Artifact printIr(const llvm::Module &module);
Artifact writeBitcode(const llvm::Module &module, bool exact);

/// Adds the target that `module` names, if any, to the result of an import.
llvm::Error importTarget(const llvm::Module &module, JobResult &result);

/// Whether a layout for NVIDIA gives 32 bits to pointers into shared, constant
/// and local memory, as Triton's does.
bool hasShortPointers(llvm::StringRef layout);

} // namespace kiln
