// The one list of what a request reads and writes. Every writer claims its
// paths here before any of them writes, so that no output takes the place of an
// input or of another output.
#pragma once

#include "Support/Diagnostic.h"
#include "Support/FileRead.h"

#include <memory>

namespace kiln {

/// What a file is to the request that reads it.
enum class ReadAs : uint8_t {
  Input,
  Included,
  Linked,
  Replacement,
  BatchFile,
  Argument,
};

enum class WrittenAs : uint8_t {
  Output,
  KeptStage,
  Depfile,
  Report,
  SavedBuffer,
  JitVariable,
  /// The lines of a batch may share these.
  Dump,
};

/// Copies share the list. Thread-safe.
class FileLedger {
public:
  FileLedger();

  /// The same list, for a line of a batch. Lines with the same text make the
  /// same files, and so do not get in each other's way.
  FileLedger forLine(uint32_t number, llvm::StringRef text) const;

  void noteRead(llvm::StringRef path, ReadAs role) const;
  /// Those whose content a compiler read.
  void noteAllRead(llvm::ArrayRef<FileRead> files) const;
  bool isRead(llvm::StringRef path) const;
  /// Fails if this line has read what another one writes.
  llvm::Error checkReads() const;

  /// Fails if the request reads the file, or has claimed it before.
  llvm::Error claim(llvm::StringRef path, WrittenAs role) const;
  /// Has `claim` fail for every other line.
  void reserve(llvm::StringRef path) const;
  /// Whether a path that was claimed leads to standard output.
  bool takesStandardOutput() const;

private:
  struct Line;
  struct Entries;
  std::shared_ptr<Entries> entries;
  std::shared_ptr<Line> line;
};

} // namespace kiln
