// Each reader of untrusted bytes, as a function that must survive any input.
#pragma once

#include "Support/Blob.h"

#include "llvm/ADT/ArrayRef.h"

namespace kiln {

struct FuzzedReader {
  llvm::StringLiteral name;
  /// Whether the input was accepted. Aborts if a property does not hold.
  bool (*read)(const Blob &input);
};

llvm::ArrayRef<FuzzedReader> fuzzedReaders();

} // namespace kiln
