// Starts the watch in a program that kiln runs; see Watch/Watch.h.

#include "Watch/Watch.h"

#include <cstdlib>
#include <cstring>
#include <link.h>

using namespace kiln::watch;

static int noteLibrary(dl_phdr_info *library, size_t /*size*/,
                       void * /*unused*/) {
  // The program itself has no name here, and the kernel's library no folder.
  if (std::strchr(library->dlpi_name, '/'))
    note(Access::Load, library->dlpi_name);
  return 0;
}

[[gnu::constructor]] static void startWatching() {
  char *place = std::getenv(logVariable);
  if (!place)
    return;
  int descriptor = static_cast<int>(std::strtol(place, &place, 10));
  // A wrapper may have closed the log, and given its number to another file.
  struct stat status = {};
  if (*place != ':' || ::fstat(descriptor, &status) != 0 ||
      status.st_ino != std::strtoull(place + 1, nullptr, 10))
    return;
  logTo(descriptor);
  note(Access::Start, "");
  ::dl_iterate_phdr(noteLibrary, nullptr);
}
