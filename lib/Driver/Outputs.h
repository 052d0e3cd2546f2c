// Names what a compile made, and writes it.
#pragma once

#include "Driver/Context.h"
#include "Driver/Unit.h"

namespace kiln {

struct OutputFile {
  /// "MODULE" and "MODULE-TARGET".
  std::string shortStem;
  std::string stem;
  std::string extension;
  Blob bytes;
  /// Earlier stages, and what their names have in place of its extension.
  std::vector<std::pair<std::string, Blob>> kept;
  /// The modules of the report that it holds.
  std::vector<size_t> modules;
  bool executable = false;
  /// A file whose permissions it gets.
  std::string modeFrom;
};

/// Fails if `path` is one of the files that the request reads.
llvm::Error checkNotAnInput(const Context &context, const std::string &path);

/// Writes all of `files` where the request says, or none. `prerequisites`
/// are for the depfile.
llvm::Error writeOutputs(const Context &context,
                         llvm::ArrayRef<OutputFile> files,
                         const std::set<std::string> &prerequisites,
                         Result &result);

} // namespace kiln
