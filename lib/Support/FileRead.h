#pragma once

#include "Support/Digest.h"

namespace kiln {

/// What a compiler found at a path, which a cache hit has to find there too.
struct FileRead {
  enum Kind : uint8_t {
    /// A file that it read; the digest is of the bytes.
    Content,
    /// A shared library that it ran; the digest stands for the code.
    Program,
    /// A folder that it listed; the digest is of the names.
    Listing,
    // It only looked.
    SomeFile,
    SomeFolder,
    Absent,
    /// The path is that of the current folder, from which it made others.
    CurrentFolder,
  };
  /// What a file's content is to the user.
  enum Use : uint8_t {
    /// The compiler's own business, such as the system's release file.
    Incidental,
    /// A source or a header.
    Header,
    /// An option or an assembler directive names it.
    Named,
  };

  std::string path;
  Kind kind = Content;
  Digest digest;
  Use use = Incidental;
};

} // namespace kiln
