// Preloaded, this has the disk fill up once FREE_BYTES more are written to it.
#define _GNU_SOURCE
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Atomic long written;

ssize_t write(int file, const void *bytes, size_t size) {
  struct stat status;
  // A file in memory has no name, and so no link.
  if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
      status.st_nlink > 0) {
    long room =
        atol(getenv("FREE_BYTES")) - (written += (long)size) + (long)size;
    if (room <= 0) {
      errno = ENOSPC;
      return -1;
    }
    size = room < (long)size ? (size_t)room : size;
  }
  return syscall(SYS_write, file, bytes, size);
}
