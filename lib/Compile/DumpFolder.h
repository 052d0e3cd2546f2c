// The folder of one module and target in a dump: DIR/MODULE-HASH/TARGET. Beside
// the stages it holds ".kiln-dump.json", the record of what kiln wrote:
//
//   {"version": 1, "naming": 2, "files": {"4-asm.s": ["BLAKE3 in hex", ...]}}
//
// A file whose hash is not listed is the user's. Without "naming", the folder's
// name may be one that only the first release gives (DumpName.cpp).
#pragma once

#include "Support/FileLedger.h"
#include "Support/Threads.h"
#include "UserFiles/Unit.h"

#include <map>

namespace kiln {

/// The stage that a file named "N-STAGE.EXT" holds.
std::optional<Stage> stageOfDumpFile(llvm::StringRef name);
/// Whether the extension is that of some stage, unlike an editor's backup's.
bool hasStageExtension(llvm::StringRef name);

/// A folder as it was at one moment, between the writes of other jobs.
class DumpFolder {
public:
  /// The folder need not exist.
  static llvm::Expected<DumpFolder> open(std::string path);
  /// Creates it, and keeps other jobs out for as long as the object lives.
  static llvm::Expected<DumpFolder> openToWrite(std::string path);

  /// The paths of the files with a stage's extension that kiln did not write as
  /// they are.
  const std::vector<std::string> &editedFiles() const { return edited; }

  /// Writes all but the stages that have an edited file, or one that `files`
  /// has as read. Returns the edited ones.
  llvm::Expected<std::vector<std::string>> write(const DumpedStages &stages,
                                                 const FileLedger &files);

  /// Empty if the folder has no record.
  std::optional<SplitRules> splitRules() const { return rules; }

  /// The first release may have named it.
  bool hasFormerName = true;

private:
  explicit DumpFolder(std::string path) : path(std::move(path)) {}
  llvm::Error read();
  llvm::Error readRecord();
  llvm::Error writeRecord() const;

  std::string path;
  std::unique_ptr<PrivateDescriptor> lock;
  std::map<std::string, std::vector<std::string>> hashes;
  std::optional<SplitRules> rules;
  std::vector<std::string> edited;
};

std::string dumpFileName(const StageProduct &product);
constexpr llvm::StringLiteral dumpRecordName = ".kiln-dump.json";

} // namespace kiln
