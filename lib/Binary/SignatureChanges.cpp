#include "Binary/SignatureChanges.h"

#include "Support/Text.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringExtras.h"

namespace kiln {

using KernelsByName = llvm::DenseMap<llvm::StringRef, const KernelSignature *>;

static KernelsByName byName(llvm::ArrayRef<KernelSignature> signatures) {
  KernelsByName kernels;
  for (const KernelSignature &kernel : signatures)
    kernels.try_emplace(kernel.name, &kernel);
  return kernels;
}

bool shareAKernel(llvm::ArrayRef<KernelSignature> original,
                  llvm::ArrayRef<KernelSignature> replacement) {
  KernelsByName replacing = byName(replacement);
  return llvm::any_of(original, [&](const KernelSignature &kernel) {
    return replacing.contains(kernel.name);
  });
}

static std::string describeChange(const KernelSignature &before,
                                  const KernelSignature &after) {
  auto list = [](const KernelSignature &kernel) {
    return llvm::join(
        llvm::map_range(kernel.arguments,
                        [](const auto &one) { return one.description; }),
        ", ");
  };
  if (before.arguments.size() != after.arguments.size())
    return text("it had {0} ({1}) and now has {2} ({3})",
                before.arguments.size(), list(before), after.arguments.size(),
                list(after));
  auto [was, is] = std::ranges::mismatch(before.arguments, after.arguments);
  return text("argument {0} was {1} and is now {2}",
              was - before.arguments.begin(), was->description,
              is->description);
}

llvm::Error checkKeepsKernels(llvm::ArrayRef<KernelSignature> original,
                              llvm::ArrayRef<KernelSignature> replacement) {
  KernelsByName replacing = byName(replacement);
  std::vector<std::string> lost;
  for (const KernelSignature &before : original) {
    const KernelSignature *after = replacing.lookup(before.name);
    if (!after)
      lost.push_back("'" + before.name + "'");
    else if (after->arguments != before.arguments)
      return fail({.message = text("the replacement changes the arguments of "
                                   "kernel '{0}': {1}",
                                   before.name, describeChange(before, *after)),
                   .anchors = {"@" + before.name, before.name}});
    else if (after->launchName() != before.launchName())
      return fail({.message = text("the replacement changes the .name by which "
                                   "HIP finds kernel '{0}' from '{1}' to '{2}'",
                                   before.name, before.launchName(),
                                   after->launchName()),
                   .anchors = {".name"}});
  }
  if (lost.empty())
    return llvm::Error::success();
  KernelsByName known = byName(original);
  std::vector<std::string> added;
  for (const KernelSignature &after : replacement)
    if (!known.contains(after.name))
      added.push_back("'" + after.name + "'");
  return fail("the replacement lacks the kernel{0} {1}{2}",
              lost.size() == 1 ? "" : "s", listWith("and", lost),
              added.empty() ? "" : "; it adds " + listWith("and", added));
}

} // namespace kiln
