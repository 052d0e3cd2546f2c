#include "Support/Temporaries.h"

#include "Support/Digest.h"
#include "Support/Threads.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

using llvm::StringRef;

namespace kiln {

static Descriptor openToLock(const std::string &path) {
  return Descriptor(
      ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
}

/// The path may have gone to another file between the opening and the lock.
static bool isStillAt(const Descriptor &file, const std::string &path) {
  struct stat opened = {};
  struct stat named = {};
  return ::fstat(file.get(), &opened) == 0 &&
         ::lstat(path.c_str(), &named) == 0 && opened.st_dev == named.st_dev &&
         opened.st_ino == named.st_ino;
}

void removeIfAbandoned(const std::string &path) {
  Descriptor file = openToLock(path);
  if (file && ::flock(file.get(), LOCK_EX | LOCK_NB) == 0 &&
      isStillAt(file, path) && ::unlink(path.c_str()) != 0)
    std::ignore = llvm::sys::fs::remove_directories(path);
}

static std::string placeFor(StringRef parent) {
  return absolutePath(parent.empty() ? "/tmp" : parent);
}

llvm::ErrorOr<std::string> createUniqueFolder(StringRef parent,
                                              StringRef prefix) {
  std::string folder = joinPath(placeFor(parent), prefix + "XXXXXX");
  if (!::mkdtemp(folder.data()))
    return llvm::errnoAsErrorCode();
  return folder;
}

llvm::Error cannotCreateFolderIn(StringRef parent, std::error_code cause) {
  return failIn(placeFor(parent), "cannot create a temporary folder: {0}",
                cause.message());
}

static std::string prefixOfThisMachine() {
  utsname machine = {};
  ::uname(&machine);
  return text("{0}{1}-", temporaryMark,
              Digest::of(machine.nodename).hex().substr(0, 8));
}

/// A batch writes thousands of files to one folder, and must not list it for
/// each of them.
static bool isFirstVisit(StringRef folder) {
  static auto &visited = *new llvm::StringSet<>;
  std::unique_lock<std::mutex> lock = holdOffFork();
  return visited.insert(folder).second;
}

/// Over a network, another machine's lock on a folder does not show.
static void sweep(StringRef parent, StringRef ownPrefix) {
  constexpr time_t day = time_t(24) * 3600;
  for (StringRef name : listFolder(parent)) {
    if (!name.starts_with(temporaryMark))
      continue;
    std::string path = joinPath(parent, name);
    struct stat status = {};
    if (::lstat(path.c_str(), &status) == 0 && status.st_uid == ::geteuid() &&
        (name.starts_with(ownPrefix) ||
         status.st_mtim.tv_sec < ::time(nullptr) - day))
      removeIfAbandoned(path);
  }
}

llvm::ErrorOr<TemporaryFolder> TemporaryFolder::create(StringRef parent) {
  std::string prefix = prefixOfThisMachine();
  std::string place = placeFor(parent);
  if (isFirstVisit(place))
    sweep(place, prefix);
  // Another process may sweep the folder away before it is locked.
  while (true) {
    llvm::ErrorOr<std::string> path = createUniqueFolder(parent, prefix);
    if (!path)
      return path.getError();
    Descriptor lock = openToLock(*path);
    if (!lock && errno != ENOENT)
      return llvm::errnoAsErrorCode();
    // Where there are no locks, nothing is swept either.
    if (lock &&
        (::flock(lock.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
        isStillAt(lock, *path))
      return TemporaryFolder(std::move(*path), std::move(lock));
  }
}

TemporaryFolder::~TemporaryFolder() {
  if (lock && ::rmdir(place.c_str()) != 0)
    std::ignore = llvm::sys::fs::remove_directories(place);
}

} // namespace kiln
