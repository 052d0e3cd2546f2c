#include "Support/Files.h"

#include "Support/Wire.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

namespace fs = llvm::sys::fs;
using llvm::sys::RetryAfterSignal;

namespace kiln {

Descriptor::~Descriptor() {
  if (number >= 0)
    ::close(number);
}

std::string lastError() { return llvm::sys::StrError(errno); }

llvm::Expected<Blob> readFile(llvm::StringRef path) {
  Descriptor file(::open(path.str().c_str(), O_RDONLY | O_CLOEXEC));
  std::optional<std::string> bytes = file ? readAll(file.get()) : std::nullopt;
  if (!bytes)
    return failIn(path, "cannot read: {0}", lastError());
  return Blob(std::move(*bytes));
}

llvm::Expected<Blob> mapFile(llvm::StringRef path) {
  if (!fs::is_regular_file(path))
    return readFile(path);
  auto buffer = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                            /*RequiresNullTerminator=*/false);
  if (!buffer)
    return failIn(path, "cannot read: {0}", buffer.getError().message());
  llvm::StringRef bytes = (*buffer)->getBuffer();
  return Blob(std::shared_ptr<llvm::MemoryBuffer>(std::move(*buffer)), bytes);
}

std::optional<std::string> readAll(int descriptor) {
  // An endless device such as /dev/zero must not exhaust the caller's memory.
  constexpr size_t streamLimit = size_t(1) << 31;
  struct stat status = {};
  if (::fstat(descriptor, &status) != 0)
    return std::nullopt;
  bool regular = S_ISREG(status.st_mode);
  // The files of /proc claim to be empty.
  std::string bytes(regular && status.st_size ? status.st_size + 1 : 4096,
                    '\0');
  size_t size = 0;
  while (true) {
    if (size == bytes.size()) {
      if (size >= streamLimit) {
        errno = EFBIG;
        return std::nullopt;
      }
      bytes.resize(size * 2);
    }
    char *end = bytes.data() + size;
    size_t room = bytes.size() - size;
    ssize_t count =
        regular ? RetryAfterSignal(-1, ::pread, descriptor, end, room, size)
                : RetryAfterSignal(-1, ::read, descriptor, end, room);
    if (count < 0)
      return std::nullopt;
    if (count == 0)
      break;
    size += count;
  }
  bytes.resize(size);
  return bytes;
}

bool writeAll(int descriptor, llvm::StringRef bytes) {
  while (!bytes.empty()) {
    ssize_t count =
        RetryAfterSignal(-1, ::write, descriptor, bytes.data(), bytes.size());
    if (count < 0)
      return false;
    bytes = bytes.drop_front(count);
  }
  return true;
}

std::optional<FileStamp> stampOf(const std::string &path) {
  struct stat status = {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    return std::nullopt;
  return FileStamp{wire::encode(status.st_dev, status.st_ino, status.st_size,
                                status.st_ctim.tv_sec, status.st_ctim.tv_nsec),
                   static_cast<uint64_t>(status.st_size),
                   status.st_ctim.tv_sec + 2 <= ::time(nullptr)};
}

llvm::Expected<Descriptor> createMemoryFile(llvm::StringRef bytes) {
  Descriptor file;
  KILN_TRY(refillMemoryFile(file, bytes));
  return file;
}

llvm::Error refillMemoryFile(Descriptor &file, llvm::StringRef bytes) {
  if (!file)
    file = Descriptor(::memfd_create("kiln", MFD_CLOEXEC));
  auto rewind = [&] { return ::lseek(file.get(), 0, SEEK_SET) == 0; };
  if (!file || !rewind() || !writeAll(file.get(), bytes) || !rewind() ||
      ::ftruncate(file.get(), static_cast<off_t>(bytes.size())) != 0)
    return fail("cannot create a file in memory: {0}", lastError());
  return llvm::Error::success();
}

std::string descriptorPath(int descriptor) {
  return text("/proc/self/fd/{0}", descriptor);
}

std::string joinPath(llvm::StringRef folder, const llvm::Twine &name) {
  llvm::SmallString<256> path(folder);
  llvm::sys::path::append(path, name);
  return std::string(path);
}

std::string absolutePath(llvm::StringRef path) {
  llvm::SmallString<256> result;
  if (llvm::sys::path::is_absolute(path) || fs::real_path(".", result))
    result = path;
  else
    llvm::sys::path::append(result, path);
  llvm::sys::path::remove_dots(result);
  return std::string(result);
}

std::vector<std::string> listFolder(llvm::StringRef folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error))
    names.push_back(llvm::sys::path::filename(entry->path()).str());
  llvm::sort(names);
  return names;
}

llvm::Error createFolders(llvm::StringRef folder) {
  if (folder.empty())
    return llvm::Error::success();
  if (std::error_code error =
          fs::create_directories(folder, /*IgnoreExisting=*/true, fs::all_all))
    return failIn(folder, "cannot create the folder: {0}", error.message());
  if (!fs::is_directory(folder))
    return failIn(folder, "is a file, but a folder is needed");
  return llvm::Error::success();
}

llvm::Expected<std::string> createTemporaryFolder(llvm::StringRef parent,
                                                  llvm::StringRef prefix) {
  std::string place = absolutePath(parent.empty() ? "/tmp" : parent);
  std::string folder = joinPath(place, prefix + "XXXXXX");
  if (!::mkdtemp(folder.data()))
    return failIn(place, "cannot create a temporary folder: {0}", lastError());
  return folder;
}

FileTransaction::~FileTransaction() {
  for (const Rename &rename : renames)
    ::unlink(rename.from.c_str());
}

llvm::Error FileTransaction::add(llvm::StringRef path, Blob bytes,
                                 bool executable) {
  llvm::SmallString<256> destination(path);
  struct stat old = {};
  bool exists = ::stat(destination.c_str(), &old) == 0;
  if (exists && S_ISDIR(old.st_mode))
    return failIn(path, "cannot write: it is a folder");
  if (exists && !S_ISREG(old.st_mode)) {
    streams.emplace_back(path, std::move(bytes));
    return llvm::Error::success();
  }
  // Write through a symbolic link, as opening the file would.
  if (exists && fs::real_path(path, destination))
    destination = path;

  uint64_t unique = 0;
  if (::getrandom(&unique, sizeof unique, 0) < 0)
    return failIn(path, "cannot write: {0}", lastError());
  std::string temporary = joinPath(llvm::sys::path::parent_path(destination),
                                   text("{0}{1:x-16}", temporaryMark, unique));
  Descriptor file(::open(temporary.c_str(),
                         O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                         executable ? 0777 : 0666));
  if (!file)
    return failIn(path, "cannot write: {0}", lastError());
  renames.push_back({std::move(temporary), std::string(destination)});
  if (exists && !executable)
    ::fchmod(file.get(), old.st_mode & 0777);
  // A network file system may report a full disk only on closing.
  if (!writeAll(file.get(), bytes.str()) || ::close(file.release()) != 0)
    return failIn(path, "cannot write: {0}", lastError());
  return llvm::Error::success();
}

llvm::Error FileTransaction::commit() {
  for (const auto &[path, bytes] : std::exchange(streams, {})) {
    Descriptor stream(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!stream || !writeAll(stream.get(), bytes.str()))
      return failIn(path, "cannot write: {0}", lastError());
  }
  for (const Rename &rename : renames)
    if (::rename(rename.from.c_str(), rename.to.c_str()) != 0)
      return failIn(rename.to, "cannot write: {0}", lastError());
  renames.clear();
  return llvm::Error::success();
}

llvm::Error writeFile(llvm::StringRef path, Blob bytes) {
  FileTransaction transaction;
  KILN_TRY(transaction.add(path, std::move(bytes)));
  return transaction.commit();
}

} // namespace kiln
