#include "Codegen/IncludedFiles.h"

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

llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>>
IncludedFiles::openFileForRead(const llvm::Twine &path) {
  auto bytes = getUnderlyingFS().getBufferForFile(path);
  if (!bytes)
    return bytes.getError();
  Blob content((*bytes)->getBuffer().str());
  filesRead.push_back({path.str(), Digest::of(content.str())});
  return std::make_unique<PreparedFile>(path.str(), prepare(content));
}

} // namespace kiln
