// The `diff` action.

#include "Binary/Detect.h"
#include "Binary/Functions.h"
#include "Inspect/Actions.h"
#include "Inspect/Instructions.h"
#include "Inspect/Listing.h"
#include "Inspect/Pairing.h"
#include "Inspect/Regressions.h"
#include "Job/SavedReport.h"
#include "Job/Summary.h"
#include "Support/Demangle.h"
#include "Support/LineDiff.h"
#include "Support/Text.h"

#include "llvm/ADT/StringMap.h"

using llvm::StringRef;
using namespace kiln::pairing;

namespace kiln {

static llvm::Error selectSaved(const Context &context,
                               const KernelFilter &filter, Side &side) {
  // Modules from one container compete for -t as they do in the binary.
  std::map<std::pair<std::string, uint64_t>, std::shared_ptr<Container>> homes;
  std::vector<FoundImage> images;
  for (const ModuleReport &module : side.modules) {
    auto &home = module.origin && !module.origin->containers.empty()
                     ? homes[{module.origin->file,
                              module.origin->containers.back().offset}]
                     : homes[{}];
    if (!home)
      home = std::make_shared<Container>();
    images.push_back(
        {.number = images.size(),
         .place = {home},
         .targetId = module.target,
         .target = llvm::expectedToOptional(Target::parse(module.target)),
         .format = module.format,
         .bytes = Blob()});
  }
  KILN_ASSIGN(images, selectByTarget(context, {side.listing.file, {}, images}));
  std::vector<ModuleReport> selected;
  for (const FoundImage &image : images) {
    selected.push_back(std::move(side.modules[image.number]));
    llvm::erase_if(selected.back().kernels, [&](const KernelReport &kernel) {
      return !filter.matches(kernel.name);
    });
  }
  side.modules = std::move(selected);
  return llvm::Error::success();
}

static llvm::Error readSide(const Context &context, const Input &input,
                            const KernelFilter &filter, Side &side,
                            Result &result) {
  KILN_ASSIGN(Blob bytes, bytesOf(input));
  Blob source = detectBinary(bytes.str()) ? Blob() : decodeText(bytes);
  if (looksLikeReport(source.str())) {
    side.isSaved = true;
    side.listing.file = input.name;
    if (context.options.flag(Option::Instructions))
      return wrongUsage("a saved report has no instructions to compare");
    KILN_ASSIGN(Report saved, readSavedReport(source.str()));
    side.modules = std::move(saved.modules);
    side.profile = std::move(saved.profile);
    if (side.profile)
      llvm::erase_if(side.profile->kernels, [&](const KernelCounts &kernel) {
        return !filter.matches(kernel.name);
      });
    side.fingerprints.resize(side.modules.size());
    return side.modules.empty() ? llvm::Error::success()
                                : selectSaved(context, filter, side);
  }
  KILN_ASSIGN(side.listing,
              openOrAssemble(context, {input.name, bytes}, result));
  side.fingerprints.resize(side.listing.images.size());
  auto hash = [&](size_t index, const Artifact &image, ModuleReport &module) {
    return module.origin->error.empty()
               ? fingerprintFunctions(image).moveInto(side.fingerprints[index])
               : llvm::Error::success();
  };
  return describeImages(context, side.listing, filter, result, hash)
      .moveInto(side.modules);
}

static void listFunctions(Side &side, const KernelFilter &filter,
                          bool withCode) {
  for (auto [index, module] : llvm::enumerate(side.modules)) {
    std::map<StringRef, uint64_t> others;
    if (withCode)
      others.insert(side.fingerprints[index].begin(),
                    side.fingerprints[index].end());
    for (const KernelReport &kernel : module.kernels) {
      Function function{index, kernel.name, &kernel};
      if (auto own = others.extract(kernel.name))
        function.fingerprint = own.mapped();
      side.functions.push_back(function);
    }
    for (const auto &[name, fingerprint] : others)
      if (filter.matches(name))
        side.functions.push_back({index, name, nullptr, fingerprint});
  }
}

static std::optional<KernelVersion> versionOf(const Side &side,
                                              const Function *function) {
  if (!function)
    return std::nullopt;
  const ModuleReport &module = side.modules[function->module];
  return KernelVersion{module.target, module.vendor, module.format,
                       module.origin ? Figure(module.origin->number)
                                     : std::nullopt,
                       function->kernel ? *function->kernel
                                        : KernelReport{function->name.str()}};
}

static void compareFigures(const KernelReport &before,
                           const KernelReport &after, Change &change) {
  // A figure that only one side knows, such as ptxas's spills, is no change.
  for (const auto &[name, member] : kernelFigures())
    if (before.*member && after.*member && before.*member != after.*member)
      change.changed.push_back(name.str());
  if (before.dynamicStack && after.dynamicStack &&
      before.dynamicStack != after.dynamicStack)
    change.changed.emplace_back("dynamic_stack");
  if (before.isUnlinked != after.isUnlinked)
    change.changed.emplace_back("unlinked");
  if (before.occupancy && after.occupancy &&
      before.occupancy->fraction() != after.occupancy->fraction())
    change.changed.emplace_back("occupancy");
}

/// Nothing if the two are alike.
static std::optional<Change> changeOf(const Side &before, const Side &after,
                                      Pair pair) {
  Change change{.isKernel =
                    (pair.after ? pair.after : pair.before)->kernel != nullptr};
  if (pair.before && pair.after) {
    if (change.isKernel)
      compareFigures(*pair.before->kernel, *pair.after->kernel, change);
    if (pair.before->fingerprint && pair.after->fingerprint &&
        pair.before->fingerprint != pair.after->fingerprint)
      change.changed.emplace_back("code");
    if (before.modules[pair.before->module].target !=
        after.modules[pair.after->module].target)
      change.changed.emplace_back("target");
    if (change.changed.empty())
      return std::nullopt;
  }
  change.before = versionOf(before, pair.before);
  change.after = versionOf(after, pair.after);
  findRegressions(change);
  return change;
}

static void addInstructions(const Context &context, const Side &before,
                            const Side &after, llvm::ArrayRef<Pair> pairs,
                            Result &result) {
  std::vector<Change> &changes = result.report.comparison->changes;
  std::map<std::pair<size_t, size_t>, std::vector<size_t>> byImages;
  for (auto [index, pair] : llvm::enumerate(pairs))
    if (llvm::is_contained(changes[index].changed, "code"))
      byImages[{pair.before->module, pair.after->module}].push_back(index);
  std::vector groups(byImages.begin(), byImages.end());
  std::vector<std::vector<Diagnostic>> problems(groups.size());
  auto read = [&](const Side &side,
                  size_t module) -> llvm::Expected<Instructions> {
    auto found = instructionsOf(context, side.listing.images[module]);
    if (!found)
      return inFile(side.listing.file, found.takeError());
    return found;
  };
  auto compareImages = [&](const auto &group) -> llvm::Error {
    KILN_ASSIGN(Instructions old, read(before, group.first.first));
    KILN_ASSIGN(Instructions fresh, read(after, group.first.second));
    for (size_t index : group.second) {
      std::string name = pairs[index].after->name.str();
      if (old.contains(name) && fresh.contains(name))
        changes[index].instructions = diffLines(old[name], fresh[name]);
    }
    return llvm::Error::success();
  };
  parallelFor(groups.size(), context.options.jobs(), [&](size_t index) {
    takeDiagnostics(compareImages(groups[index]), problems[index]);
  });
  for (const std::vector<Diagnostic> &ofGroup : problems)
    for (const Diagnostic &problem : ofGroup)
      result.add(problem);
}

/// A check that has nothing to look at must not pass.
static llvm::Error checkComparable(llvm::ArrayRef<Pair> pairs) {
  auto hasFigures = [](const Function *function) {
    return function && function->kernel && function->kernel->occupancy;
  };
  bool comparable = llvm::any_of(pairs, [&](Pair pair) {
    return hasFigures(pair.before) && hasFigures(pair.after);
  });
  if (!comparable)
    return fail("--check has nothing to check: no kernel is in both files with "
                "figures, which only finished code has");
  return llvm::Error::success();
}

static llvm::Error checkLinked(const Side &side) {
  LinkedKernels linked(side.modules);
  for (const ModuleReport &module : side.modules)
    for (const KernelReport &kernel : module.kernels)
      if (kernel.isUnlinked && !linked.supersede(module, kernel))
        return failIn(side.listing.file,
                      "--check cannot judge kernel '{0}' for {1}: {2}",
                      demangled(kernel.name), module.target, unlinkedAdvice);
  return llvm::Error::success();
}

static llvm::Error checkLaunch(const Options &options, const Side &side) {
  std::optional<uint64_t> size = options.integer(Option::BlockSize);
  for (const Function &function : side.functions)
    if (side.isSaved && size && function.kernel->occupancy &&
        function.kernel->occupancy->blockSize != size)
      return failIn(side.listing.file,
                    "this report assumes blocks of {0} threads, not {1}; save "
                    "it with the same --block-size",
                    function.kernel->occupancy->blockSize, *size);
  return llvm::Error::success();
}

llvm::Error compare(const Context &context, Result &result) {
  const std::vector<Input> &inputs = context.request.inputs;
  if (inputs.size() != 2)
    return wrongUsage("diff takes two files, the old and the new, not {0}",
                      inputs.size());
  KILN_ASSIGN(KernelFilter filter, KernelFilter::from(context.options));
  KILN_TRY(parseTargets(context.options.list(Option::Target)).takeError());
  std::array<Side, 2> sides;
  auto &[before, after] = sides;
  for (auto [input, side] : llvm::zip(inputs, sides))
    KILN_TRY(
        inFile(input.name, readSide(context, input, filter, side, result)));
  // A profile from `exec` or from the JIT has only counts.
  bool hasOnlyCounts = before.profile && after.profile &&
                       (before.modules.empty() || after.modules.empty());
  for (Side &side : sides) {
    if (hasOnlyCounts)
      side.modules.clear();
    listFunctions(side, filter, !before.isSaved && !after.isSaved);
    KILN_TRY(checkLaunch(context.options, side));
  }
  std::vector<Pair> pairs = findPairs(before, after);
  if (pairs.empty() && !filter.matchesAll() && !hasOnlyCounts)
    return filter.noMatch("");

  Comparison &comparison = result.report.comparison.emplace();
  comparison.comparesCode = !before.isSaved && !after.isSaved;
  if (before.profile && after.profile)
    comparison.profiles = compareProfiles(*before.profile, *after.profile);
  else if (before.profile || after.profile)
    result.warn("only this file has a profile, so no counts are compared",
                inputs[before.profile ? 0 : 1].name);
  std::vector<Pair> differing;
  for (Pair pair : pairs) {
    if (std::optional<Change> change = changeOf(before, after, pair)) {
      comparison.changes.push_back(std::move(*change));
      differing.push_back(pair);
    } else if (pair.after->kernel) {
      ++comparison.unchanged;
    }
  }
  if (context.options.flag(Option::Instructions))
    addInstructions(context, before, after, differing, result);
  if (!context.options.flag(Option::Check))
    return result.check();
  failOnRegressions(inputs[1].name, result);
  for (const Side &side : sides)
    KILN_TRY(checkLinked(side));
  KILN_TRY(checkComparable(pairs));
  return result.check();
}

} // namespace kiln
