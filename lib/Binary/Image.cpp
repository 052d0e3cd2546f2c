#include "Binary/Image.h"

#include "Binary/CodeObject.h"
#include "Binary/Cubin.h"

namespace kiln {

template <typename T>
static llvm::Expected<T> readAs(const Artifact &artifact,
                                llvm::Expected<T> (&amd)(const Elf &),
                                llvm::Expected<T> (&nvidia)(const Elf &)) {
  llvm::Expected<Elf> elf = Elf::read(artifact.bytes.str());
  if (!elf)
    return fail("truncated or damaged: {0}", llvm::toString(elf.takeError()));
  return artifact.format == Format::Cubin ? nvidia(*elf) : amd(*elf);
}

llvm::Expected<Image> readImage(const Artifact &artifact) {
  return readAs(artifact, readCodeObject, readCubin);
}

llvm::Expected<Target> imageTarget(const Artifact &artifact) {
  return readAs(artifact, codeObjectTarget, cubinTarget);
}

std::vector<KernelSignature> signaturesOf(const Image &image) {
  std::vector<KernelSignature> signatures;
  signatures.reserve(image.kernels.size());
  for (const ImageKernel &kernel : image.kernels)
    signatures.push_back(kernel.signature);
  return signatures;
}

std::vector<KernelReport> reportKernels(const Image &image,
                                        const Options &options) {
  constexpr uint64_t defaultBlockSize = 256;
  std::vector<KernelReport> reports;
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
    if (report.occupancy->limitedByReservation)
      report.registers = demand.reservedRegisters;
  }
  return reports;
}

} // namespace kiln
