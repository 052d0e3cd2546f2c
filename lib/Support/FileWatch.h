// Learns which files a compiler depends on by watching it at work, so that no
// list of its options or its search rules has to be right.
#pragma once

#include "Support/FileRead.h"
#include "Support/Files.h"

namespace kiln {

/// A path as it was at the moment of the compiler's first use of it.
struct Sighting {
  /// It has a digest only if `isHashed`; otherwise `stamp` proves the content.
  FileRead file;
  std::string stamp;
  bool isHashed = false;
};

struct Sightings {
  std::vector<Sighting> files;
  /// Why these do not tell all that the result depends on, or all that the
  /// compiler did; empty if they do.
  std::string obstacle;

  /// Marks the files that `options` name, or that those files name.
  void markNamedBy(std::string options);
};

class FileWatch {
public:
  /// `module` is the library that other programs are watched with.
  static llvm::Expected<FileWatch> create(const std::string &module = "");

  int logDescriptor() const { return log.get(); }
  /// Adds what a program needs to be watched to its descriptors and variables.
  void attach(std::vector<int> &descriptors,
              std::vector<std::string> &environment) const;

  /// Empties the log. Obstacles call the compiler `who`. Paths stay relative
  /// if they start from `folder`.
  Sightings take(llvm::StringRef who, llvm::StringRef folder = "");

private:
  Descriptor log;
  Descriptor module;
  uint64_t inode = 0;
};

} // namespace kiln
