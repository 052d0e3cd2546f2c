#include "Binary/Image.h"

#include "Binary/Amd/CodeObject.h"
#include "Binary/ByteReader.h"
#include "Binary/Containers/ContainerFormats.h"
#include "Binary/Nvidia/Cubin.h"

namespace kiln {

static llvm::Expected<Elf> openElf(const Artifact &artifact) {
  llvm::Expected<Elf> elf = Elf::read(artifact.bytes.str());
  if (elf)
    return elf;
  // LLVM's messages do not always have the offset.
  std::string cause = llvm::toString(elf.takeError());
  if (llvm::Error cut = elfLength(artifact.bytes.str()).takeError())
    cause = llvm::toString(std::move(cut));
  else if (!llvm::StringRef(cause).contains("offset"))
    cause += text(" (the section table is at offset {0})",
                  fieldAt<uint64_t>(artifact.bytes.str(),
                                    offsetof(llvm::ELF::Elf64_Ehdr, e_shoff)));
  return fail("truncated or damaged: {0}", cause);
}

llvm::Expected<Image> readImage(const Artifact &artifact, Detail detail) {
  KILN_ASSIGN(Elf elf, openElf(artifact));
  return artifact.format == Format::Cubin ? readCubin(elf, detail)
                                          : readCodeObject(elf, detail);
}

llvm::Expected<Target> imageTarget(const Artifact &artifact) {
  KILN_ASSIGN(Elf elf, openElf(artifact));
  return artifact.format == Format::Cubin ? cubinTarget(elf)
                                          : codeObjectTarget(elf);
}

std::vector<KernelSignature> signaturesOf(const Image &image) {
  std::vector<KernelSignature> signatures;
  signatures.reserve(image.kernels.size());
  for (const ImageKernel &kernel : image.kernels)
    signatures.push_back(kernel.signature);
  return signatures;
}

void adviseOnSpills(const Target &target, KernelReport &kernel) {
  if (!kernel.spillsToMemory() || !kernel.occupancy || kernel.isUnlinked ||
      kernel.occupancy->waves == 0)
    return;
  const Demand &demand = kernel.occupancy->demand;
  RegisterCap cap = registerCapOf(target, demand, /*spills=*/false);
  kernel.occupancy->nextStep =
      cap.isReachedBy(demand.registers)
          ? text("{0} caps it at {1} registers, so it spills", cap.reason,
                 cap.registers)
          : text("it spills at {0} registers; an attribute or option may cap "
                 "it there",
                 demand.registers);
}

std::vector<KernelReport> reportKernels(const Image &image,
                                        const Options &options) {
  constexpr uint64_t defaultBlockSize = 256;
  std::vector<KernelReport> reports;
  reports.reserve(image.kernels.size());
  for (const ImageKernel &kernel : image.kernels) {
    KernelReport &report = reports.emplace_back(kernel.report);
    if (!kernel.demand)
      continue;
    Demand demand = *kernel.demand;
    demand.maxBlockSize = report.maxBlockSize.value_or(demand.maxBlockSize);
    demand.blockSize =
        options.integer(Option::BlockSize)
            .value_or(report.maxBlockSize.value_or(defaultBlockSize));
    demand.sharedBytes += options.integer(Option::DynamicShared).value_or(0);
    report.occupancy = computeOccupancy(image.target, demand);
    if (report.occupancy->limitedByReservedRegisters)
      report.registers = demand.reservedRegisters;
    // The step would start from figures that the link may change.
    if (report.isUnlinked)
      report.occupancy->nextStep.clear();
    adviseOnSpills(image.target, report);
  }
  return reports;
}

} // namespace kiln
