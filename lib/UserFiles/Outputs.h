// Names what a compile made, and writes it.
#pragma once

#include "JobRunner/Context.h"
#include "UserFiles/Unit.h"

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

/// The files that a request is about to write, all claimed in its ledger.
class ClaimedOutputs {
public:
  /// `prerequisites` are for the depfile.
  static llvm::Expected<ClaimedOutputs>
  claim(const Context &context, llvm::ArrayRef<OutputFile> files,
        const std::set<std::string> &prerequisites, Result &result);

  /// Writes all of them, or none.
  llvm::Error write(Result &result) const;

private:
  struct Entry {
    std::string path;
    Blob bytes;
    /// Null for a kept stage or the depfile.
    const OutputFile *output = nullptr;
  };
  llvm::Error add(const Context &context, Entry entry, WrittenAs role);

  std::vector<Entry> entries;
  std::string folder;
  std::optional<Blob> standardOutput;
};

/// Claims and writes.
llvm::Error writeOutputs(const Context &context,
                         llvm::ArrayRef<OutputFile> files, Result &result);

} // namespace kiln
