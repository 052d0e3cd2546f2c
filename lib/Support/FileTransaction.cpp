// A file that has no name until it is whole leaves nothing behind when the
// process is killed. Where the file system has no such files, or there are too
// many to keep open, they wait in a temporary folder.

#include "Support/FileTransaction.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

using llvm::StringRef;

namespace kiln {

static std::string folderOf(const Destination &destination) {
  StringRef folder = llvm::sys::path::parent_path(destination.path);
  return folder.empty() ? "." : folder.str();
}

static llvm::Error cannotWrite(StringRef path) {
  return failIn(path, "cannot write: {0}", lastError());
}

llvm::Expected<std::string>
FileTransaction::newTemporaryPath(const Pending &entry) {
  std::string parent = folderOf(entry.destination);
  if (!folders.contains(parent)) {
    llvm::ErrorOr<TemporaryFolder> made = TemporaryFolder::create(parent);
    if (!made)
      return failIn(entry.name, "cannot write: {0}", made.getError().message());
    folders.emplace(parent, std::move(*made));
  }
  return joinPath(folders.at(parent).path(), llvm::Twine(namesGiven++));
}

llvm::Error FileTransaction::add(StringRef path, Blob bytes, bool executable) {
  constexpr size_t mostKeptOpen = 16;
  Pending entry{path.str(), Destination::of(path)};
  const std::optional<struct stat> &old = entry.destination.status;
  if (old && S_ISDIR(old->st_mode))
    return failIn(path, "cannot write: it is a folder");
  if (entry.destination.isStream()) {
    entry.bytes = std::move(bytes);
    pending.push_back(std::move(entry));
    return llvm::Error::success();
  }
  if (!old && llvm::sys::fs::is_symlink_file(entry.destination.path))
    return failIn(path, "cannot write: its symbolic links form a loop");

  mode_t mode = executable ? 0777 : 0666;
  if (pending.size() < mostKeptOpen)
    entry.file = Descriptor(::open(folderOf(entry.destination).c_str(),
                                   O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  if (!entry.file) {
    KILN_ASSIGN(entry.temporary, newTemporaryPath(entry));
    entry.file = Descriptor(
        ::open(entry.temporary.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, mode));
  }
  if (entry.file && old && !executable)
    ::fchmod(entry.file.get(), old->st_mode & 0777);
  // A network file system may report a full disk only on closing.
  if (!entry.file || !writeAll(entry.file.get(), bytes.str()) ||
      (!entry.temporary.empty() && ::close(entry.file.release()) != 0))
    return cannotWrite(path);
  pending.push_back(std::move(entry));
  return llvm::Error::success();
}

static bool giveName(const Descriptor &file, const std::string &path) {
  return ::linkat(AT_FDCWD, descriptorPath(file.get()).c_str(), AT_FDCWD,
                  path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

llvm::Error FileTransaction::publish(Pending &entry) {
  const std::string &path = entry.destination.path;
  if (entry.file && !entry.destination.status && giveName(entry.file, path))
    return llvm::Error::success();
  // Only a rename replaces a file, so this one needs a name for a moment. The
  // name is fixed, so that the next writer finds what a kill left under it.
  std::string handover =
      joinPath(folderOf(entry.destination), temporaryMark + "next");
  if (entry.file && ::flock(entry.file.get(), LOCK_EX | LOCK_NB) == 0 &&
      giveName(entry.file, handover)) {
    entry.temporary = handover;
  } else if (entry.file) {
    removeIfAbandoned(handover);
    KILN_ASSIGN(entry.temporary, newTemporaryPath(entry));
    if (!giveName(entry.file, entry.temporary))
      return cannotWrite(entry.name);
  }
  if (::rename(entry.temporary.c_str(), path.c_str()) == 0)
    return llvm::Error::success();
  llvm::Error error = cannotWrite(entry.name);
  ::unlink(entry.temporary.c_str());
  return error;
}

/// Opening a descriptor's path anew would lose its place in its file.
static bool writeStream(const Destination &stream, StringRef bytes) {
  if (stream.descriptor >= 0)
    return writeAll(stream.descriptor, bytes);
  Descriptor opened(
      ::open(stream.path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
  return opened && writeAll(opened.get(), bytes);
}

llvm::Error FileTransaction::commit() {
  std::vector<Pending> entries = std::exchange(pending, {});
  for (const Pending &entry : entries)
    if (entry.destination.isStream() &&
        !writeStream(entry.destination, entry.bytes.str()))
      return cannotWrite(entry.name);
  for (Pending &entry : entries)
    if (!entry.destination.isStream())
      KILN_TRY(publish(entry));
  folders.clear();
  return llvm::Error::success();
}

llvm::Error writeFile(StringRef path, Blob bytes) {
  FileTransaction transaction;
  KILN_TRY(transaction.add(path, std::move(bytes)));
  return transaction.commit();
}

} // namespace kiln
