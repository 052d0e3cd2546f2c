#pragma once

#include "Rewrite/MovableCode.h"

#include "llvm/ADT/StringSet.h"

namespace kiln::rewrite {

/// `name`, in quotes if the assembler needs them.
std::string quoted(llvm::StringRef name);

/// Names the places that a program refers to.
class Labels {
public:
  /// Renames the local symbols of `program` that share a name.
  explicit Labels(MovableCode &program);

  /// What stands for the field of `reference`, which is in `piece`.
  std::string expression(size_t piece, const Reference &reference) const;
  std::string address(Place place) const;
  /// The labels of a piece that are not among its symbols.
  const std::map<uint64_t, std::string> &localLabels(size_t piece) const {
    return labels[piece];
  }

private:
  std::string claim(const std::string &wanted);
  void want(Place place);
  void nameLabels(size_t piece, unsigned number);
  const Symbol *usableSymbol(Place place) const;
  bool pointsByName(const Reference &reference) const;
  uint64_t clamp(Place place) const;

  const MovableCode &program;
  llvm::StringSet<> taken;
  /// By piece and offset.
  std::vector<std::map<uint64_t, const Symbol *>> symbols;
  std::vector<std::map<uint64_t, std::string>> labels;
};

} // namespace kiln::rewrite
