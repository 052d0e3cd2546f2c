// The typed values that `kiln run` reads from its arguments and prints.
#pragma once

#include "Support/ElementType.h"

namespace kiln {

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
  double real(uint64_t index) const { return type->real(bits(index)); }
  std::string show(uint64_t index) const { return type->show(bits(index)); }

  const ElementType *type = nullptr;
  std::vector<uint64_t> shape;
  std::string bytes;
};

} // namespace kiln
