#pragma once

#include "Support/Blob.h"
#include "Support/Diagnostic.h"

#include "llvm/ADT/ArrayRef.h"

namespace kiln {

/// How a file stored its text.
struct Encoding {
  bool isUtf16 = false;
  /// Of UTF-8's byte-order mark, if there was one.
  size_t markSize = 0;
};

/// UTF-8 with LF line ends, from text that may have a byte-order mark, be
/// UTF-16, or end its lines with CRLF or CR. Every text input comes through
/// here. Bytes that are no text keep their NULs, by which a caller can tell.
Blob decodeText(const Blob &bytes, Encoding *found = nullptr);

/// The choice closest to `word`; empty if none is close.
std::string nearest(llvm::StringRef word, llvm::ArrayRef<std::string> choices);

/// "a", "a or b", "a, b or c".
std::string listWith(llvm::StringRef conjunction,
                     llvm::ArrayRef<std::string> items);
std::string replaceAll(llvm::StringRef text, llvm::StringRef from,
                       llvm::StringRef to);

/// `rows` as lines with aligned columns. `alignment` has an 'l' or an 'r' for
/// each column.
std::vector<std::string>
alignColumns(llvm::StringRef alignment,
             llvm::ArrayRef<std::vector<std::string>> rows);

/// `word` as one word of a POSIX shell.
std::string quoteForShell(llvm::StringRef word);

/// "1 wave", "2 waves".
std::string countOf(uint64_t count, llvm::StringRef noun);
/// "512 B", "1.5 MiB".
std::string humanSize(uint64_t bytes);

/// Replaces control characters, so that a name from a file cannot steer a
/// terminal. Tabs and line ends stay if `keepLayout` is set.
std::string printable(llvm::StringRef text, bool keepLayout = false);
/// Makes `name` a single, visible path component.
std::string safeFileName(llvm::StringRef name);
/// `text` with invalid UTF-8 replaced, as JSON needs.
std::string validUtf8(llvm::StringRef text);

/// The number, from 1, of the line that holds byte `offset`.
uint32_t lineAt(llvm::StringRef source, size_t offset);
/// The line with that number, without its end.
llvm::StringRef lineNumbered(llvm::StringRef source, uint32_t number);

/// Turns a line of the preprocessor's output into the file and line that it
/// came from, by the marks of the form `# 12 "file"`. Without one, `file`
/// stays.
void followLineMarks(llvm::StringRef source, std::string &file, uint32_t &line);

} // namespace kiln
