#include "Binary/Amd/NewerTriples.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {

bool isNewerAmdTriple(StringRef triple) {
  return triple.starts_with("amdgpu") &&
         triple.split('-').second.starts_with("amd-amdhsa");
}

std::optional<Target> chipOfNewerTriple(StringRef triple) {
  auto [major, minor] =
      triple.split('-').first.drop_while(llvm::isAlpha).split('.');
  if (minor.size() != 2)
    return std::nullopt;
  return llvm::expectedToOptional(Target::parse(("gfx" + major + minor).str()));
}

Blob withClassicTargetIds(const Blob &assembly) {
  StringRef source = assembly.str();
  std::string result;
  size_t copied = 0;
  constexpr StringRef system = "-amd-amdhsa-";
  for (size_t at = source.find(system); at != StringRef::npos;
       at = source.find(system, at + 1)) {
    // A line that sets the target has little before this.
    constexpr size_t reach = 80;
    StringRef before = source.take_front(at).take_back(reach);
    before = before.substr(before.rfind('\n') + 1).ltrim();
    if (!before.consume_front(".amdgcn_target") &&
        !before.consume_front("amdhsa.target:"))
      continue;
    StringRef arch = before.ltrim(" \t\"'");
    StringRef rest = source.substr(at + system.size());
    rest.consume_front("unknown");
    if (!arch.starts_with("amdg") || arch.contains('-') ||
        !rest.starts_with("-gfx"))
      continue;
    StringRef written =
        source.slice(at - arch.size(), rest.data() - source.data());
    constexpr StringRef classic = "amdgcn-amd-amdhsa-";
    if (written == classic)
      continue;
    result += source.slice(copied, at - arch.size());
    result += classic;
    copied = rest.data() - source.data();
  }
  return copied ? Blob(result + source.substr(copied).str()) : assembly;
}

} // namespace kiln
