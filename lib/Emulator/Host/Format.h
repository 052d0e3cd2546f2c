// printf's formatting, for a format and arguments that cannot be trusted.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace kiln::emulator {

/// The arguments of one printf, one after the other.
class PrintfArguments {
public:
  /// HIP's way: eight bytes for a number, and strings in place, padded to that.
  explicit PrintfArguments(llvm::StringRef bytes) : bytes(bytes) {}
  /// OpenCL's way: the compiler gives each one's size.
  PrintfArguments(llvm::StringRef bytes, llvm::ArrayRef<uint32_t> sizes)
      : bytes(bytes), sizes(sizes) {}

  /// Each is unset if no argument is left.
  std::optional<llvm::StringRef> takeNumber();
  std::optional<llvm::StringRef> takeString();

private:
  std::optional<llvm::StringRef> take(size_t usualSize);

  llvm::StringRef bytes;
  std::optional<llvm::ArrayRef<uint32_t>> sizes;
};

/// What C's printf, or OpenCL's with its vectors, would print. A conversion
/// that is not known, lacks its argument or is wider than a mebibyte is copied
/// as it stands. `%n` takes its argument and does nothing.
std::string formatText(llvm::StringRef format, PrintfArguments arguments);

} // namespace kiln::emulator
