// Each function here logs its file first, and then does what the C library's
// would. This file runs inside other people's programs, so it needs nothing but
// that library, and makes system calls where it would otherwise call itself.

#include "Watch/Watch.h"

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dirent.h>
#include <dlfcn.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

namespace kiln::watch {

static int logFile = -1;

void logTo(int descriptor) { logFile = descriptor; }

static int statAt(int folder, const char *path, void *status, int flags) {
  return static_cast<int>(
      ::syscall(SYS_newfstatat, folder, path, status, flags));
}

static int openAt(int folder, const char *path, int flags, mode_t mode) {
  return static_cast<int>(::syscall(SYS_openat, folder, path, flags, mode));
}

/// These tell of the process or the machine, and hold none of a program's text.
static bool isExempt(std::string_view path) {
  for (std::string_view start : {"/proc/", "/sys/", "/dev/fd/", "/dev/std",
                                 "/dev/null", "/dev/tty", "/dev/urandom"})
    if (path.starts_with(start))
      return !path.starts_with("/proc/self/cwd");
  return false;
}

static uint32_t nameFolder(int folder, char (&name)[PATH_MAX]) {
  if (folder == AT_FDCWD)
    return ::getcwd(name, sizeof name) ? std::strlen(name) : 0;
  char link[32];
  std::snprintf(link, sizeof link, "/proc/self/fd/%d", folder);
  ssize_t size = ::readlink(link, name, sizeof name);
  return size < 0 ? 0 : size;
}

/// Returns memory to free, or null.
static void *copyContent(int folder, const char *path, Record &record) {
  constexpr off_t sizeLimit = 64 << 20;
  if (record.status.st_size > sizeLimit)
    return nullptr;
  int file = openAt(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK, 0);
  if (file < 0)
    return nullptr;
  size_t room = record.status.st_size + 1;
  void *content = std::malloc(room);
  ssize_t size = content ? ::read(file, content, room) : -1;
  ::close(file);
  record.hasContent = size >= 0;
  record.contentSize = record.hasContent ? size : 0;
  return content;
}

void note(Access access, const char *path, int folder) {
  if (logFile < 0 || !path || isExempt(path) ||
      (!*path && access != Access::Start && access != Access::Clock))
    return;
  int savedError = errno;
  Record record = {access};
  record.exists = statAt(folder, path, &record.status, 0) == 0;
  record.pathSize = std::strlen(path);
  char folderName[PATH_MAX];
  if (*path != '/')
    record.folderSize = nameFolder(folder, folderName);
  void *content = nullptr;
  if (access == Access::Read && record.exists &&
      S_ISREG(record.status.st_mode) && !isSettled(record.status))
    content = copyContent(folder, path, record);

  // One call, so that the records of several processes do not mix.
  iovec parts[] = {{&record, sizeof record},
                   {folderName, record.folderSize},
                   {const_cast<char *>(path), record.pathSize},
                   {content, record.contentSize}};
  size_t size =
      sizeof record + record.folderSize + record.pathSize + record.contentSize;
  if (::writev(logFile, parts, 4) != static_cast<ssize_t>(size))
    ::syscall(SYS_ftruncate, logFile, 0);
  std::free(content);
  errno = savedError;
}

static void noteOpening(int folder, const char *path, int flags) {
  // What is appended to is a log, such as a wrapper script's.
  if (flags & O_APPEND)
    return;
  bool writes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_CREAT);
  note(writes ? Access::Write : Access::Read, path, folder);
}

static int watchedOpen(int folder, const char *path, int flags, mode_t mode) {
  noteOpening(folder, path, flags);
  return openAt(folder, path, flags, mode);
}

static int watchedStat(int folder, const char *path, void *status, int flags) {
  note(Access::Look, path, folder);
  return statAt(folder, path, status, flags);
}

template <typename Function>
static Function *original(const char *name) {
  return reinterpret_cast<Function *>(::dlsym(RTLD_NEXT, name));
}

// The C library's headers declare these names, some with other types, so each
// stand-in has the name only as its symbol.
// NOLINTBEGIN(misc-use-internal-linkage, bugprone-macro-parentheses)
#define STAND_IN(Result, name, parameters, ...)                                \
  [[gnu::visibility("default")]] Result standIn##name parameters asm(#name);   \
  Result standIn##name parameters { return (__VA_ARGS__); }
#define STAND_INS(Result, name, ...)                                           \
  STAND_IN(Result, name, __VA_ARGS__)                                          \
  STAND_IN(Result, name##64, __VA_ARGS__)

// clang-format off
STAND_INS(int, open, (const char *path, int flags, mode_t mode),
          watchedOpen(AT_FDCWD, path, flags, mode))
STAND_INS(int, openat, (int folder, const char *path, int flags, mode_t mode),
          watchedOpen(folder, path, flags, mode))
// Fortified programs call these two.
STAND_IN(int, __open_2, (const char *path, int flags),
         watchedOpen(AT_FDCWD, path, flags, 0))
STAND_IN(int, __open64_2, (const char *path, int flags),
         watchedOpen(AT_FDCWD, path, flags, 0))
STAND_INS(FILE *, fopen, (const char *path, const char *mode),
          noteOpening(AT_FDCWD, path, *mode == 'a' ? O_APPEND : *mode == 'w' ? O_WRONLY : O_RDONLY),
          original<FILE *(const char *, const char *)>("fopen64")(path, mode))

STAND_INS(int, stat, (const char *path, void *status),
          watchedStat(AT_FDCWD, path, status, 0))
STAND_INS(int, lstat, (const char *path, void *status),
          watchedStat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW))
STAND_INS(int, fstatat, (int folder, const char *path, void *status, int flags),
          watchedStat(folder, path, status, flags))
// Programs that were built for glibc before 2.33 call these two.
STAND_INS(int, __xstat, (int, const char *path, void *status),
          watchedStat(AT_FDCWD, path, status, 0))
STAND_INS(int, __lxstat, (int, const char *path, void *status),
          watchedStat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW))
STAND_IN(int, access, (const char *path, int mode),
         note(Access::Look, path),
         static_cast<int>(::syscall(SYS_faccessat, AT_FDCWD, path, mode)))

STAND_IN(DIR *, opendir, (const char *path),
         note(Access::List, path),
         original<DIR *(const char *)>("opendir")(path))
STAND_IN(int, rename, (const char *from, const char *to),
         note(Access::Write, to),
         original<int(const char *, const char *)>("rename")(from, to))
STAND_IN(void *, dlopen, (const char *path, int flags),
         note(Access::Load, path),
         original<void *(const char *, int)>("dlopen")(path, flags))

// clang gets __DATE__, __TIME__ and __TIMESTAMP__ through these, unless
// SOURCE_DATE_EPOCH has fixed them.
STAND_IN(tm *, localtime, (const time_t *time),
         note(Access::Clock, ""),
         original<tm *(const time_t *)>("localtime")(time))
STAND_IN(tm *, localtime_r, (const time_t *time, tm *parts),
         note(Access::Clock, ""),
         original<tm *(const time_t *, tm *)>("localtime_r")(time, parts))
// clang-format on
// NOLINTEND(misc-use-internal-linkage, bugprone-macro-parentheses)

} // namespace kiln::watch
