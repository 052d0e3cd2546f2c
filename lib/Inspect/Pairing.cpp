#include "Inspect/Pairing.h"

#include "llvm/ADT/StringMap.h"

using llvm::StringRef;

namespace kiln::pairing {

namespace {
/// How alike two functions of one name have to be to pair up. Libraries repeat
/// names, so the closest go first.
enum class Likeness : uint8_t { Identical, SameTarget, SameChip, SameName };

} // namespace

static std::string keyOf(const Side &side, const Function &function,
                         Likeness likeness) {
  const ModuleReport &module = side.modules[function.module];
  StringRef target = module.target;
  if (likeness >= Likeness::SameChip)
    target = likeness == Likeness::SameChip ? target.split(':').first : "";
  // A program has the same kernel before and after the device link.
  bool isUnlinked = function.kernel && function.kernel->isUnlinked;
  std::string key =
      (function.name + llvm::Twine('\0') + target +
       (module.format == Format::Ptx ? " ptx" : "") +
       (function.kernel ? " kernel" : "") +
       (isUnlinked && likeness < Likeness::SameChip ? " unlinked" : ""))
          .str();
  if (likeness != Likeness::Identical)
    return key;
  key += std::to_string(function.fingerprint.value_or(0));
  if (function.kernel)
    for (const auto &[name, member] : kernelFigures())
      key += "," + std::to_string((function.kernel->*member).value_or(0));
  return key;
}

static void pairUp(Side &before, Side &after, Likeness likeness) {
  // Each list is in reverse, so that the first in the file is taken first.
  llvm::StringMap<llvm::SmallVector<Function *, 1>> waiting;
  for (Function &function : llvm::reverse(before.functions))
    if (!function.partner)
      waiting[keyOf(before, function, likeness)].push_back(&function);
  for (Function &function : after.functions) {
    if (function.partner)
      continue;
    auto found = waiting.find(keyOf(after, function, likeness));
    if (found == waiting.end() || found->second.empty())
      continue;
    found->second.back()->partner = &function;
    function.partner = found->second.pop_back_val();
  }
}

std::vector<Pair> findPairs(Side &before, Side &after) {
  auto hasOneTarget = [](const Side &side) {
    return llvm::all_of(side.modules, [&](const ModuleReport &module) {
      return module.target == side.modules[0].target;
    });
  };
  using enum Likeness;
  for (Likeness likeness : {Identical, SameTarget, SameChip})
    pairUp(before, after, likeness);
  if (hasOneTarget(before) && hasOneTarget(after))
    pairUp(before, after, SameName);
  std::vector<Pair> pairs;
  pairs.reserve(after.functions.size());
  for (const Function &function : after.functions)
    pairs.push_back({function.partner, &function});
  for (const Function &function : before.functions)
    if (!function.partner)
      pairs.push_back({&function, nullptr});
  return pairs;
}

} // namespace kiln::pairing
