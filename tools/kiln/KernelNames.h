#pragma once

#include "llvm/ADT/StringMap.h"

namespace kiln {

/// Names for a table's rows. C++ names can be thousands of characters long, and
/// the JSON report has them whole.
class KernelNames {
public:
  /// The result is final once `tellApart` has run, and lives as long as this.
  const std::string &add(llvm::StringRef symbol);
  /// Where shortening made names equal, puts back the words that differ.
  void tellApart();

private:
  llvm::StringMap<std::string> bySymbol;
};

} // namespace kiln
