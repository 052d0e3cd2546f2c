// Names what a compile made, and writes it.
#pragma once

#include "Driver/Context.h"
#include "Driver/Unit.h"

namespace kiln {

/// The `emit` option, or what the output's extension implies.
llvm::StringRef emitKind(const Options &options);

struct OutputFile {
  /// "MODULE" and "MODULE-TARGET".
  std::string shortStem;
  std::string stem;
  std::string extension;
  Blob bytes;
  /// Earlier stages, which go beside it.
  std::vector<StageProduct> kept;
  /// The modules of the report that it holds.
  std::vector<size_t> modules;
  bool executable = false;
};

/// Writes all of `files` where the request says, or none.
llvm::Error writeOutputs(const Context &context,
                         llvm::ArrayRef<OutputFile> files, Result &result);

} // namespace kiln
