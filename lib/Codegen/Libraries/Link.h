#pragma once

#include "Codegen/Compilation.h"

#include "llvm/ADT/FloatingPointMode.h"

namespace kiln {

/// A function that is called, not defined, and accepted by `isProvided`.
const llvm::Function *
findNeeded(const llvm::Module &module,
           llvm::function_ref<bool(llvm::StringRef)> isProvided);

/// Links what the module needs from `library`, as internal symbols. Returns
/// the functions that came with it.
llvm::Expected<std::vector<llvm::Function *>>
linkNeeded(Compilation &compilation, std::unique_ptr<llvm::Module> library);

/// The same for one of the vendor's files.
llvm::Expected<std::vector<llvm::Function *>>
linkDeviceLibrary(Compilation &compilation, llvm::StringRef path);

/// The path of libdevice; empty if the module does not need it.
llvm::Expected<std::string> neededLibdevice(const Compilation &compilation);

/// The f32 denormal mode, if all of the module's functions have the same.
std::optional<llvm::DenormalMode>
commonDenormalMode(const llvm::Module &module);

llvm::Error missingDeviceLibrary(const Compilation &compilation,
                                 const llvm::Function &needed,
                                 llvm::StringRef file);

} // namespace kiln
