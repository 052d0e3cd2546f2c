// The types of what buffers hold.
#pragma once

#include "Support/Diagnostic.h"

#include "llvm/ADT/APFloat.h"

namespace kiln {

struct ElementType {
  /// "f32".
  llvm::StringLiteral name;
  unsigned size;
  /// Set for floating-point types.
  const llvm::fltSemantics &(*semantics)() = nullptr;

  bool isSigned() const { return name.starts_with("i"); }
  /// For floating-point types; exact.
  double real(uint64_t bits) const;
  /// The shortest text that reads back as the same element.
  std::string show(uint64_t bits) const;
  llvm::Expected<uint64_t> parse(llvm::StringRef given) const;
};
/// Null if there is none of that name.
const ElementType *findElementType(llvm::StringRef name);
/// "i8, i16, ... and f64".
std::string listElementTypes();

} // namespace kiln
