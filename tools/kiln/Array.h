// The typed values that `kiln run` reads from its arguments and prints.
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
};
/// Null if there is none of that name.
const ElementType *findElementType(llvm::StringRef name);
/// "i8, i16, ... and f64".
std::string listElementTypes();

struct Array {
  /// Zeroed.
  static llvm::Expected<Array> create(const ElementType &type,
                                      std::vector<uint64_t> shape);

  /// `extents` are as in "4,8", and `content` is "iota" or a list of values.
  /// Without `extents`, the values decide the size.
  static llvm::Expected<Array> parse(const ElementType &type,
                                     llvm::StringRef extents,
                                     std::optional<llvm::StringRef> content);

  uint64_t count() const { return bytes.size() / type->size; }
  /// "f32[4,8]".
  std::string describe() const;
  uint64_t bits(uint64_t index) const;
  void setBits(uint64_t index, uint64_t value);
  /// For floating-point types; exact.
  double real(uint64_t index) const;
  /// The shortest text that reads back as the same element.
  std::string show(uint64_t index) const;

  const ElementType *type = nullptr;
  std::vector<uint64_t> shape;
  std::string bytes;
};

} // namespace kiln
