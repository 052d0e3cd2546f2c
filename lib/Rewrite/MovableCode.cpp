#include "Rewrite/MovableCode.h"

#include "Binary/Amd/CodeObject.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;
using namespace llvm::ELF;

namespace kiln::rewrite {

std::optional<Place> MovableCode::locate(uint64_t address) const {
  constexpr uint64_t furthestFoldedOffset = 1 << 20;
  std::optional<Place> nearest;
  uint64_t least = furthestFoldedOffset;
  for (const Section &section : sections) {
    if (!section.isLoaded() || section.pieces.empty())
      continue;
    auto after = llvm::partition_point(
        llvm::drop_begin(section.pieces),
        [&](size_t index) { return pieces[index].address <= address; });
    const Piece &piece = pieces[after[-1]];
    Place place{after[-1], static_cast<int64_t>(address - piece.address)};
    if (address - piece.address < piece.room)
      return place;
    uint64_t distance = address < piece.address
                            ? piece.address - address
                            : address - piece.address - piece.room;
    if (distance < least && (!section.isExecutable() || distance == 0)) {
      least = distance;
      nearest = place;
    }
  }
  return nearest;
}

std::set<size_t> MovableCode::reachableFrom(std::vector<size_t> roots) const {
  std::set<size_t> reached;
  while (!roots.empty()) {
    size_t piece = roots.back();
    roots.pop_back();
    if (!reached.insert(piece).second)
      continue;
    for (const auto &[offset, reference] : pieces[piece].references)
      if (reference.target && reference.target->piece != piece)
        roots.push_back(reference.target->piece);
  }
  return reached;
}

llvm::msgpack::ArrayDocNode *MovableCode::kernelMetadata() const {
  if (MetadataNode(metadata->getRoot())["amdhsa.kernels"].elements().empty())
    return nullptr;
  return &metadata->getRoot().getMap()["amdhsa.kernels"].getArray();
}

namespace {

class Reader {
public:
  Reader(const Elf &elf, MovableCode &program) : elf(elf), program(program) {}

  llvm::Error readSections();
  llvm::Error readSymbols();
  llvm::Error readKernels();
  void placePieces(InstructionPools &pools);
  llvm::Error readRelocations(const Elf::Section &section);

private:
  bool skips(const Elf::Section &section);

  const Elf &elf;
  MovableCode &program;
  /// All of each section that is kept, by its ELF index.
  std::map<size_t, Piece> wholes;
  /// Of each kernel's descriptor and first instruction.
  std::vector<std::pair<uint64_t, uint64_t>> kernelAddresses;
};

} // namespace

/// Assembly has no way to spell the others, which could also end its lines.
static llvm::Error checkName(StringRef kind, StringRef name) {
  if (llvm::all_of(name, [](unsigned char letter) {
        return letter >= ' ' && letter != 127 && letter != '"' &&
               letter != '\\';
      }))
    return llvm::Error::success();
  return fail("the name of {0} '{1}' cannot be written in assembly", kind,
              printable(name));
}

/// Whether the assembler or the linker makes it anew, or it has to be dropped.
bool Reader::skips(const Elf::Section &section) {
  StringRef name = section.name;
  if (name.starts_with(".debug_") || name.starts_with(".zdebug_") ||
      name.starts_with(".eh_frame")) {
    program.hadDebugInformation = true;
    return true;
  }
  if (name == ".comment") {
    for (StringRef producer : llvm::split(section.bytes, '\0'))
      if (!producer.empty() && !producer.starts_with("Linker: "))
        program.producers.push_back(producer.str());
    return true;
  }
  switch (section.header->sh_type) {
  case SHT_PROGBITS:
  case SHT_NOBITS:
  case SHT_INIT_ARRAY:
  case SHT_FINI_ARRAY:
    return name == ".relro_padding" || name == Origin::sectionName ||
           name == ".AMDGPU.gpr_maximums" || name == ".note.GNU-stack";
  case SHT_DYNAMIC:
    program.layout.push_back({".dynamic", section.header->sh_addr});
    return true;
  case SHT_NULL:
  case SHT_SYMTAB:
  case SHT_DYNSYM:
  case SHT_STRTAB:
  case SHT_HASH:
  case SHT_GNU_HASH:
  case SHT_RELA:
    return true;
  default:
    if (name != ".note")
      program.droppedSections.push_back(printable(name));
    return true;
  }
}

llvm::Error Reader::readSections() {
  constexpr uint64_t largestAlignment = 1 << 20;
  constexpr uint64_t addressLimit = uint64_t(1) << 46;
  for (auto [index, section] : llvm::enumerate(elf.sections)) {
    if (skips(section))
      continue;
    const Elf::Header &header = *section.header;
    uint64_t alignment = std::max<uint64_t>(header.sh_addralign, 1);
    KILN_TRY(checkName("section", section.name));
    if (!llvm::isPowerOf2_64(alignment) || alignment > largestAlignment ||
        header.sh_addr > addressLimit || header.sh_size > addressLimit ||
        (header.sh_type == SHT_NOBITS && header.sh_flags & SHF_EXECINSTR))
      return fail("the header of section '{0}', at offset {1}, is damaged",
                  section.name,
                  reinterpret_cast<const uint8_t *>(&header) - elf.file.base());
    wholes[index] = {.section = program.sections.size(),
                     .name = section.name.str(),
                     .address = header.sh_addr,
                     .size = header.sh_size,
                     .bytes = section.bytes.str(),
                     .alignment = alignment,
                     .room = header.sh_size};
    program.sections.push_back(
        {section.name.str(), header.sh_type, header.sh_flags});
    if (header.sh_flags & SHF_ALLOC)
      program.layout.push_back({section.name.str(), header.sh_addr});
  }
  std::ranges::stable_sort(program.layout, {}, &Origin::Section::address);
  return llvm::Error::success();
}

llvm::Error Reader::readSymbols() {
  for (const auto &[name, entry] : elf.symbols) {
    if (name.empty() || entry->getType() == STT_SECTION ||
        entry->getType() == STT_FILE)
      continue;
    KILN_TRY(checkName("symbol", name));
    Symbol symbol{name.str(),          entry->st_value,
                  entry->st_size,      entry->getType(),
                  entry->getBinding(), entry->getVisibility()};
    auto whole = wholes.find(entry->st_shndx);
    if (entry->isUndefined()) {
      program.undefinedSymbols.push_back(std::move(symbol));
    } else if (entry->isAbsolute()) {
      program.absoluteSymbols.push_back(std::move(symbol));
    } else if (whole != wholes.end()) {
      symbol.value -= whole->second.address;
      if (symbol.value <= whole->second.size)
        whole->second.symbols.push_back(std::move(symbol));
    }
  }
  return llvm::Error::success();
}

static bool isDescriptor(const Symbol &symbol) {
  return symbol.type == STT_OBJECT && symbol.name.ends_with(".kd");
}

llvm::Error Reader::readKernels() {
  constexpr size_t preloadOffset = 58;
  for (auto &[index, whole] : wholes) {
    for (const Symbol &symbol : whole.symbols) {
      if (!isDescriptor(symbol))
        continue;
      if (symbol.value + descriptorSize > whole.bytes.size())
        return fail("the descriptor '{0}', at offset {1} of {2}, is cut short",
                    symbol.name, symbol.value, whole.name);
      KILN_ASSIGN(KernelDescriptor figures,
                  readDescriptor(elf, program.target.amd->family, symbol.name));
      StringRef bytes =
          elf.sections[index].bytes.substr(symbol.value, descriptorSize);
      uint64_t address = whole.address + symbol.value;
      uint64_t entry = address + llvm::support::endian::read64le(
                                     bytes.data() + descriptorEntryOffset);
      program.kernels.push_back(
          {symbol.name.substr(0, symbol.name.size() - 3), symbol, bytes.str()});
      kernelAddresses.emplace_back(address, entry);
      std::fill_n(&whole.bytes[symbol.value], descriptorSize, 0);
      // `splitCode` fills these in.
      program.pieces.push_back(
          {.name = program.kernels.back().name,
           .address = entry,
           .isKernel = true,
           .waveSize = figures.waveSize,
           .secondEntry = bytes[preloadOffset] & 0x7F ? kernelAlignment : 0});
    }
    std::erase_if(whole.symbols, isDescriptor);
  }
  return llvm::Error::success();
}

void Reader::placePieces(InstructionPools &pools) {
  for (auto &[index, whole] : wholes) {
    Section &section = program.sections[whole.section];
    if (section.isExecutable()) {
      splitCode(program, std::move(whole), pools);
      continue;
    }
    section.pieces = {program.pieces.size()};
    program.pieces.push_back(std::move(whole));
  }
  for (auto [kernel, addresses] : llvm::zip(program.kernels, kernelAddresses)) {
    kernel.place = program.locate(addresses.first).value_or(Place{0, -1});
    kernel.entry = program.locate(addresses.second).value_or(Place{0, -1});
  }
}

llvm::Error Reader::readRelocations(const Elf::Section &section) {
  KILN_ASSIGN(auto entries, elf.file.relas(*section.header));
  KILN_ASSIGN(const Elf::Header *table,
              elf.file.getSection(section.header->sh_link));
  for (const auto &entry : entries) {
    uint32_t type = entry.getType(/*isMips64EL=*/false);
    if (type == R_AMDGPU_NONE)
      continue;
    Reference reference{Reference::Pointer};
    uint64_t address = entry.r_addend;
    bool isDefined = true;
    KILN_ASSIGN(const auto *symbol, elf.file.getRelocationSymbol(entry, table));
    if (symbol) {
      KILN_ASSIGN(StringRef names, elf.file.getStringTableForSymtab(*table));
      KILN_ASSIGN(reference.symbol, symbol->getName(names));
      KILN_TRY(checkName("symbol", reference.symbol));
      reference.addend = entry.r_addend;
      address += symbol->st_value;
      isDefined = !symbol->isUndefined() && !symbol->isAbsolute();
    }
    if (isDefined)
      reference.target = program.locate(address);
    std::optional<Place> place = program.locate(entry.r_offset);
    Piece *piece = place ? &program.pieces[place->piece] : nullptr;
    if ((type != R_AMDGPU_ABS64 && type != R_AMDGPU_RELATIVE64) ||
        (!symbol && !reference.target) || !piece || piece->isCode ||
        place->offset < 0 ||
        place->offset + sizeof(uint64_t) > piece->bytes.size())
      return fail("the relocation {0} at address {1:x} cannot be written in "
                  "assembly",
                  elf.file.getRelocationTypeName(type),
                  static_cast<uint64_t>(entry.r_offset));
    std::fill_n(&piece->bytes[place->offset], sizeof(uint64_t), 0);
    piece->references[place->offset] = std::move(reference);
  }
  return llvm::Error::success();
}

llvm::Expected<MovableCode> MovableCode::read(const Elf &elf,
                                              InstructionPools &pools) {
  MovableCode program;
  KILN_ASSIGN(program.target, codeObjectTarget(elf));
  program.version = codeObjectVersion(elf);
  program.metadata = std::make_unique<llvm::msgpack::Document>();
  KILN_TRY(readMetadata(elf, *program.metadata));

  Reader reader(elf, program);
  KILN_TRY(reader.readSections());
  KILN_TRY(reader.readSymbols());
  KILN_TRY(reader.readKernels());
  reader.placePieces(pools);
  for (const KernelEntry &kernel : program.kernels)
    if (kernel.entry.offset != 0 ||
        !program.pieces[kernel.entry.piece].isCode || kernel.place.offset < 0 ||
        program.pieces[kernel.place.piece].isCode ||
        kernel.place.offset + descriptorSize >
            program.pieces[kernel.place.piece].bytes.size())
      return fail("the descriptor of kernel '{0}' does not point to code",
                  kernel.name);
  for (const Elf::Section &section : elf.sections)
    if (section.header->sh_type == SHT_RELA &&
        section.header->sh_flags & SHF_ALLOC)
      KILN_TRY(reader.readRelocations(section));
  for (auto [index, piece] : llvm::enumerate(program.pieces))
    if (piece.isCode)
      findReferences(program, index, pools[piece.waveSize]);
  return program;
}

} // namespace kiln::rewrite
