#include "Patch/DeviceLink.h"

#include "Binary/ByteReader.h"
#include "Support/Text.h"

#include "llvm/ADT/StringSet.h"

namespace kiln {

/// The host file that has `image` among nvlink's inputs; null if none does.
static const Container *hostOfLinkerInput(const FoundImage &image) {
  for (const Place &place : image.chain())
    if (place.container->kind == ContainerKind::HostElf &&
        place.entry().id == "__nv_relfatbin")
      return place.container.get();
  return nullptr;
}

llvm::Expected<CubinLinkage> linkageOf(const FoundImage &image,
                                       const Artifact &code) {
  if (code.format == Format::Cubin) {
    KILN_ASSIGN(Elf elf, Elf::read(code.bytes.str()));
    return cubinLinkage(elf);
  }
  bool isRelocatable =
      code.format == Format::Ptx && image.place.container &&
      (image.place.entry().isRelocatablePtx || hostOfLinkerInput(image));
  return isRelocatable ? CubinLinkage::Relocatable : CubinLinkage::Linked;
}

void askForLinkage(CubinLinkage linkage, Options &options) {
  if (linkage == CubinLinkage::Relocatable)
    options.set(Option::AllowUndefined);
  else if (linkage == CubinLinkage::Extensible)
    options.append(Option::PtxasOption, "--extensible-whole-program");
}

llvm::Error checkSameLinkage(const Elf &original, const Elf &replacement) {
  constexpr llvm::StringRef names[] = {
      "linked", "relocatable (nvcc -rdc=true, ptxas --compile-only)",
      "an extensible whole program (-ewp)"};
  auto nameOf = [&](const Elf &elf) {
    return names[static_cast<size_t>(cubinLinkage(elf))];
  };
  if (cubinLinkage(original) == cubinLinkage(replacement))
    return llvm::Error::success();
  return fail("the new cubin is {0}, but the one that it replaces is {1}",
              nameOf(replacement), nameOf(original));
}

/// The numbers of the linked cubins outside the fatbin of `image` that have one
/// of its kernels.
static llvm::Expected<std::vector<std::string>>
findLinkResults(const Context &context, const OpenedBinary &binary,
                const FoundImage &image, const Artifact &code) {
  KILN_ASSIGN(std::vector<std::string> own, kernelNamesOf(code));
  llvm::StringSet<> names(llvm::from_range, own);
  std::vector<FoundImage> cubins;
  for (const FoundImage &other : binary.images)
    if (other.format == Format::Cubin &&
        other.place.container != image.place.container)
      cubins.push_back(other);
  std::vector<std::string> numbers(cubins.size());
  KILN_TRY(forEachImage(context, cubins, [&](size_t index, auto cubin) {
    auto read = llvm::expectedToOptional(
        cubin ? readImage(*cubin, Detail::Figures)
              : llvm::Expected<Image>(cubin.takeError()));
    if (read && llvm::any_of(read->kernels, [&](const ImageKernel &kernel) {
          return !kernel.report.isUnlinked &&
                 names.contains(kernel.report.name);
        }))
      numbers[index] = std::to_string(cubins[index].number);
  }));
  std::erase(numbers, "");
  return numbers;
}

llvm::Error checkNotYetLinked(const Context &context,
                              const OpenedBinary &binary,
                              const FoundImage &image, const Artifact &code) {
  KILN_ASSIGN(std::vector<std::string> results,
              findLinkResults(context, binary, image, code));
  const Container *host = hostOfLinkerInput(image);
  bool isInProgram =
      host && fieldAt<uint16_t>(host->bytes.str(),
                                offsetof(llvm::ELF::Elf64_Ehdr, e_type)) !=
                  llvm::ELF::ET_REL;
  if (results.empty() && !isInProgram)
    return llvm::Error::success();
  return failIn(binary.name,
                "{0} is relocatable code (-rdc) that has already been through "
                "the device link, so changing it would not change what runs; "
                "patch the object file and link again{1}",
                image.describe(),
                results.empty()
                    ? ""
                    : text(", or replace the linked cubin: --image {0}",
                           listWith("or", results)));
}

} // namespace kiln
