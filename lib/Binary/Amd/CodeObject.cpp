#include "Binary/Amd/CodeObject.h"

#include "Binary/Amd/KernelMetadata.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/AMDHSAKernelDescriptor.h"

using llvm::StringRef;
using namespace llvm::ELF;

namespace kiln {

unsigned codeObjectVersion(StringRef bytes) {
  return bytes.bytes_begin()[EI_ABIVERSION] + 2;
}

llvm::Expected<Target> codeObjectTarget(const Elf &elf) {
  if (elf.file.getHeader().e_ident[EI_OSABI] != ELFOSABI_AMDGPU_HSA)
    return fail("the code object is not for HSA (ROCm)");
  unsigned version = codeObjectVersion(elf);
  if (version < 4 || version > 6)
    return fail("the code object has version {0}; kiln reads 4, 5 and 6",
                version);
  return Target::fromElfFlags(elf.file.getHeader().e_flags);
}

llvm::Expected<KernelDescriptor>
readDescriptor(const Elf &elf, const AmdFamily &family, StringRef symbol) {
  using namespace llvm::amdhsa;
  const Elf::Symbol *found = elf.findSymbol(symbol);
  if (!found)
    return fail("the metadata names the kernel descriptor '{0}', but there is "
                "none",
                symbol);
  kernel_descriptor_t raw;
  KILN_ASSIGN(StringRef bytes, elf.bytesAt(*found, sizeof raw));
  std::memcpy(&raw, bytes.data(), sizeof raw);

  KernelDescriptor descriptor{.sharedBytes = raw.group_segment_fixed_size,
                              .stackBytes = raw.private_segment_fixed_size,
                              .waveSize = family.waveSize};
  uint32_t rsrc1 = raw.compute_pgm_rsrc1;
  if (family.hasWgp) {
    bool wave32 = raw.kernel_code_properties &
                  KERNEL_CODE_PROPERTY_ENABLE_WAVEFRONT_SIZE32;
    descriptor.waveSize = wave32 ? 32 : 64;
    descriptor.wgpMode = rsrc1 & COMPUTE_PGM_RSRC1_GFX10_PLUS_WGP_MODE;
  }
  unsigned vgprBlocks =
      AMDHSA_BITS_GET(rsrc1, COMPUTE_PGM_RSRC1_GRANULATED_WORKITEM_VGPR_COUNT);
  unsigned sgprBlocks =
      AMDHSA_BITS_GET(rsrc1, COMPUTE_PGM_RSRC1_GRANULATED_WAVEFRONT_SGPR_COUNT);
  unsigned accumulatorBlocks = AMDHSA_BITS_GET(
      raw.compute_pgm_rsrc3, COMPUTE_PGM_RSRC3_GFX90A_ACCUM_OFFSET);
  descriptor.vgprs = (vgprBlocks + 1) * family.vgprEncodingGranule *
                     family.waveSize / descriptor.waveSize;
  if (family.allocatesSgprs())
    descriptor.sgprs = (sgprBlocks + 1) * 8;
  if (family.accumulators == Accumulators::SharedFile)
    descriptor.accumulatorOffset = (accumulatorBlocks + 1) * 4;
  unsigned barrierGroups = AMDHSA_BITS_GET(
      raw.compute_pgm_rsrc3, COMPUTE_PGM_RSRC3_GFX125_NAMED_BAR_CNT);
  if (family.namedBarriersPerComputeUnit)
    descriptor.namedBarriers = barrierGroups * 4;
  uint32_t rsrc2 = raw.compute_pgm_rsrc2;
  descriptor.hasScratch = rsrc2 & COMPUTE_PGM_RSRC2_ENABLE_PRIVATE_SEGMENT;
  descriptor.initialSgprs =
      AMDHSA_BITS_GET(rsrc2, COMPUTE_PGM_RSRC2_GFX6_GFX120_USER_SGPR_COUNT) +
      llvm::popcount(rsrc2 & (COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_X |
                              COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_Y |
                              COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_Z |
                              COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_INFO |
                              COMPUTE_PGM_RSRC2_ENABLE_PRIVATE_SEGMENT));
  descriptor.numberedAxes =
      1 + AMDHSA_BITS_GET(rsrc2, COMPUTE_PGM_RSRC2_ENABLE_VGPR_WORKITEM_ID);
  return descriptor;
}

llvm::Expected<std::vector<MetadataNote>> findMetadata(const Elf &elf) {
  std::vector<MetadataNote> notes;
  for (const Elf::Section &section : elf.sections) {
    if (section.header->sh_type != SHT_NOTE)
      continue;
    llvm::Error error = llvm::Error::success();
    for (const auto &note : elf.file.notes(*section.header, error))
      if (note.getType() == NT_AMDGPU_METADATA && note.getName() == "AMDGPU")
        notes.push_back({&section, note.getDescAsStringRef(4)});
    if (error)
      return fail("the notes at offset {0} are damaged: {1}",
                  uint64_t(section.header->sh_offset),
                  llvm::toString(std::move(error)));
  }
  return notes;
}

/// The metadata has only the total. LLVM also leaves the count as a symbol,
/// which an edit may have outdated.
static Figure countVgprs(const Elf &elf, const AmdFamily &family,
                         const KernelReport &kernel) {
  if (!kernel.registers || !kernel.agprs)
    return std::nullopt;
  uint64_t total = *kernel.registers;
  uint64_t agprs = *kernel.agprs;
  bool sharedFile = family.accumulators == Accumulators::SharedFile;
  if (agprs == 0 || (!sharedFile && total > agprs))
    return total;
  if (const Elf::Symbol *symbol = elf.findSymbol(kernel.name + ".num_vgpr")) {
    uint64_t vgprs = symbol->entry->st_value;
    if (sharedFile ? llvm::alignTo(vgprs, 4) + agprs == total : vgprs <= total)
      return vgprs;
  }
  return sharedFile && total > agprs ? Figure(total - agprs) : std::nullopt;
}

/// What the descriptor alone says about the kernel `name`.
static ImageKernel describeKernel(const Elf &elf, StringRef name,
                                  const KernelDescriptor &descriptor) {
  ImageKernel kernel;
  KernelReport &report = kernel.report;
  report.name = kernel.signature.name = name;
  report.registers = descriptor.vgprs;
  report.sharedBytes = descriptor.sharedBytes;
  report.stackBytes = descriptor.stackBytes;
  report.waveSize = descriptor.waveSize;
  if (const Elf::Symbol *code = elf.findSymbol(name);
      code && code->entry->st_size)
    report.codeBytes = code->entry->st_size;
  return kernel;
}

static Demand demandOf(const KernelReport &report,
                       const KernelDescriptor &descriptor) {
  // The descriptor's last block of eight SGPRs holds at least one.
  uint64_t leastSgprs = descriptor.sgprs ? descriptor.sgprs - 7 : 0;
  return {.registers = static_cast<unsigned>(std::min<uint64_t>(
              report.registers.value_or(0), descriptor.vgprs)),
          .sgprs = static_cast<unsigned>(std::min<uint64_t>(
              report.sgprs.value_or(leastSgprs), descriptor.sgprs)),
          .reservedRegisters = descriptor.vgprs,
          .reservedSgprs = static_cast<unsigned>(leastSgprs),
          .sharedBytes = descriptor.sharedBytes,
          .barriers = descriptor.namedBarriers,
          .waveSize = descriptor.waveSize,
          .wgpMode = descriptor.wgpMode};
}

static void addLaunchMetadata(ImageKernel &kernel, KernelMetadata &metadata) {
  constexpr uint64_t largestBlock = 1024;
  if (metadata.name != kernel.report.name)
    kernel.report.alias = kernel.signature.alias = metadata.name;
  if (metadata.maxBlockSize > 0U && metadata.maxBlockSize <= largestBlock)
    kernel.report.maxBlockSize = metadata.maxBlockSize;
  std::array<uint32_t, 3> block = {};
  for (auto [size, required] : llvm::zip(block, metadata.requiredBlock))
    size = std::min(required, largestBlock + 1);
  if (uint32_t threads = block[0] * block[1] * block[2];
      threads > 0 && threads <= largestBlock) {
    kernel.signature.block = block;
    kernel.report.maxBlockSize = threads;
  }
  kernel.signature.arguments = std::move(metadata.arguments);
}

static void addResourceMetadata(KernelReport &report,
                                const KernelMetadata &metadata, const Elf &elf,
                                const AmdFamily &family) {
  report.sgprs = metadata.sgprs;
  report.spilledVgprs = metadata.spilledVgprs;
  report.spilledSgprs = metadata.spilledSgprs;
  report.dynamicStack = metadata.dynamicStack;
  report.agprs = family.accumulators == Accumulators::None ? 0 : metadata.agprs;
  if (metadata.vgprs) {
    report.registers = metadata.vgprs;
    report.vgprs = countVgprs(elf, family, report);
  }
}

llvm::Expected<Image> readCodeObject(const Elf &elf, Detail detail) {
  Image image;
  KILN_ASSIGN(image.target, codeObjectTarget(elf));
  const AmdFamily &family = image.target.amd->family;
  llvm::DenseSet<StringRef> listed;
  auto addKernel = [&](KernelMetadata &metadata) -> llvm::Error {
    StringRef symbol = metadata.symbol;
    if (!listed.insert(symbol).second)
      return llvm::Error::success();
    KILN_ASSIGN(KernelDescriptor descriptor,
                readDescriptor(elf, family, symbol));
    symbol.consume_back(".kd");
    ImageKernel kernel = describeKernel(elf, symbol, descriptor);
    addResourceMetadata(kernel.report, metadata, elf, family);
    addLaunchMetadata(kernel, metadata);
    kernel.demand = demandOf(kernel.report, descriptor);
    image.kernels.push_back(std::move(kernel));
    return llvm::Error::success();
  };

  KILN_ASSIGN(std::vector<MetadataNote> notes, findMetadata(elf));
  for (const MetadataNote &note : notes)
    KILN_TRY(readKernelMetadata(
        note.messagePack, note.messagePack.bytes_begin() - elf.file.base(),
        detail, addKernel));
  // Hand-written assembly may have descriptors without metadata.
  for (const Elf::Symbol &symbol : elf.symbols)
    if (symbol.name.ends_with(".kd") && symbol.entry->getType() == STT_OBJECT) {
      KernelMetadata none{symbol.name};
      KILN_TRY(addKernel(none));
    }
  return image;
}

} // namespace kiln
