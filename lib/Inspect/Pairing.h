// Which function of an old file is which of a new one.
#pragma once

#include "Inspect/Listing.h"

namespace kiln::pairing {

/// A kernel, or a function that kernels call.
struct Function {
  size_t module;
  llvm::StringRef name;
  /// Null unless it is a kernel.
  const KernelReport *kernel = nullptr;
  std::optional<uint64_t> fingerprint;
  const Function *partner = nullptr;
};

/// The old file or the new one.
struct Side {
  Listing listing;
  std::optional<Profile> profile;
  bool isSaved = false;
  std::vector<ModuleReport> modules;
  /// For each module; a saved report has none.
  std::vector<std::map<std::string, uint64_t>> fingerprints;
  std::vector<Function> functions;
};

/// Either may be null.
struct Pair {
  const Function *before;
  const Function *after;
};

/// Each function of either side is in one pair.
std::vector<Pair> findPairs(Side &before, Side &after);

} // namespace kiln::pairing
