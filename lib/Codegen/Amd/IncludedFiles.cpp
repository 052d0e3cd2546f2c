#include "Codegen/Amd/IncludedFiles.h"

#include "Support/Files.h"

#include "llvm/Support/FileSystem.h"

namespace kiln {
namespace {

class PreparedFile : public llvm::vfs::File {
public:
  PreparedFile(std::string path, std::string content)
      : path(std::move(path)), content(std::move(content)) {}

  llvm::ErrorOr<llvm::vfs::Status> status() override {
    return llvm::vfs::getRealFileSystem()->status(path);
  }
  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>>
  getBuffer(const llvm::Twine &, int64_t, bool, bool) override {
    return llvm::MemoryBuffer::getMemBufferCopy(content, path);
  }
  std::error_code close() override { return {}; }

private:
  std::string path;
  std::string content;
};

} // namespace

// LLVM keeps the text of each expansion, so its memory measures them.
constexpr uint64_t expansionAllowance = uint64_t(512) << 20;
constexpr uint64_t allowancePerByte = 100;

IncludedFiles::IncludedFiles(size_t sizeOfMainFile)
    : ProxyFileSystem(llvm::vfs::getRealFileSystem()),
      budget(MemoryBudget::Assembler,
             expansionAllowance + (allowancePerByte * sizeOfMainFile)) {}

llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>>
IncludedFiles::openFileForRead(const llvm::Twine &name) {
  std::string path = name.str();
  // The job's folders decide the order of the search, and not the worker's.
  if (!path.starts_with('/') || !llvm::sys::fs::exists(path) ||
      llvm::sys::fs::is_directory(path))
    return std::make_error_code(std::errc::no_such_file_or_directory);
  if (auto stamp = stampOf(path); stamp && seen.insert(stamp->identity).second)
    budget.raiseBy(allowancePerByte * stamp->size);
  llvm::Expected<Blob> content = readFile(path);
  // The assembler would only say that it found no such file.
  if (!content)
    llvm::reportFatalUsageError(content.takeError());
  return std::make_unique<PreparedFile>(path, prepare(*content));
}

} // namespace kiln
