#include "Support/Files.h"

#include "Support/Wire.h"
#include "Watch/Log.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <fcntl.h>
#include <sys/mman.h>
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

llvm::Error tooLarge(llvm::StringRef name) {
  return failIn(name, "this is larger than {0} GiB, the limit for an input",
                inputSizeLimit >> 30);
}

llvm::Expected<Blob> readOpenFile(int descriptor, llvm::StringRef name) {
  if (struct stat status = {};
      ::fstat(descriptor, &status) == 0 &&
      static_cast<uint64_t>(status.st_size) > inputSizeLimit)
    return tooLarge(name);
  std::optional<std::string> bytes = readAll(descriptor);
  if (bytes)
    return Blob(std::move(*bytes));
  return errno == EFBIG ? tooLarge(name)
                        : failIn(name, "cannot read: {0}", lastError());
}

llvm::Expected<Blob> readFile(llvm::StringRef path) {
  Descriptor file(::open(path.str().c_str(), O_RDONLY | O_CLOEXEC));
  if (!file)
    return failIn(path, "cannot read: {0}", lastError());
  return readOpenFile(file.get(), path);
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
      // An endless device such as /dev/zero must not exhaust the memory.
      if (size >= inputSizeLimit) {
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

std::string identityOf(const struct stat &status) {
  return wire::encode(status.st_dev, status.st_ino, status.st_size,
                      status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

std::optional<FileStamp> stampOf(const std::string &path) {
  struct stat status = {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    return std::nullopt;
  return FileStamp{identityOf(status), static_cast<uint64_t>(status.st_size),
                   watch::isSettled(status)};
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

std::string realPath(const llvm::Twine &path) {
  llvm::SmallString<256> real;
  return fs::real_path(path, real) ? "" : std::string(real);
}

std::string currentFolder() {
  std::array<char, PATH_MAX> name{};
  return ::getcwd(name.data(), name.size()) ? name.data() : "";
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

} // namespace kiln
