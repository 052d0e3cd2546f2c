#pragma once

#include "Support/Destination.h"
#include "Support/Temporaries.h"

#include <map>

namespace kiln {

/// Writes files beside their destinations, and gives them their names once all
/// are whole. What was not committed is removed.
class FileTransaction {
public:
  llvm::Error add(llvm::StringRef path, Blob bytes, bool executable = false);
  llvm::Error commit();

private:
  struct Pending {
    /// As the user gave it.
    std::string name;
    Destination destination;
    /// A file is either open and without a name, or at `temporary`.
    Descriptor file;
    std::string temporary;
    /// For a stream.
    Blob bytes;
  };

  llvm::Expected<std::string> newTemporaryPath(const Pending &entry);
  llvm::Error publish(Pending &entry);

  std::vector<Pending> pending;
  std::map<std::string, TemporaryFolder> folders;
  size_t namesGiven = 0;
};

/// A transaction of one file.
llvm::Error writeFile(llvm::StringRef path, Blob bytes);

} // namespace kiln
