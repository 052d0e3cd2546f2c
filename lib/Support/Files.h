#pragma once

#include "Support/Blob.h"
#include "Support/Diagnostic.h"

#include <sys/stat.h>
#include <utility>

namespace kiln {

/// Owns a file descriptor.
class Descriptor {
public:
  Descriptor() = default;
  explicit Descriptor(int number) : number(number) {}
  Descriptor(Descriptor &&other) noexcept
      : number(std::exchange(other.number, -1)) {}
  Descriptor &operator=(Descriptor &&other) noexcept {
    std::swap(number, other.number);
    return *this;
  }
  ~Descriptor();

  int get() const { return number; }
  int release() { return std::exchange(number, -1); }
  explicit operator bool() const { return number >= 0; }

private:
  int number = -1;
};

/// The text for the current `errno`.
std::string lastError();

/// The most that is copied into memory from one file or stream.
constexpr uint64_t inputSizeLimit = uint64_t(1) << 30;
/// The error for an input that is past it.
llvm::Error tooLarge(llvm::StringRef name);

/// Copies the file, so later changes to it do not show.
llvm::Expected<Blob> readFile(llvm::StringRef path);
llvm::Expected<Blob> readOpenFile(int descriptor, llvm::StringRef name);
/// Maps the file when it is large.
llvm::Expected<Blob> mapFile(llvm::StringRef path);
/// Reads a file from its start, or a stream to its end or to the limit.
std::optional<std::string> readAll(int descriptor);
bool writeAll(int descriptor, llvm::StringRef bytes);

struct FileStamp {
  /// Changes whenever the content does: device, inode, size and change time.
  std::string identity;
  uint64_t size;
  /// As `watch::isSettled`.
  bool settled;
};
std::string identityOf(const struct stat &status);
/// Nothing unless `path` is a regular file.
std::optional<FileStamp> stampOf(const std::string &path);

/// A file without a name that holds `bytes`.
llvm::Expected<Descriptor> createMemoryFile(llvm::StringRef bytes = "");
/// The same, but in `file` if that is open, which is quicker.
llvm::Error refillMemoryFile(Descriptor &file, llvm::StringRef bytes = "");
/// The path under which a process opens one of its own descriptors.
std::string descriptorPath(int descriptor);

std::string joinPath(llvm::StringRef folder, const llvm::Twine &name);
std::string absolutePath(llvm::StringRef path);
/// With all links resolved; empty if there is no such file.
std::string realPath(const llvm::Twine &path);
/// Empty if it has been deleted.
std::string currentFolder();
/// The names in a folder, sorted; none if it cannot be read.
std::vector<std::string> listFolder(llvm::StringRef folder);
llvm::Error createFolders(llvm::StringRef folder);

} // namespace kiln
