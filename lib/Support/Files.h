#pragma once

#include "Support/Blob.h"
#include "Support/Diagnostic.h"

#include <utility>

namespace kiln {

/// Owns a file descriptor.
class Descriptor {
public:
  explicit Descriptor(int number = -1) : number(number) {}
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
  int number;
};

/// The text for the current `errno`.
std::string lastError();

/// Copies the file, so later changes to it do not show.
llvm::Expected<Blob> readFile(llvm::StringRef path);
/// Maps the file when it is large.
llvm::Expected<Blob> mapFile(llvm::StringRef path);
/// Reads a file from its start, or a stream to its end.
std::optional<std::string> readAll(int descriptor);
bool writeAll(int descriptor, llvm::StringRef bytes);

struct FileStamp {
  /// Changes whenever the content does: device, inode, size and change time.
  std::string identity;
  uint64_t size;
  /// False while a further change could fall in the same tick of a coarse
  /// clock, and so keep the identity.
  bool settled;
};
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
/// The names in a folder, sorted; none if it cannot be read.
std::vector<std::string> listFolder(llvm::StringRef folder);
llvm::Error createFolders(llvm::StringRef folder);
/// A new folder in `parent`, or else in /tmp, that only this user can enter.
llvm::Expected<std::string> createTemporaryFolder(llvm::StringRef parent,
                                                  llvm::StringRef prefix);

/// Writes files beside their destinations, and renames them once all are
/// whole. What was not committed is removed.
class FileTransaction {
public:
  FileTransaction() = default;
  FileTransaction(const FileTransaction &) = delete;
  FileTransaction &operator=(const FileTransaction &) = delete;
  ~FileTransaction();

  llvm::Error add(llvm::StringRef path, Blob bytes, bool executable = false);
  llvm::Error commit();

  /// Part of the name of every file that is still being written.
  static constexpr llvm::StringLiteral temporaryMark = ".kiln-tmp-";

private:
  struct Rename {
    std::string from;
    std::string to;
  };
  std::vector<Rename> renames;
  /// Devices and pipes, which a rename would destroy.
  std::vector<std::pair<std::string, Blob>> streams;
};

/// A transaction of one file.
llvm::Error writeFile(llvm::StringRef path, Blob bytes);

} // namespace kiln
