#pragma once

#include "Support/Blob.h"
#include "Target/SourceLine.h"

#include <memory>
#include <vector>

namespace llvm {
class DWARFContext;
namespace object {
class ObjectFile;
} // namespace object
} // namespace llvm

namespace kiln {

/// The source lines of a linked ELF file's code. Not thread-safe. LLVM's reader
/// crashes on some damaged tables, so only the worker may use this.
class LineTable {
public:
  /// A file whose debug information is absent or damaged has no lines.
  explicit LineTable(const Blob &bytes);
  ~LineTable();

  /// The instruction's own line, then each call that was inlined to get there.
  /// `inFull` puts the compiler's folder before a relative name.
  std::vector<SourceLine> linesAt(uint64_t address, bool inFull = false);

private:
  Blob elf;
  std::unique_ptr<llvm::object::ObjectFile> object;
  std::unique_ptr<llvm::DWARFContext> dwarf;
};

} // namespace kiln
