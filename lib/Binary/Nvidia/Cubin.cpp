#include "Binary/Nvidia/Cubin.h"

#include "Binary/Nvidia/CubinStack.h"

#include "llvm/Support/Endian.h"

#include <map>

using llvm::StringRef;
using llvm::support::endian::read16le;
using llvm::support::endian::read32le;

namespace kiln {
namespace {

enum Attribute : uint8_t {
  MaxThreads = 0x05,
  RequiredThreads = 0x10,
  FrameSize = 0x11,
  MinStackSize = 0x12,
  Parameter = 0x17,
  MaxRegisters = 0x1B,
  RegisterCount = 0x2F,
  LargeParameter = 0x45,
  BarrierCount = 0x4C,
};
constexpr uint8_t acceleratorTarget = 0x09; // In .nv.compat.

/// An entry of an .nv.info or .nv.compat section.
struct Record {
  uint8_t attribute;
  uint16_t value;
  StringRef payload;

  uint32_t word(size_t index) const {
    return payload.size() >= 4 * (index + 1)
               ? read32le(payload.data() + (4 * index))
               : 0;
  }
};

} // namespace

static llvm::Expected<std::vector<Record>> readRecords(const Elf &elf,
                                                       StringRef name) {
  constexpr char formatWithPayload = 4;
  std::vector<Record> records;
  const Elf::Section *section = elf.findSection(name);
  for (StringRef rest = section ? section->bytes : ""; !rest.empty();) {
    size_t size = 4;
    if (rest.size() >= size && rest[0] == formatWithPayload)
      size += read16le(rest.data() + 2);
    if (rest.size() < size)
      return fail("section '{0}' ends inside the record at offset {1}", name,
                  rest.bytes_begin() - elf.file.base());
    records.push_back({static_cast<uint8_t>(rest[1]), read16le(rest.data() + 2),
                       rest.slice(4, size)});
    rest = rest.drop_front(size);
  }
  return records;
}

llvm::Expected<Target> cubinTarget(const Elf &elf) {
  using namespace llvm::ELF;
  const auto &header = elf.file.getHeader();
  bool oldLayout = header.e_ident[EI_OSABI] == ELFOSABI_CUDA;
  unsigned sm = (header.e_flags >> (oldLayout ? 0 : 8)) & 0xFF;
  if (llvm::none_of(nvidiaChips(), [&](auto &known) { return known.sm == sm; }))
    return fail("the cubin is for sm_{0}, a chip that kiln does not know", sm);
  std::string chip = text("sm_{0}", sm);
  // The bit meant something else before there were 'a' targets.
  bool accelerated =
      sm >= 90 && (header.e_flags & (oldLayout ? EF_CUDA_ACCELERATORS_V1
                                               : EF_CUDA_ACCELERATORS));
  KILN_ASSIGN(std::vector<Record> records, readRecords(elf, ".nv.compat"));
  for (const Record &record : records)
    accelerated |= record.attribute == acceleratorTarget && record.value == 1;
  // Only the note with ptxas's command line tells of an 'f' target.
  const Elf::Section *tool = elf.findSection(".note.nv.tkinfo");
  if (accelerated)
    chip += 'a';
  else if (tool && tool->bytes.contains(chip + "f "))
    chip += 'f';
  return Target::parse(chip);
}

llvm::Expected<Blob> withRegisterCountsUpTo(const Elf &elf, uint8_t most) {
  std::string bytes = elf.bytes().str();
  auto lower = [&](const void *count) {
    char &copy = bytes[static_cast<const char *>(count) - elf.bytes().data()];
    copy = static_cast<char>(std::min<uint8_t>(copy, most));
  };
  KILN_ASSIGN(std::vector<Record> records, readRecords(elf, ".nv.info"));
  for (const Record &record : records)
    if (record.attribute == RegisterCount && record.payload.size() >= 8)
      lower(record.payload.data() + 4);
  // Before sm_90, the top byte of this field has it too.
  for (const Elf::Section &section : elf.sections)
    if (section.name.starts_with(".text."))
      lower(reinterpret_cast<const char *>(&section.header->sh_info) + 3);
  return Blob(std::move(bytes));
}

CubinLinkage cubinLinkage(const Elf &elf) {
  uint16_t type = elf.file.getHeader().e_type;
  if (type == llvm::ELF::ET_REL)
    return CubinLinkage::Relocatable;
  return type == llvm::ELF::ET_LOPROC ? CubinLinkage::Extensible
                                      : CubinLinkage::Linked;
}

std::optional<llvm::VersionTuple> cubinRelease(const Elf &elf) {
  const auto &header = elf.file.getHeader();
  if (header.e_ident[llvm::ELF::EI_OSABI] == llvm::ELF::ELFOSABI_CUDA)
    return llvm::VersionTuple(header.e_version / 10, header.e_version % 10);
  const Elf::Section *tool = elf.findSection(".note.nv.tkinfo");
  llvm::VersionTuple release;
  if (!tool ||
      release.tryParse(tool->bytes.split(", release ").second.split(',').first))
    return std::nullopt;
  return release;
}

static void addLaunchRecords(ImageKernel &kernel, Demand &demand,
                             llvm::ArrayRef<Record> records, Detail detail) {
  std::map<uint16_t, KernelArgument> arguments;
  for (const Record &record : records) {
    std::array block = {record.word(0), record.word(1), record.word(2)};
    uint64_t threads = uint64_t(block[0]) * block[1] * block[2];
    if (record.attribute == RequiredThreads && threads)
      kernel.signature.block = block;
    if ((record.attribute == RequiredThreads ||
         record.attribute == MaxThreads) &&
        threads)
      kernel.report.maxBlockSize = std::min<uint64_t>(threads, 1024);
    if (record.attribute == MaxRegisters)
      demand.recordedCap = record.value;
    if (record.attribute == BarrierCount)
      demand.barriers = record.value;
    // The second word has the ordinal and the offset, the third the size.
    if (detail == Detail::Arguments &&
        (record.attribute == Parameter || record.attribute == LargeParameter)) {
      KernelArgument &argument = arguments[record.word(1) & 0xFFFF];
      argument.size = record.attribute == Parameter ? record.word(2) >> 18
                                                    : record.word(2) & 0xFFFF;
      argument.offset = record.word(1) >> 16;
      argument.description =
          text("{0} bytes at {1}", argument.size, argument.offset);
    }
  }
  llvm::append_range(kernel.signature.arguments,
                     llvm::make_second_range(arguments));
}

static uint64_t declaredSharedBytes(const Elf &elf, const Target &target,
                                    StringRef kernel) {
  const Elf::Section *section = elf.findSection((".nv.shared." + kernel).str());
  uint64_t size = section ? uint64_t(section->header->sh_size) : 0;
  // From sm_90 on, a linked section includes the kilobyte that CUDA reserves.
  bool includesReserved = target.nvidia->sm >= 90 && size >= 1024 &&
                          elf.file.getHeader().e_type != llvm::ELF::ET_REL;
  return includesReserved ? size - 1024 : size;
}

/// Older compilers put the count only into the header of the code's section.
static Figure registersInHeader(const Elf &elf, const Target &target,
                                const Elf::Symbol &kernel) {
  if (target.nvidia->sm >= 90 || kernel.entry->st_shndx >= elf.sections.size())
    return std::nullopt;
  uint32_t count = elf.sections[kernel.entry->st_shndx].header->sh_info >> 24;
  return count ? Figure(count) : std::nullopt;
}

/// `stated` is for the kernel with its callees, and `frame` for it alone.
static void addStack(KernelReport &report, const Elf::Symbol &kernel,
                     Figure stated, Figure frame,
                     const std::optional<CubinStacks> &stacks) {
  // NVIDIA's tools write this where they see that they cannot know.
  constexpr uint32_t unbounded = UINT32_MAX;
  report.stackBytes = stated == unbounded ? frame : std::max(stated, frame);
  if (stated == unbounded)
    report.dynamicStack = true;
  else if (stated && stacks)
    report.dynamicStack = stacks->canOutgrow(kernel, *stated);
}

llvm::Expected<Image> readCubin(const Elf &elf, Detail detail) {
  constexpr uint8_t isEntry = 0x10;
  Image image;
  KILN_ASSIGN(image.target, cubinTarget(elf));
  KILN_ASSIGN(std::vector<Record> common, readRecords(elf, ".nv.info"));
  llvm::DenseMap<uint64_t, uint32_t> bySymbol;
  auto keyOf = [](uint64_t symbol, uint8_t attribute) {
    return (symbol << 8) | attribute;
  };
  for (const Record &record : common)
    bySymbol[keyOf(record.word(0), record.attribute)] = record.word(1);
  bool isUnlinked = cubinLinkage(elf) != CubinLinkage::Linked;
  std::optional<CubinStacks> stacks;
  if (!isUnlinked && image.target.nvidia->sm >= 70)
    stacks.emplace(elf, image.target.nvidia->sm);

  for (auto [index, symbol] : llvm::enumerate(elf.symbols)) {
    if (symbol.entry->getType() != llvm::ELF::STT_FUNC ||
        !(symbol.entry->st_other & isEntry) || symbol.entry->isUndefined())
      continue;
    auto figure = [&](Attribute attribute) -> Figure {
      auto found = bySymbol.find(keyOf(index, attribute));
      return found == bySymbol.end() ? std::nullopt : Figure(found->second);
    };
    ImageKernel &kernel = image.kernels.emplace_back();
    KernelReport &report = kernel.report;
    report.name = kernel.signature.name = symbol.name;
    report.isUnlinked = isUnlinked;
    report.registers = figure(RegisterCount);
    if (report.registers.value_or(UINT32_MAX) == UINT32_MAX)
      report.registers = registersInHeader(elf, image.target, symbol);
    addStack(report, symbol, figure(MinStackSize), figure(FrameSize), stacks);
    report.codeBytes = symbol.entry->st_size;
    report.waveSize = 32;
    Demand demand{
        .registers = static_cast<unsigned>(report.registers.value_or(0)),
        .sharedBytes = declaredSharedBytes(elf, image.target, symbol.name)};
    report.sharedBytes = demand.sharedBytes;
    KILN_ASSIGN(std::vector<Record> own,
                readRecords(elf, (".nv.info." + symbol.name).str()));
    addLaunchRecords(kernel, demand, own, detail);
    if (report.registers)
      kernel.demand = demand;
  }
  // ptxas orders symbols differently from one target to the next.
  llvm::stable_sort(image.kernels, [](const auto &left, const auto &right) {
    return left.report.name < right.report.name;
  });
  return image;
}

} // namespace kiln
