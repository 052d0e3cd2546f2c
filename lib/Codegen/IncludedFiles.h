#pragma once

#include "Job/Job.h"

#include "llvm/Support/VirtualFileSystem.h"

namespace kiln {

/// What the assembler reads `.include` and `.incbin` files through, so that
/// included text is prepared as the main file is.
class IncludedFiles : public llvm::vfs::ProxyFileSystem {
public:
  IncludedFiles() : ProxyFileSystem(llvm::vfs::getRealFileSystem()) {}

  /// Turns a file's bytes into what the assembler gets.
  std::function<std::string(const Blob &)> prepare;
  /// With the digests of the bytes on disk.
  std::vector<FileRead> filesRead;

  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>>
  openFileForRead(const llvm::Twine &path) override;
};

} // namespace kiln
