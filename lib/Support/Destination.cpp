#include "Support/Destination.h"

#include "llvm/Support/Path.h"

#include <sys/sysmacros.h>
#include <unistd.h>

namespace kiln {

static int descriptorNamedBy(llvm::StringRef link) {
  int number = -1;
  if (llvm::sys::path::filename(link).getAsInteger(10, number) ||
      realPath(llvm::sys::path::parent_path(link)) != realPath("/proc/self/fd"))
    return -1;
  return number;
}

Destination Destination::of(llvm::StringRef path) {
  constexpr unsigned mostLinks = 40;
  Destination found{path.str()};
  if (struct stat status = {}; ::stat(found.path.c_str(), &status) == 0)
    found.status = status;
  std::array<char, PATH_MAX> buffer;
  for (unsigned count = 0; count < mostLinks; ++count) {
    ssize_t size = ::readlink(found.path.c_str(), buffer.data(), buffer.size());
    if (size <= 0)
      break;
    found.descriptor = descriptorNamedBy(found.path);
    llvm::StringRef target(buffer.data(), size);
    // Another process's descriptor reads as "pipe:[N]", which is no path.
    if (found.descriptor >= 0 || (found.isStream() && target.ends_with("]")))
      break;
    found.path =
        target.starts_with("/")
            ? target.str()
            : joinPath(llvm::sys::path::parent_path(found.path), target);
  }
  return found;
}

bool Destination::isDiscarded() const {
  return status && S_ISCHR(status->st_mode) && status->st_rdev == makedev(1, 3);
}

bool Destination::isStandardOutput() const {
  struct stat output = {};
  return isStream() && status && !isDiscarded() &&
         ::fstat(STDOUT_FILENO, &output) == 0 &&
         output.st_dev == status->st_dev && output.st_ino == status->st_ino;
}

} // namespace kiln
