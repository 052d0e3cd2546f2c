// The arguments that `kiln run` passes to a kernel.
#pragma once

#include "Array.h"

namespace kiln {

struct KernelInput {
  enum Kind : uint8_t { Value, Buffer, Null, Struct, Local };
  static llvm::Expected<KernelInput> parse(llvm::StringRef word);

  /// What the kernel receives. A struct is laid out as C does it.
  std::string passedBytes() const;
  uint64_t size() const { return passedBytes().size(); }

  Kind kind;
  Array array;
  std::vector<KernelInput> members;
  /// Where a buffer's content came from, if from a file.
  std::string file;
  /// Of a buffer or of local memory, once it has its place on the device.
  uint64_t address = 0;
};

struct PlacedBuffer {
  /// "2", or "2.0" for the first member of argument 2.
  std::string position;
  KernelInput *input;
};

/// Those inside structs too, in the order in which they were written.
std::vector<PlacedBuffer>
findBuffers(llvm::MutableArrayRef<KernelInput> inputs);

} // namespace kiln
