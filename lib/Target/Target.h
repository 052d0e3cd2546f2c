#pragma once

#include "Support/Diagnostic.h"
#include "Target/Chips.h"

namespace kiln {

enum class Vendor : uint8_t { Amd, Nvidia };
llvm::StringRef vendorName(Vendor vendor);
llvm::StringRef vendorTriple(Vendor vendor);

/// A chip that kiln knows, with the features that its name carries.
struct Target {
  /// Takes "gfx90a:xnack-" or "sm_90a", in any case.
  static llvm::Expected<Target> parse(llvm::StringRef id);
  /// From an AMD code object's `e_flags`.
  static llvm::Expected<Target> fromElfFlags(unsigned flags);

  Vendor vendor() const { return amd ? Vendor::Amd : Vendor::Nvidia; }
  /// As LLVM's `-mcpu` wants it: "gfx90a", "sm_90a".
  std::string chip() const;
  /// The canonical spelling, features included.
  std::string id() const;
  /// "+xnack" and the like, for the features that are set.
  std::vector<std::string> llvmFeatures() const;
  /// Takes xnack and sramecc from a comma-separated LLVM feature list, where
  /// the chip has them and this target leaves them open.
  void adoptFeatures(llvm::StringRef features);
  /// The oldest PTX version for this target, times ten.
  unsigned firstPtxVersion() const;

  bool operator==(const Target &) const = default;

  /// Exactly one of these is set.
  const AmdChip *amd = nullptr;
  const NvidiaChip *nvidia = nullptr;
  /// Unset means that the code runs either way.
  std::optional<bool> sramEcc;
  std::optional<bool> xnack;
  /// NVIDIA's 'a' or 'f', or 0.
  char suffix = 0;
};

/// Each string is a list with commas. Repetitions are dropped.
llvm::Expected<std::vector<Target>>
parseTargets(llvm::ArrayRef<std::string> lists);

/// Every chip, with each of its suffixes.
std::vector<Target> allTargets();

} // namespace kiln
