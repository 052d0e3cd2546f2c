#include "Emulator/LoadedObject.h"

#include "Binary/Amd/CodeObject.h"
#include "Binary/Amd/Metadata.h"

using llvm::StringRef;
using namespace llvm::ELF;

namespace kiln::emulator {

llvm::Expected<std::unique_ptr<LoadedObject>>
LoadedObject::load(StringRef bytes) {
  KILN_ASSIGN(Elf elf, Elf::read(bytes));
  if (elf.file.getHeader().e_machine != EM_AMDGPU)
    return fail("this is not an AMD code object");
  if (elf.file.getHeader().e_type != ET_DYN)
    return fail("the code object is not linked");
  auto object = std::make_unique<LoadedObject>();
  KILN_ASSIGN(object->target, codeObjectTarget(elf));
  KILN_TRY(object->placeSegments(elf));
  KILN_TRY(object->relocate(elf));
  KILN_TRY(object->readSymbols(elf));
  KILN_TRY(object->readMetadata(elf));
  return object;
}

bool LoadedObject::holds(uint64_t address, uint64_t size) const {
  return llvm::any_of(segments, [&](const AddressSpace::Range &segment) {
    return segment.holds(loadAddress() + address, size);
  });
}

llvm::Error LoadedObject::placeSegments(const Elf &elf) {
  constexpr uint64_t largestImage = uint64_t(1) << 36;
  KILN_ASSIGN(auto headers, elf.file.program_headers());
  auto loaded = llvm::make_filter_range(headers, [](const auto &header) {
    return header.p_type == PT_LOAD && header.p_memsz > 0;
  });
  uint64_t end = 0;
  for (const auto &header : loaded) {
    if (header.p_vaddr < end || header.p_vaddr > largestImage ||
        header.p_memsz > largestImage || header.p_filesz > header.p_memsz)
      return fail("the code object's segment at {0:x} is damaged",
                  uint64_t(header.p_vaddr));
    end = header.p_vaddr + header.p_memsz;
  }
  if (end == 0)
    return fail("the code object has nothing to load");
  KILN_ASSIGN(image, Pages::allocate(end, "the code object"));

  for (const auto &header : loaded) {
    KILN_ASSIGN(llvm::ArrayRef<uint8_t> bytes,
                elf.file.getSegmentContents(header));
    auto *start = reinterpret_cast<uint8_t *>(image.data() + header.p_vaddr);
    llvm::copy(bytes, start);
    segments.push_back({addressOf(start), header.p_memsz,
                        (header.p_flags & PF_W) != 0,
                        "segment of the code object"});
    if (header.p_flags & PF_X)
      codeSegments.push_back({header.p_vaddr, {start, bytes.size()}});
  }
  return llvm::Error::success();
}

static llvm::Expected<uint64_t>
symbolAddress(const Elf &elf, const Elf::Header &relocations,
              const llvm::object::ELF64LE::Rela &relocation, uint64_t base) {
  if (relocation.getSymbol(false) == 0)
    return 0;
  KILN_ASSIGN(const Elf::Header *table,
              elf.file.getSection(relocations.sh_link));
  KILN_ASSIGN(const auto *symbol,
              elf.file.getRelocationSymbol(relocation, table));
  if (symbol->isDefined())
    return symbol->st_value + (symbol->isAbsolute() ? 0 : base);
  KILN_ASSIGN(StringRef names, elf.file.getStringTableForSymtab(*table));
  KILN_ASSIGN(StringRef name, symbol->getName(names));
  return fail("the code object uses '{0}', which it does not define{1}", name,
              symbol->getBinding() == STB_WEAK
                  ? "; AMD's loader refuses that even for a weak symbol"
                  : "");
}

llvm::Error LoadedObject::relocate(const Elf &elf) {
  for (const Elf::Section &section : elf.sections) {
    const Elf::Header &header = *section.header;
    if (header.sh_type != SHT_RELA || !(header.sh_flags & SHF_ALLOC))
      continue;
    KILN_ASSIGN(auto relocations, elf.file.relas(header));
    for (const auto &relocation : relocations) {
      KILN_ASSIGN(uint64_t value,
                  symbolAddress(elf, header, relocation, loadAddress()));
      value += relocation.r_addend;
      size_t size = 4;
      switch (uint32_t type = relocation.getType(false)) {
      case R_AMDGPU_NONE:
        continue;
      case R_AMDGPU_RELATIVE64:
        value = loadAddress() + relocation.r_addend;
        [[fallthrough]];
      case R_AMDGPU_ABS64:
        size = 8;
        break;
      case R_AMDGPU_ABS32_HI:
        value >>= 32;
        break;
      case R_AMDGPU_ABS32_LO:
        break;
      default:
        return fail("the dynamic relocation {0} is not emulated",
                    elf.file.getRelocationTypeName(type));
      }
      if (!holds(relocation.r_offset, size))
        return fail("the relocation at {0:x} is outside of the code object",
                    uint64_t(relocation.r_offset));
      std::memcpy(image.data() + relocation.r_offset, &value, size);
    }
  }
  return llvm::Error::success();
}

/// An error unless a GPU would find the kernel, and start at its first byte.
static llvm::Error checkPlace(const Elf &elf, const LoadedKernel &kernel,
                              StringRef symbol) {
  constexpr uint64_t entryAlignment = 256;
  if (elf.findSymbol(symbol)->entry->getBinding() == STB_LOCAL)
    return fail("the kernel '{0}' is local or hidden, so AMD's loader does not "
                "see it; in assembly, add '.globl {0}'",
                kernel.name);
  uint64_t entry = kernel.descriptorAddress +
                   kernel.descriptor.kernel_code_entry_byte_offset;
  if (entry % entryAlignment)
    return fail("the kernel '{0}' starts at {1:x}, but a GPU starts only at a "
                "multiple of {2}; in assembly, put '.p2align 8' before it",
                kernel.name, entry, entryAlignment);
  return llvm::Error::success();
}

llvm::Error LoadedObject::addKernel(const Elf &elf, const Config &config,
                                    StringRef symbol, uint64_t address) {
  LoadedKernel kernel{.name = symbol.drop_back(3).str(),
                      .descriptorAddress = address,
                      .config = config};
  if (!holds(address, sizeof kernel.descriptor))
    return fail("the descriptor '{0}' is outside of the code object", symbol);
  std::memcpy(&kernel.descriptor, image.data() + address,
              sizeof kernel.descriptor);
  KILN_TRY(checkPlace(elf, kernel, symbol));
  const AmdFamily &family = target.amd->family;
  KILN_ASSIGN(KernelDescriptor fields, readDescriptor(elf, family, symbol));
  kernel.config.waveSize = fields.waveSize;
  kernel.vectorRegisters = fields.vgprs;
  if (family.accumulators == Accumulators::SharedFile)
    kernel.config.firstAccumulator = fields.accumulatorOffset;
  if (family.accumulators == Accumulators::OwnFile)
    kernel.vectorRegisters += kernel.config.firstAccumulator;
  kernel.argumentBytes = kernel.descriptor.kernarg_size;
  kernel.usesDynamicStack =
      kernel.descriptor.kernel_code_properties &
      llvm::amdhsa::KERNEL_CODE_PROPERTY_USES_DYNAMIC_STACK;
  kernels[symbol] = std::move(kernel);
  return llvm::Error::success();
}

llvm::Error LoadedObject::readSymbols(const Elf &elf) {
  KILN_ASSIGN(Config config, Config::of(target));
  for (const auto &[name, entry] : elf.symbols) {
    if (!entry->isDefined() || entry->isAbsolute())
      continue;
    if (entry->getType() == STT_FUNC)
      functions[entry->st_value] = name;
    else if (name.ends_with(".kd"))
      KILN_TRY(addKernel(elf, config, name, entry->st_value));
    else if (entry->getType() == STT_OBJECT &&
             holds(entry->st_value, entry->st_size))
      variables[name] = {image.data() + entry->st_value, entry->st_size};
  }
  return llvm::Error::success();
}

static void addMetadata(LoadedKernel &kernel, MetadataNode metadata) {
  kernel.argumentBytes =
      std::max(kernel.argumentBytes,
               metadata[".kernarg_segment_size"].integer().value_or(0));
  if (auto size = metadata[".max_flat_workgroup_size"].integer(); size > 0)
    kernel.maxBlockSize = std::min(kernel.maxBlockSize, *size);
  kernel.usesDynamicStack |=
      metadata[".uses_dynamic_stack"].boolean().value_or(false);
  for (MetadataNode argument : metadata[".args"].elements())
    if (StringRef kind = argument[".value_kind"].string();
        kind.starts_with("hidden_"))
      kernel.implicitArguments.push_back(
          {kind.str(), argument[".offset"].integer().value_or(0),
           argument[".size"].integer().value_or(0)});
}

llvm::Error LoadedObject::readMetadata(const Elf &elf) {
  KILN_ASSIGN(std::vector<MetadataNote> notes, findMetadata(elf));
  for (const MetadataNote &note : notes) {
    llvm::msgpack::Document document;
    KILN_TRY(parseMetadata(note.messagePack, document));
    MetadataNode root(document.getRoot());
    KILN_TRY(moduleNotes.add(root));
    for (MetadataNode metadata : root["amdhsa.kernels"].elements()) {
      auto found = kernels.find(metadata[".symbol"].string());
      if (found == kernels.end())
        continue;
      addMetadata(found->second, metadata);
      if (StringRef name = metadata[".name"].string(); !name.empty())
        found->second.name = name;
    }
  }
  return llvm::Error::success();
}

const LoadedKernel *LoadedObject::findKernel(StringRef name) const {
  if (auto found = kernels.find((name + ".kd").str()); found != kernels.end())
    return &found->second;
  for (const auto &entry : kernels)
    if (entry.second.name == name)
      return &entry.second;
  return nullptr;
}

std::optional<Region> LoadedObject::findVariable(StringRef name) const {
  auto found = variables.find(name);
  return found == variables.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> LoadedObject::variableNames() const {
  std::vector<std::string> names(variables.keys().begin(),
                                 variables.keys().end());
  llvm::sort(names);
  return names;
}

CodePlace LoadedObject::placeOf(const BoundInstruction &instruction) const {
  uint64_t address = instruction.address;
  CodePlace place{.address = address, .instruction = instruction.decoded.text};
  if (auto after = functions.upper_bound(address); after != functions.begin()) {
    const auto &[start, name] = *std::prev(after);
    place.symbol = text("{0}+{1:x}", name, address - start);
  }
  return place;
}

Code &LoadedObject::codeFor(const LoadedKernel &kernel) {
  std::scoped_lock lock(mutex);
  return code.try_emplace(kernel.config, target, kernel.config, codeSegments)
      .first->second;
}

} // namespace kiln::emulator
