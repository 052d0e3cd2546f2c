// Packages of bare device images: bundles, fatbins and offload binaries.

#include "Binary/Containers/Packages.h"
#include "Binary/Image.h"
#include "Compile/Emit.h"

namespace kiln {

/// The runtime takes the first image that fits, so it must be the only one.
static llvm::Error checkDistinct(const Built &earlier, const Built &later) {
  const Target &first = earlier.unit.target;
  const Target &second = later.unit.target;
  const std::string &file = later.unit.source.name;
  if (first.vendor() != second.vendor())
    return failIn(file, "one bundle cannot hold both {0} and {1}", first.id(),
                  second.id());
  if (first == second)
    return failIn(
        file,
        "two images for {0}: '{1}' from this file and '{2}' from {3}; "
        "a bundle holds one for each target",
        first.id(), later.unit.module, earlier.unit.module,
        earlier.unit.source.name);
  if (first.amd && first.amd == second.amd &&
      (first.xnack.has_value() != second.xnack.has_value() ||
       first.sramEcc.has_value() != second.sramEcc.has_value()))
    return failIn(
        file,
        "two images for one chip, {0} and {1}: a feature has to be set "
        "in both or in neither",
        first.id(), second.id());
  return llvm::Error::success();
}

llvm::Expected<Blob> bundleOf(llvm::ArrayRef<Built> device, bool compress) {
  std::vector<PackedImage> images;
  for (auto [index, built] : llvm::enumerate(device)) {
    for (const Built &earlier : device.take_front(index))
      KILN_TRY(checkDistinct(earlier, built));
    // The unit's binary has been checked against its target.
    images.push_back({built.unit.target, *built.product(Stage::Binary)});
    // A driver would prefer the PTX to a replaced cubin on later chips.
    const Artifact *ptx = built.product(Stage::Asm);
    if (built.unit.target.nvidia && ptx &&
        !built.outcome.report.hasReplaced(Stage::Binary))
      images.push_back({built.unit.target, *ptx});
  }
  return Blob(device[0].unit.target.amd ? writeBundle(images, compress)
                                        : writeFatbin(images, compress));
}

llvm::Expected<Blob> packageBundle(const Contents &contents) {
  return bundleOf(contents.device,
                  contents.context.options.flag(Option::Compress));
}

llvm::Expected<Blob> packageOffload(const Contents &contents) {
  std::vector<PackedImage> images;
  images.reserve(contents.device.size());
  for (const Built &built : contents.device)
    images.push_back({built.unit.target, *built.product(Stage::Binary)});
  return Blob(writeOffloadBinaries(images));
}

} // namespace kiln
