// Has finished AMD code checked, and reports what was found.
#pragma once

#include "JobRunner/Context.h"
#include "UserFiles/Unit.h"

namespace kiln {

/// A code object, for what reads only those. Linking settles an object's
/// relocations.
llvm::Expected<Artifact> linkedIfObject(const Context &context, Artifact code,
                                        std::vector<Diagnostic> &warnings);

/// `code` is a code object or an object.
llvm::Expected<Checked> checkCode(const Context &context, const Artifact &code,
                                  const CheckTask &task);

/// Gives the places of `findings` the lines of `assembly` that they come from.
/// Those on one line of a macro then become one.
llvm::Error findAssemblyLines(const Context &context, UsersAssembly assembly,
                              std::vector<Finding> &findings);

enum class Strictness : uint8_t {
  /// The first few are warnings.
  Warn,
  /// They fail the request, unless they are only unchecked.
  Fail,
  /// The same, and each has a message.
  FailAndList
};
inline Strictness strictnessOf(const Options &options) {
  return options.flag(Option::Check) ? Strictness::Fail : Strictness::Warn;
}

/// `input` is the file that they are about.
void addFindings(llvm::ArrayRef<Finding> findings, llvm::StringRef input,
                 Strictness strictness, Result &result);

} // namespace kiln
