// The `info` action.

#include "Compile/Limits.h"
#include "Inspect/Actions.h"
#include "Inspect/Listing.h"
#include "Inspect/Page.h"
#include "Inspect/PageFile.h"

namespace kiln {

/// A large library's table leaves out the PTX beside its cubins: that repeats
/// their names without figures, and is a good part of the decompression.
static void leaveOutSparePtx(const Context &context, Listing &listing) {
  constexpr size_t fewImages = 40;
  const Options &options = context.options;
  if (context.request.scope != Scope::Whole || options.flag(Option::Json) ||
      options.has(Option::Html) || options.has(Option::Kernel) ||
      listing.images.size() <= fewImages)
    return;
  std::set<const Container *> withCubins;
  for (const FoundImage &image : listing.images)
    if (image.format == Format::Cubin)
      withCubins.insert(image.place.container.get());
  auto spare = std::ranges::stable_partition(
      listing.images, [&](const FoundImage &image) {
        return image.format != Format::Ptx ||
               !image.place.entry().problem.empty() ||
               image.place.container->kind != ContainerKind::Fatbin ||
               !withCubins.contains(image.place.container.get());
      });
  listing.unread.assign(spare.begin(), spare.end());
  listing.images.erase(spare.begin(), spare.end());
}

static llvm::Error inspectFile(const Context &context, const Input &input,
                               const KernelFilter &filter, Result &result) {
  KILN_ASSIGN(Listing listing, openOrAssemble(context, input, result));
  leaveOutSparePtx(context, listing);
  KILN_ASSIGN(std::vector<ModuleReport> modules,
              describeImages(context, listing, filter, result));
  addModules(std::move(modules), filter, result);
  return llvm::Error::success();
}

llvm::Error inspect(const Context &context, Result &result) {
  KILN_ASSIGN(KernelFilter filter, KernelFilter::from(context.options));
  KILN_TRY(parseTargets(context.options.list(Option::Target)).takeError());
  for (const Input &input : context.request.inputs) {
    result.fail(
        inFile(input.name, inspectFile(context, input, filter, result)));
    KILN_TRY(context.deadline().checkCancelled());
  }
  KILN_TRY(checkSomeMatch(context, filter, result));
  size_t before = result.report.diagnostics.size();
  checkLimits(context.options, result);
  bool passed = result.report.diagnostics.size() == before;
  if (passed && context.options.has(Option::Html) &&
      !result.report.modules.empty()) {
    std::vector<std::string> files;
    files.reserve(context.request.inputs.size());
    for (const Input &input : context.request.inputs)
      files.push_back(input.name);
    KILN_TRY(
        writePage(context, Blob(renderPage(result.report, files)), result));
  }
  return result.check();
}

} // namespace kiln
