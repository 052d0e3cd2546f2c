// The clang options for HIP, CUDA, OpenCL C and plain host code.
#pragma once

#include "JobRunner/Context.h"
#include "JobRunner/Toolchain.h"
#include "UserFiles/Unit.h"

namespace kiln {

struct HipHeaders {
  static llvm::Expected<HipHeaders> find(const Toolchain &toolchain);

  /// The options by which clang finds them.
  std::vector<std::string> flags() const;
  /// clang 22 no longer has what those before ROCm 7 expect of it.
  std::vector<std::string> defines(unsigned waveSize) const;

  std::string root;
  unsigned major = 0, minor = 0;
};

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
