#pragma once

#include "Job/Artifact.h"
#include "Support/Text.h"

namespace kiln {

/// Recognises `bytes` by content, else by the extension of `name`. `language`,
/// a value of `-x`, overrides both for text. Text comes back decoded.
Artifact detect(const Blob &bytes, llvm::StringRef name,
                llvm::StringRef language = "", Encoding *encoding = nullptr);

/// Nothing if `bytes` has no known magic number.
std::optional<Format> detectBinary(llvm::StringRef bytes);

/// The target that assembly, PTX or a binary names, if it does.
llvm::Expected<std::optional<Target>> declaredTarget(const Artifact &artifact);

/// Whether code that names `declared` can be built as `wanted`.
bool canBuildAs(Format format, const Target &declared, const Target &wanted);

/// What follows `directive` on the first line that it starts, without a
/// comment. A view into `source`.
std::optional<llvm::StringRef> findDirective(llvm::StringRef source,
                                             llvm::StringRef directive);

/// Whether assembly has `.include` or `.incbin` in it, in any case.
bool mayIncludeFiles(llvm::StringRef assembly);

} // namespace kiln
