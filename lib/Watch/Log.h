// The log that a watched process keeps of its dealings with files. It starts
// with `logHeading`. Each record is followed by its folder, path and content.
#pragma once

#include <cstdint>
#include <ctime>
#include <string_view>
#include <sys/stat.h>

namespace kiln::watch {

/// A process that cannot add to the log empties it, which removes this.
constexpr std::string_view logHeading = "kiln watch\n";

/// Tells a program where the log is: "DESCRIPTOR:INODE".
constexpr const char *logVariable = "KILN_WATCH_LOG";

enum class Access : uint8_t {
  /// A process begins to keep the log.
  Start,
  /// It asks whether the path exists.
  Look,
  Read,
  List,
  /// It runs the code of this program or shared library.
  Load,
  Write,
  /// It asks for the local time.
  Clock,
};

struct Record {
  Access access;
  bool exists;
  /// Given for a file that is read before it has settled.
  bool hasContent;
  struct stat status;
  /// That of the folder which a relative path starts from.
  uint32_t folderSize;
  uint32_t pathSize;
  uint64_t contentSize;
};

/// False while a further change could fall in the same tick of a coarse clock,
/// and so leave the file's status as it is.
inline bool isSettled(const struct stat &status) {
  return status.st_ctim.tv_sec + 2 <= ::time(nullptr);
}

} // namespace kiln::watch
