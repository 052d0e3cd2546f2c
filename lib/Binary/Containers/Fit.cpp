// The rules are in LLVM's "User Guide for AMDGPU Backend" (generic processors,
// target features) and the "CUDA C++ Programming Guide" (binary and PTX
// compatibility).

#include "Binary/Containers/Fit.h"

#include "Binary/Amd/CodeObject.h"
#include "Job/Report.h"
#include "Support/Text.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/BinaryFormat/ELF.h"

#include <map>

using llvm::StringRef;

namespace kiln {

static StringRef genericTargetOf(StringRef chip) {
  return llvm::StringSwitch<StringRef>(chip)
      .Cases({"gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"},
             "gfx9-generic")
      .Cases({"gfx942", "gfx950"}, "gfx9-4-generic")
      .StartsWith("gfx101", "gfx10-1-generic")
      .StartsWith("gfx103", "gfx10-3-generic")
      .StartsWith("gfx110", "gfx11-generic")
      .StartsWith("gfx115", "gfx11-generic")
      .StartsWith("gfx120", "gfx12-generic")
      .Default("");
}

constexpr llvm::StringLiteral otherChip = "built for another chip";

static std::string whyUnfitOnAmd(const Target &code, const Target &device) {
  if (code.amd != device.amd &&
      code.amd->name != genericTargetOf(device.amd->name))
    return otherChip.str();
  std::vector<std::string> reasons;
  auto compare = [&](StringRef feature, std::optional<bool> built,
                     std::optional<bool> wanted) {
    if (built && wanted && built != wanted)
      reasons.push_back(text("needs {0} {1}, and the target has it {2}",
                             feature, *built ? "on" : "off",
                             *wanted ? "on" : "off"));
  };
  compare("sramecc", code.sramEcc, device.sramEcc);
  compare("xnack", code.xnack, device.xnack);
  return llvm::join(reasons, "; ");
}

static std::string whyUnfitOnNvidia(const Target &code, Format format,
                                    const Target &device) {
  unsigned built = code.nvidia->sm;
  unsigned wanted = device.nvidia->sm;
  if (built == wanted)
    return "";
  if (built > wanted)
    return "built for a newer chip";
  if (code.suffix == 'a')
    return "code for an 'a' target runs only on that very chip";
  if ((format == Format::Cubin || code.suffix == 'f') &&
      built / 10 != wanted / 10)
    return format == Format::Cubin
               ? "a cubin runs only on chips of its own major version"
               : "code for an 'f' target runs only within its family";
  // "Binary compatibility is supported only for the desktop."
  auto isTegra = [](unsigned sm) {
    return llvm::is_contained({53U, 62U, 72U, 87U, 101U}, sm);
  };
  if (format == Format::Cubin && (isTegra(built) || isTegra(wanted)))
    return "cubins do not carry over to or from Tegra chips";
  return "";
}

std::string whyUnfit(const Target &code, Format format, const Target &device) {
  if (code.vendor() != device.vendor())
    return otherChip.str();
  return code.amd ? whyUnfitOnAmd(code, device)
                  : whyUnfitOnNvidia(code, format, device);
}

std::string whyUnfitVersion(const Artifact &image, unsigned newestVersion) {
  StringRef bytes = image.bytes.str();
  if (image.format != Format::CodeObject ||
      bytes.size() < llvm::ELF::EI_NIDENT || !bytes.starts_with("\177ELF"))
    return "";
  unsigned version = codeObjectVersion(bytes);
  if (version < 4)
    return text("has code object version {0}, and the oldest in use is 4",
                version);
  if (version > newestVersion)
    return text("has code object version {0}, and the newest allowed is {1}",
                version, newestVersion);
  return "";
}

bool isAmdSpirv(const FoundImage &image) {
  return image.targetId == "amdgcnspirv";
}

std::string whyUnfit(const FoundImage &image, const Target &device,
                     unsigned newestVersion) {
  std::string version = whyUnfitVersion(
      {image.format, image.bytes.value_or(Blob())}, newestVersion);
  // An offload binary may hold bitcode for any chip of its triple's vendor.
  if (image.format == Format::LlvmBitcode && image.place.container &&
      (image.targetId.empty() || image.targetId == "generic") &&
      image.place.entry().id == vendorTriple(device.vendor()))
    return "";
  if (isAmdSpirv(image) && device.amd)
    return "";
  if (!image.target && image.targetId.empty())
    return version.empty() ? "its target is not known" : version;
  if (!image.target)
    return otherChip.str();
  std::string reason = whyUnfit(*image.target, image.format, device);
  return reason.empty() ? version : reason;
}

/// Higher is better.
static unsigned preference(const FoundImage &image, const Target &device) {
  if (!image.target)
    return 0;
  const Target &code = *image.target;
  if (code.amd)
    return code.amd == device.amd ? 2 : 1;
  if (code.nvidia == device.nvidia)
    return code.suffix == device.suffix ? 3000 : 2000;
  return code.nvidia->sm + (image.format == Format::Cubin ? 1000 : 0);
}

/// Equal for images that a runtime chooses among.
static std::tuple<const Container *, size_t, StringRef>
alternativesKey(const FoundImage &image) {
  const Container *container = image.place.container.get();
  if (!container)
    return {};
  switch (container->kind) {
  case ContainerKind::Bundle:
  case ContainerKind::Fatbin:
    return {container, 0, ""};
  case ContainerKind::OffloadBinary:
    return {container->parent.container.get(), container->parent.index, ""};
  case ContainerKind::GpuBinary:
    return {container, 0, image.place.entry().id};
  default:
    return {container, image.place.index, ""};
  }
}

bool areAlternatives(const FoundImage &left, const FoundImage &right) {
  // Images among a section's other data have nothing to do with each other.
  const Container *container = left.place.container.get();
  return container && container->kind != ContainerKind::HostElf &&
         container->kind != ContainerKind::Archive &&
         alternativesKey(left) == alternativesKey(right) &&
         (left.targetId != right.targetId || left.format != right.format);
}

std::vector<size_t> fittingImages(llvm::ArrayRef<FoundImage> images,
                                  const Target &device,
                                  unsigned newestVersion) {
  std::vector<size_t> fitting;
  std::map<decltype(alternativesKey({})), unsigned> best;
  for (auto [index, image] : llvm::enumerate(images)) {
    if (!whyUnfit(image, device, newestVersion).empty())
      continue;
    fitting.push_back(index);
    unsigned &rank = best[alternativesKey(image)];
    rank = std::max(rank, preference(image, device));
  }
  // PTX for the very chip must not hide an older cubin, which would be loaded.
  std::map<decltype(alternativesKey({})), unsigned> bestCubin;
  for (size_t index : fitting)
    if (images[index].format == Format::Cubin) {
      unsigned &rank = bestCubin[alternativesKey(images[index])];
      rank = std::max(rank, preference(images[index], device));
    }
  llvm::erase_if(fitting, [&](size_t index) {
    const FoundImage &image = images[index];
    auto &ranks = image.format == Format::Cubin ? bestCubin : best;
    return preference(image, device) < ranks[alternativesKey(image)];
  });
  return fitting;
}

std::string explainNoFit(llvm::ArrayRef<FoundImage> images,
                         const Target &device, unsigned newestVersion) {
  constexpr size_t longestList = 40;
  std::map<std::string, llvm::SetVector<StringRef>> byReason;
  for (const FoundImage &image : images) {
    std::string reason = whyUnfit(image, device, newestVersion);
    if (reason.empty())
      if (auto loaded = llvm::expectedToOptional(image.load()))
        reason = whyUnfitVersion(*loaded, newestVersion);
    if (!reason.empty() && byReason[reason].size() < longestList)
      byReason[reason].insert(image.targetId.empty() ? StringRef("?")
                                                     : image.targetId);
  }
  std::string message = text("no image fits {0}", device.id());
  auto addLine = [&](StringRef reason, auto &ids) {
    auto sorted = ids.takeVector();
    llvm::sort(sorted, [](StringRef left, StringRef right) {
      return compareTargets(left, right) < 0;
    });
    message +=
        text("\n  {0}: {1}", printable(llvm::join(sorted, ", ")), reason);
  };
  // The near misses go first.
  for (auto &[reason, ids] : byReason)
    if (reason != otherChip)
      addLine(reason, ids);
  if (auto others = byReason.find(otherChip.str()); others != byReason.end())
    addLine(otherChip, others->second);
  return message;
}

} // namespace kiln
