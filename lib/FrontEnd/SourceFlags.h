// The clang options for HIP, CUDA, OpenCL C and plain host code.
#pragma once

#include "JobRunner/Context.h"
#include "UserFiles/Unit.h"

namespace kiln {

struct SourceFlags {
  /// All but the input, the output and the user's defines.
  std::vector<std::string> common;
  /// The vendor's installation, whose headers are not the user's own.
  std::string vendorRoot;
};

/// For `target`'s device code, or without one for the host's.
llvm::Expected<SourceFlags> sourceFlags(const Context &context, Format language,
                                        const Target *target);

/// Settles the language of a C or C++ file, by whose runtime it includes.
Format languageOf(const SourceFile &source, const Options &options,
                  llvm::ArrayRef<Target> targets);

struct Include {
  llvm::StringRef name;
  bool quoted;
};
std::optional<Include> parseInclude(llvm::StringRef line);

/// The user's file that `include` names, seen from the file `from`.
std::optional<std::string> findOwnHeader(const Include &include,
                                         llvm::StringRef from,
                                         const Options &options);

} // namespace kiln
