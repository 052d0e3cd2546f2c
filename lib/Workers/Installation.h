// kiln's own files, found relative to the program or library that is running.
#pragma once

#include "Support/Digest.h"

#include <optional>

namespace kiln {

/// The program or library that holds this code.
const std::string &ownPath();

/// `name` in PREFIX/libexec/kiln.
std::string helperPath(llvm::StringRef name);
inline std::string workerPath() { return helperPath("kiln-worker"); }
inline std::string watchModulePath() { return helperPath("watch.so"); }

/// The site-packages that kiln's wheel was installed into, if it came as one.
std::string pythonPackagesFolder();

/// From the build ID, the hash that the linker took of the file's content.
/// Reading that costs microseconds, where hashing again would cost 50 ms.
std::optional<Digest> buildIdOf(const std::string &path);

} // namespace kiln
