// The folder of one module and target in a dump: DIR/MODULE-HASH/TARGET. Beside
// the stages it holds ".kiln-dump.json", the record of what kiln wrote:
//
//   {"version": 1, "files": {"4-asm.s": ["BLAKE3 hash in hex", ...]}}
//
// A file whose hash is not listed is the user's.
#pragma once

#include "Driver/Unit.h"

#include <map>

namespace kiln {

/// "MODULE-HASH/TARGET". The hash is part of the stored format.
std::string dumpPathOf(const Unit &unit);

/// The stage that a file named "N-STAGE.EXT" holds.
std::optional<Stage> stageOfDumpFile(llvm::StringRef name);
/// Whether the extension is that of some stage, unlike an editor's backup's.
bool hasStageExtension(llvm::StringRef name);

class DumpFolder {
public:
  /// The folder need not exist.
  static llvm::Expected<DumpFolder> open(std::string path);

  /// The paths of the files with a stage's extension that kiln did not write as
  /// they are.
  std::vector<std::string> editedFiles() const;

  /// Writes all but the stages that have an edited file. Returns those files.
  /// `madeBy` is given for a part of a split module.
  llvm::Expected<std::vector<std::string>>
  write(llvm::ArrayRef<StageProduct> products,
        std::optional<SplitRules> madeBy);

  /// Empty if the folder has no record.
  std::optional<SplitRules> splitRules() const { return rules; }

private:
  explicit DumpFolder(std::string path) : path(std::move(path)) {}
  llvm::Error writeRecord() const;

  std::string path;
  std::map<std::string, std::vector<std::string>> hashes;
  std::optional<SplitRules> rules;
};

} // namespace kiln
