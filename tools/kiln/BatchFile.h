// Batch files are JSON Lines. Each line is an object with "input" (a path, or a
// list of them), any options by their keys, and optionally "version": 1.
#pragma once

#include "Job/Request.h"

#include <istream>

namespace kiln {

/// Hands out lines one at a time, so that memory does not grow with the file.
class BatchFile {
public:
  /// "-" is standard input.
  static llvm::Expected<std::unique_ptr<BatchFile>>
  open(const std::string &path);

  struct Line {
    uint32_t number;
    std::string text;
  };
  /// The next line that is not blank; nothing at the end.
  llvm::Expected<std::optional<Line>> next();

  std::string name;
  /// Unknown for a pipe.
  std::optional<size_t> jobCount;
  /// With the files that the lines name, unless it is a pipe.
  FileLedger files;

private:
  llvm::Error survey();

  std::unique_ptr<std::istream> stream;
  std::vector<char> buffer;
  uint32_t linesRead = 0;
};

llvm::Expected<Request> parseBatchLine(llvm::StringRef line);

} // namespace kiln
