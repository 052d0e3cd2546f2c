#include "Inspect/Selection.h"

#include "Binary/Containers/Fit.h"
#include "Binary/Detect.h"
#include "Binary/Image.h"
#include "Binary/Nvidia/Ptx.h"
#include "Support/Demangle.h"
#include "Support/Text.h"

using llvm::StringRef;

namespace kiln {

llvm::Expected<Blob> bytesOf(const Input &input) {
  if (input.bytes)
    return *input.bytes;
  return mapFile(input.name);
}

llvm::Expected<OpenedBinary> openBinary(const Input &input) {
  KILN_ASSIGN(Blob bytes, bytesOf(input));
  llvm::Expected<FoundImages> found = findImages(bytes, input.name);
  if (!found)
    return inFile(input.name, found.takeError());
  for (Diagnostic &problem : found->problems)
    problem.file = input.name;
  if (found->images.empty())
    return found->problems.empty()
               ? failIn(input.name, "the file holds no GPU code")
               : fail(found->problems[0]);
  return OpenedBinary{input.name, bytes, std::move(found->images),
                      std::move(found->problems)};
}

llvm::Expected<KernelFilter> KernelFilter::from(const Options &options) {
  KernelFilter filter;
  filter.words = std::make_shared<const std::vector<std::string>>(
      options.list(Option::Kernel));
  for (const std::string &word : *filter.words) {
    auto pattern = llvm::GlobPattern::create(word);
    if (!pattern)
      return wrongUsage("--kernel '{0}': {1}", printable(word),
                        llvm::toString(pattern.takeError()));
    filter.patterns.push_back(std::move(*pattern));
  }
  return filter;
}

bool KernelFilter::matches(StringRef symbol) const {
  auto matchesName = [&](StringRef name) {
    // A name that was pasted may hold brackets, which a pattern takes as a set.
    return llvm::is_contained(*words, name) ||
           llvm::any_of(patterns, [&](const llvm::GlobPattern &pattern) {
             return pattern.match(name);
           });
  };
  return matchesAll() || matchesName(symbol) ||
         matchesName(demangled(symbol)) || matchesName(functionName(symbol));
}

llvm::Error KernelFilter::noMatch(StringRef file) const {
  std::vector<std::string> quoted;
  for (const std::string &word : *words)
    quoted.push_back("'" + printable(word) + "'");
  bool hasWildcard = llvm::any_of(*words, [](const std::string &word) {
    return StringRef(word).contains('*');
  });
  return failIn(file, "no kernel matches {0}{1}", listWith("or", quoted),
                hasWildcard ? ""
                            : "; a pattern has to match the whole name, as in "
                              "'*part*'");
}

llvm::Error
forEachImage(const Context &context, llvm::ArrayRef<FoundImage> images,
             llvm::function_ref<void(size_t, llvm::Expected<Artifact>)> work) {
  constexpr uint64_t memoryAtOnce = uint64_t(1) << 30;
  auto bundleOf = [&](size_t index) -> const Container * {
    const Container *container = images[index].place.container.get();
    return container && container->compressed ? container : nullptr;
  };
  // A run is one image, or all of one compressed bundle's.
  std::vector<size_t> starts;
  uint64_t largest = 1;
  for (auto [index, image] : llvm::enumerate(images)) {
    const Container *bundle = bundleOf(index);
    if (index == 0 || !bundle || bundle != bundleOf(index - 1))
      starts.push_back(index);
    if (!image.bytes)
      largest =
          std::max(largest, bundle ? bundle->compressed->rawSize : image.size);
  }
  starts.push_back(images.size());
  Deadline deadline = context.deadline();
  auto threads =
      std::clamp<uint64_t>(memoryAtOnce / largest, 1, context.options.jobs());
  parallelFor(starts.size() - 1, threads, [&](size_t run) {
    if (llvm::errorToBool(deadline.checkCancelled()))
      return;
    const Container *bundle = bundleOf(starts[run]);
    llvm::Expected<Blob> held = bundle ? bundle->content() : Blob();
    std::string problem = llvm::toString(held.takeError());
    for (size_t index = starts[run]; index < starts[run + 1]; ++index)
      work(index,
           problem.empty() ? images[index].load() : fail("{0}", problem));
  });
  return deadline.checkCancelled();
}

/// Compressed code objects show their version only once they are loaded.
static llvm::Error dropUnfitVersions(const Context &context,
                                     std::vector<FoundImage> &images,
                                     unsigned newestVersion) {
  std::vector<FoundImage> unseen;
  llvm::copy_if(images, std::back_inserter(unseen), [](const auto &image) {
    return !image.bytes && image.format == Format::CodeObject;
  });
  std::mutex mutex;
  std::set<size_t> unfit;
  KILN_TRY(forEachImage(
      context, unseen, [&](size_t index, llvm::Expected<Artifact> image) {
        // Whoever loads an unreadable image next reports it.
        auto loaded = llvm::expectedToOptional(std::move(image));
        if (loaded && !whyUnfitVersion(*loaded, newestVersion).empty()) {
          std::scoped_lock lock(mutex);
          unfit.insert(unseen[index].number);
        }
      }));
  llvm::erase_if(
      images, [&](const auto &image) { return unfit.contains(image.number); });
  return llvm::Error::success();
}

llvm::Expected<std::vector<FoundImage>>
selectByTarget(const Context &context, const OpenedBinary &binary) {
  llvm::ArrayRef<FoundImage> candidates = binary.images;
  if (std::optional<uint64_t> number = context.options.integer(Option::Image)) {
    if (*number >= candidates.size())
      return failIn(binary.name, "there is no image {0}; the last is {1}",
                    *number, candidates.size() - 1);
    candidates = candidates.slice(*number, 1);
  }
  KILN_ASSIGN(std::vector<Target> targets,
              parseTargets(context.options.list(Option::Target)));
  if (targets.empty())
    return candidates.vec();
  unsigned newestVersion = context.options.integer(Option::CodeObjectVersion)
                               .value_or(newestCodeObjectVersion);
  std::map<size_t, FoundImage> selected;
  for (const Target &target : targets) {
    std::vector<FoundImage> fitting;
    for (size_t index : fittingImages(candidates, target, newestVersion))
      fitting.push_back(candidates[index]);
    KILN_TRY(dropUnfitVersions(context, fitting, newestVersion));
    if (fitting.empty())
      return failIn(binary.name, "{0}",
                    explainNoFit(candidates, target, newestVersion));
    for (FoundImage &image : fitting)
      selected.try_emplace(image.number, std::move(image));
  }
  auto images = llvm::make_second_range(selected);
  return std::vector<FoundImage>(images.begin(), images.end());
}

llvm::Expected<std::vector<std::string>> kernelNamesOf(const Artifact &image) {
  std::vector<KernelSignature> signatures;
  if (image.format == Format::Ptx) {
    signatures = ptxSignatures(image.bytes.str());
  } else if (infoOf(image.format).stage >= Stage::Object) {
    KILN_ASSIGN(Image read, readImage(image, Detail::Figures));
    signatures = signaturesOf(read);
  }
  std::vector<std::string> names;
  names.reserve(signatures.size());
  for (KernelSignature &signature : signatures)
    names.push_back(std::move(signature.name));
  return names;
}

static llvm::Expected<std::vector<std::string>>
kernelNamesIfLoaded(llvm::Expected<Artifact> image) {
  if (!image)
    return image.takeError();
  return kernelNamesOf(*image);
}

llvm::Expected<std::vector<FoundImage>>
selectImages(const Context &context, const OpenedBinary &binary) {
  KILN_ASSIGN(KernelFilter filter, KernelFilter::from(context.options));
  KILN_ASSIGN(std::vector<FoundImage> images, selectByTarget(context, binary));
  if (filter.matchesAll())
    return images;
  std::vector<char> matching(images.size());
  std::vector<std::string> problems(images.size());
  KILN_TRY(forEachImage(
      context, images, [&](size_t index, llvm::Expected<Artifact> image) {
        auto names = kernelNamesIfLoaded(std::move(image));
        if (!names)
          problems[index] = llvm::toString(names.takeError());
        else if (llvm::any_of(*names, [&](const std::string &name) {
                   return filter.matches(name);
                 }))
          matching[index] = 1;
      }));
  std::vector<FoundImage> selected;
  for (auto [image, matches] : llvm::zip(images, matching))
    if (matches)
      selected.push_back(image);
  if (!selected.empty())
    return selected;
  llvm::Error error = filter.noMatch(binary.name);
  for (auto [image, problem] : llvm::zip(images, problems))
    if (!problem.empty())
      return llvm::joinErrors(std::move(error),
                              failIn(binary.name, "cannot read {0}: {1}",
                                     image.describe(), problem));
  return error;
}

llvm::Error askForChoice(const OpenedBinary &binary,
                         llvm::ArrayRef<FoundImage> images) {
  constexpr size_t longestList = 12;
  std::string lines;
  for (const FoundImage &image : images.take_front(longestList)) {
    auto names = llvm::expectedToOptional(kernelNamesIfLoaded(image.load()))
                     .value_or(std::vector<std::string>());
    lines += text("\n  --image {0}: {1} {2}, {3}", image.number,
                  printable(image.targetId), infoOf(image.format).name,
                  countOf(names.size(), "kernel"));
    if (!names.empty())
      lines += text(" ({0}{1})",
                    printable(StringRef(functionName(names[0])).take_front(60)),
                    names.size() > 1 ? ", ..." : "");
  }
  if (images.size() > longestList)
    lines += text("\n  and {0} more", images.size() - longestList);
  return failIn(binary.name,
                "{0} images fit; choose one with -t, --kernel or --image:{1}",
                images.size(), lines);
}

const FoundImage *ptxFor(const OpenedBinary &binary, const FoundImage &cubin) {
  const Container *fatbin = cubin.place.container.get();
  if (cubin.format != Format::Cubin || !cubin.target || !fatbin ||
      fatbin->kind != ContainerKind::Fatbin)
    return nullptr;
  // A container's images have consecutive numbers.
  size_t reach = fatbin->entries.size();
  size_t first = cubin.number - std::min(cubin.number, reach);
  const FoundImage *best = nullptr;
  for (const FoundImage &image :
       llvm::ArrayRef(binary.images).drop_front(first).take_front(2 * reach))
    if (image.format == Format::Ptx && image.target && image.target->nvidia &&
        image.place.container.get() == fatbin &&
        canBuildAs(Format::Ptx, *image.target, *cubin.target) &&
        (!best || image.target->nvidia->sm > best->target->nvidia->sm))
      best = &image;
  return best;
}

} // namespace kiln
