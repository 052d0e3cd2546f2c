#pragma once

#include "Codegen/MemoryBudget.h"
#include "Support/Blob.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/VirtualFileSystem.h"

namespace kiln {

/// What the assembler reads `.include` and `.incbin` files through, so that
/// included text is prepared as the main file is. While it lives, the assembler
/// has memory in proportion to its files.
class IncludedFiles : public llvm::vfs::ProxyFileSystem {
public:
  explicit IncludedFiles(size_t sizeOfMainFile);

  /// Turns a file's bytes into what the assembler gets.
  std::function<std::string(const Blob &)> prepare;

  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>>
  openFileForRead(const llvm::Twine &path) override;

private:
  MemoryBudget budget;
  /// The identities of the files so far.
  llvm::StringSet<> seen;
};

} // namespace kiln
