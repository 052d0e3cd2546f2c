// Preloaded, this has the disk fill up once FREE_BYTES more are written to it.
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Atomic long written;

static int isInMemory(int file) {
  char link[32];
  char name[8] = {0};
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  return readlink(link, name, sizeof name - 1) > 0 &&
         strcmp(name, "/memfd:") == 0;
}

ssize_t write(int file, const void *bytes, size_t size) {
  struct stat status;
  if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
      !isInMemory(file)) {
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
