// A package that still fits is overwritten. In an object, a longer one makes
// its section grow. In a program or library nothing can move, so it goes into a
// new read-only segment, and the record that registers it is pointed there.
//
// Everything that is loaded gets a section header too, since strip lays out a
// file by its sections.

#include "Binary/Containers/ContainerFormats.h"
#include "Binary/Elf.h"

#include <set>

using llvm::StringRef;
using namespace llvm::ELF;
using namespace llvm::support::endian;

namespace kiln {
namespace {

using Types = llvm::object::ELF64LE;
constexpr uint64_t pageSize = 4096;

/// Edits a copy of the file. `elf` stays as it was.
class HostEditor {
public:
  HostEditor(const Elf &elf, StringRef original, uint64_t extraRoom)
      : elf(elf) {
    out.reserve(original.size() + extraRoom);
    out = original;
    for (const Elf::Section &section : elf.sections)
      sections.push_back(*section.header);
  }

  llvm::Error growSection(size_t index, llvm::ArrayRef<Splice> splices);
  llvm::Error startSegment();
  llvm::Error movePackage(size_t index, const Splice &splice);
  llvm::Error finishSegment();
  void writeSectionTable();

  std::string out;

private:
  /// The copy of a record of `elf`. It is valid until the file grows.
  template <typename Record>
  Record &copyOf(const Record &record) {
    return *reinterpret_cast<Record *>(
        &out[reinterpret_cast<const uint8_t *>(&record) - elf.file.base()]);
  }
  /// Returns the offset.
  uint64_t append(StringRef bytes, uint64_t alignment) {
    uint64_t offset =
        llvm::alignTo(out.size(), std::max<uint64_t>(alignment, 1));
    out.resize(offset);
    out += bytes;
    return offset;
  }
  uint64_t addressOf(uint64_t offset) const {
    return added.p_vaddr + (offset - added.p_offset);
  }
  llvm::Error editSymbols(size_t section,
                          llvm::function_ref<void(Types::Sym &)> edit);
  llvm::Error editRelocations(
      llvm::function_ref<void(Types::Rela &, const Types::Sym *)> edit);
  llvm::Expected<bool> repointWrappers(uint64_t from, uint64_t to);
  llvm::Error moveLoaderData(size_t index);
  llvm::Expected<bool> repointDynamicTags(uint64_t from, uint64_t to);

  const Elf &elf;
  std::vector<Elf::Header> sections;
  /// By section.
  std::map<size_t, std::string> newNames;
  std::vector<Types::Phdr> segments;
  Types::Phdr added = {};
};

} // namespace

llvm::Error
HostEditor::editSymbols(size_t section,
                        llvm::function_ref<void(Types::Sym &)> edit) {
  for (const Elf::Section &table : elf.sections) {
    if (table.header->sh_type != SHT_SYMTAB &&
        table.header->sh_type != SHT_DYNSYM)
      continue;
    KILN_ASSIGN(auto symbols, elf.file.symbols(table.header));
    for (const Types::Sym &symbol : symbols)
      if (symbol.st_shndx == section)
        edit(copyOf(symbol));
  }
  return llvm::Error::success();
}

/// `edit` also gets the relocation's symbol as it was, if there is one.
llvm::Error HostEditor::editRelocations(
    llvm::function_ref<void(Types::Rela &, const Types::Sym *)> edit) {
  for (const Elf::Section &section : elf.sections) {
    if (section.header->sh_type != SHT_RELA)
      continue;
    KILN_ASSIGN(auto entries, elf.file.relas(*section.header));
    KILN_ASSIGN(const Elf::Header *table,
                elf.file.getSection(section.header->sh_link));
    for (const Types::Rela &entry : entries) {
      KILN_ASSIGN(const Types::Sym *symbol,
                  elf.file.getRelocationSymbol(entry, table));
      edit(copyOf(entry), symbol);
    }
  }
  return llvm::Error::success();
}

llvm::Error HostEditor::growSection(size_t index,
                                    llvm::ArrayRef<Splice> splices) {
  Elf::Header &header = sections[index];
  std::string content = applySplices(elf.sections[index].bytes, splices);
  std::fill_n(&out[header.sh_offset], header.sh_size, 0);
  header.sh_offset =
      append(content, llvm::MinAlign(header.sh_addralign, pageSize));
  header.sh_size = content.size();
  KILN_TRY(editSymbols(index, [&](Types::Sym &symbol) {
    uint64_t end = std::min<uint64_t>(
        offsetAfter(splices, symbol.st_value + symbol.st_size), content.size());
    symbol.st_value = std::min(offsetAfter(splices, symbol.st_value), end);
    symbol.st_size = end - symbol.st_value;
  }));
  return editRelocations([&](Types::Rela &entry, const Types::Sym *symbol) {
    if (symbol && symbol->st_shndx == index &&
        symbol->getType() == STT_SECTION && entry.r_addend > 0)
      entry.r_addend = offsetAfter(splices, entry.r_addend);
  });
}

llvm::Error HostEditor::startSegment() {
  KILN_ASSIGN(auto headers, elf.file.program_headers());
  segments.assign(headers.begin(), headers.end());
  uint64_t end = 0;
  uint64_t alignment = pageSize;
  for (const Types::Phdr &segment : segments)
    if (segment.p_type == PT_LOAD) {
      end = std::max<uint64_t>(end, segment.p_vaddr + segment.p_memsz);
      alignment = std::max<uint64_t>(alignment, segment.p_align);
    }
  if (end == 0 || !llvm::isPowerOf2_64(alignment))
    return fail("the segment table, at offset {0}, is damaged",
                static_cast<uint64_t>(elf.file.getHeader().e_phoff));
  added.p_type = PT_LOAD;
  added.p_flags = PF_R;
  added.p_align = alignment;
  added.p_offset = append("", pageSize);
  added.p_vaddr = llvm::alignTo(end, alignment) + (added.p_offset % alignment);
  added.p_paddr = added.p_vaddr;
  return llvm::Error::success();
}

/// A wrapper is a magic number, a version and the address of a package.
/// Returns whether there was one for `from`.
llvm::Expected<bool> HostEditor::repointWrappers(uint64_t from, uint64_t to) {
  constexpr uint32_t hipMagic = 0x48495046;
  constexpr uint32_t cudaMagic = 0x466243B1;
  std::set<uint64_t> slots;
  bool found = false;
  for (const Elf::Section &section : elf.sections) {
    if (!section.name.ends_with("FatBinSegment"))
      continue;
    for (size_t at = 0; at + 16 <= section.bytes.size(); at += 8) {
      uint32_t magic = read32le(section.bytes.data() + at);
      if (magic != hipMagic && magic != cudaMagic)
        continue;
      slots.insert(section.header->sh_addr + at + 8);
      // Without a relocation, or with a packed one, the slot has the address.
      if (read64le(section.bytes.data() + at + 8) == from) {
        write64le(&out[section.header->sh_offset + at + 8], to);
        found = true;
      }
    }
  }
  KILN_TRY(editRelocations([&](Types::Rela &entry, const Types::Sym *symbol) {
    uint64_t base = symbol ? static_cast<uint64_t>(symbol->st_value) : 0;
    if (!slots.contains(entry.r_offset) || base + entry.r_addend != from)
      return;
    entry.r_addend =
        to - (symbol ? static_cast<uint64_t>(copyOf(*symbol).st_value) : 0);
    found = true;
  }));
  return found;
}

llvm::Error HostEditor::movePackage(size_t index, const Splice &splice) {
  const Elf::Section &old = elf.sections[index];
  uint64_t from = old.header->sh_addr + splice.offset;
  std::fill_n(&out[old.header->sh_offset + splice.offset], splice.oldSize, 0);
  Elf::Header header = {};
  // Vendors' tools read only the first section of the usual name, so that name
  // goes with the last package to leave it.
  bool isEmptied = StringRef(out)
                       .substr(old.header->sh_offset, old.bytes.size())
                       .trim('\0')
                       .empty();
  header.sh_name = old.header->sh_name;
  newNames[isEmptied ? index : sections.size()] = text(
      "{0}.{1}", splice.alignment == pageSize ? ".hip_fatbin" : ".nv_fatbin",
      sections.size());
  header.sh_type = SHT_PROGBITS;
  header.sh_flags = SHF_ALLOC;
  header.sh_addralign = splice.alignment;
  header.sh_offset = append(splice.bytes.str(), splice.alignment);
  header.sh_addr = addressOf(header.sh_offset);
  header.sh_size = splice.bytes.size();
  KILN_TRY(editSymbols(index, [&](Types::Sym &symbol) {
    if (symbol.st_value != from || symbol.getType() == STT_SECTION)
      return;
    symbol.st_shndx = sections.size();
    symbol.st_value = header.sh_addr;
    if (symbol.st_size)
      symbol.st_size = header.sh_size;
  }));
  sections.push_back(header);
  KILN_ASSIGN(bool isRegistered, repointWrappers(from, header.sh_addr));
  if (!isRegistered)
    return fail("the code at offset {0}, in {1}, would grow from {2} to {3} "
                "bytes, but it cannot move: it is not registered with the "
                "runtime in the way that compilers do",
                old.header->sh_offset + splice.offset, old.name, splice.oldSize,
                splice.bytes.size());
  return llvm::Error::success();
}

llvm::Expected<bool> HostEditor::repointDynamicTags(uint64_t from,
                                                    uint64_t to) {
  // LLVM's `dynamicEntries` trusts the size in the segment's header.
  const Elf::Section *dynamic = elf.findSection(".dynamic");
  if (!dynamic)
    return false;
  KILN_ASSIGN(auto tags,
              elf.file.getSectionContentsAsArray<Types::Dyn>(*dynamic->header));
  bool found = false;
  for (const Types::Dyn &tag : tags)
    if (llvm::is_contained<int64_t>({DT_HASH, DT_GNU_HASH, DT_SYMTAB, DT_STRTAB,
                                     DT_VERSYM, DT_VERNEED, DT_VERDEF, DT_RELA},
                                    tag.getTag()) &&
        tag.getPtr() == from) {
      copyOf(tag).d_un.d_ptr = to;
      found = true;
    }
  return found;
}

/// Moves a section that only the loader reads into the new segment. If a
/// segment header describes it, all sections of that segment go together.
llvm::Error HostEditor::moveLoaderData(size_t index) {
  uint64_t start = sections[index].sh_offset;
  uint64_t size = sections[index].sh_size;
  auto describes = [&](const Types::Phdr &segment) {
    return llvm::is_contained({PT_INTERP, PT_NOTE, PT_GNU_PROPERTY},
                              static_cast<uint32_t>(segment.p_type)) &&
           segment.p_offset - start < size;
  };
  for (const Types::Phdr &segment : segments)
    if (describes(segment))
      size =
          std::max<uint64_t>(size, segment.p_offset + segment.p_filesz - start);
  if (start > added.p_offset || size > added.p_offset - start)
    return fail("the segment at offset {0} reaches beyond the file", start);
  uint64_t offset = append(out.substr(start, size), sizeof(uint64_t));
  KILN_ASSIGN(bool isKnown,
              repointDynamicTags(sections[index].sh_addr, addressOf(offset)));
  for (Types::Phdr &segment : segments)
    if (describes(segment)) {
      segment.p_offset = offset + (segment.p_offset - start);
      segment.p_vaddr = addressOf(segment.p_offset);
      segment.p_paddr = segment.p_vaddr;
      isKnown = true;
    }
  if (!isKnown && sections[index].sh_type != SHT_NOTE)
    return fail("there is no room for another segment header: {0} is in the "
                "way, and cannot move",
                elf.sections[index].name);
  for (size_t moved = 1; moved < elf.sections.size(); ++moved) {
    Elf::Header &section = sections[moved];
    if (section.sh_offset - start >= size || section.sh_type == SHT_NOBITS)
      continue;
    section.sh_offset = offset + (section.sh_offset - start);
    uint64_t distance = addressOf(section.sh_offset) - section.sh_addr;
    section.sh_addr += distance;
    KILN_TRY(editSymbols(
        moved, [&](Types::Sym &symbol) { symbol.st_value += distance; }));
  }
  return llvm::Error::success();
}

/// The segment table grows where it is, because strip and older kernels expect
/// it in the first segment. What is in its way moves.
llvm::Error HostEditor::finishSegment() {
  uint64_t start = elf.file.getHeader().e_phoff;
  uint64_t size = (segments.size() + 1) * sizeof(Types::Phdr);
  if (sections.size() >= SHN_LORESERVE ||
      llvm::none_of(segments, [&](const Types::Phdr &segment) {
        return segment.p_type == PT_LOAD && segment.p_offset <= start &&
               start + size <= segment.p_offset + segment.p_filesz &&
               start + size <= added.p_offset;
      }))
    return fail("there is no room for another segment");
  for (size_t index = 1; index < elf.sections.size(); ++index)
    if (sections[index].sh_offset - start < size && sections[index].sh_size &&
        sections[index].sh_type != SHT_NOBITS)
      KILN_TRY(moveLoaderData(index));
  added.p_filesz = out.size() - added.p_offset;
  added.p_memsz = added.p_filesz;
  for (Types::Phdr &segment : segments)
    if (segment.p_type == PT_PHDR) {
      segment.p_filesz = size;
      segment.p_memsz = size;
    }
  auto lastLoad =
      llvm::find_if(llvm::reverse(segments), [](const auto &segment) {
        return segment.p_type == PT_LOAD;
      });
  segments.insert(lastLoad.base(), added);
  std::memcpy(&out[start], segments.data(), size);
  copyOf(elf.file.getHeader()).e_phnum = segments.size();
  return llvm::Error::success();
}

void HostEditor::writeSectionTable() {
  if (!newNames.empty()) {
    size_t index = elf.file.getHeader().e_shstrndx;
    index =
        index == SHN_XINDEX ? static_cast<size_t>(sections[0].sh_link) : index;
    std::string names = elf.sections[index].bytes.str();
    for (const auto &[section, name] : newNames) {
      sections[section].sh_name = names.size();
      names += name + '\0';
    }
    sections[index].sh_offset = append(names, 1);
    sections[index].sh_size = names.size();
    copyOf(elf.file.getHeader()).e_shnum = sections.size();
  }
  uint64_t offset = append({reinterpret_cast<const char *>(sections.data()),
                            sections.size() * sizeof(Elf::Header)},
                           sizeof(uint64_t));
  copyOf(elf.file.getHeader()).e_shoff = offset;
}

/// Between bundles there is only padding, which a longer one may take.
static bool fitsInPlace(const ContainerEntry &section, StringRef content,
                        const Splice &splice) {
  StringRef needed = content.slice(splice.offset + splice.oldSize,
                                   splice.offset + splice.bytes.size());
  return !splice.grows() ||
         (section.id.starts_with(".hip_fatbin") && needed.trim('\0').empty() &&
          splice.offset + splice.bytes.size() <= content.size());
}

llvm::Expected<std::string> rebuildHostElf(const Container &file,
                                           const Splices &splices) {
  StringRef original = file.bytes.str();
  KILN_ASSIGN(Elf elf, Elf::read(original));
  uint64_t extraRoom = 1 << 20;
  for (const auto &[entry, edits] : splices)
    for (const Splice &splice : edits)
      extraRoom += splice.bytes.size();
  HostEditor editor(elf, original, extraRoom);
  bool isObject = elf.file.getHeader().e_type == ET_REL;
  bool hasGrown = false;
  for (const auto &[index, edits] : splices) {
    const ContainerEntry &entry = file.entries[index];
    StringRef content = original.substr(entry.offset, entry.size);
    size_t section =
        llvm::find_if(elf.sections,
                      [&](const Elf::Section &one) {
                        return one.header->sh_offset == entry.offset &&
                               one.bytes.size() == entry.size;
                      }) -
        elf.sections.begin();
    for (const Splice &splice : edits) {
      if (fitsInPlace(entry, content, splice)) {
        splice.overwrite(&editor.out[entry.offset]);
        continue;
      }
      // Among other data, a size may be stored anywhere.
      if (section == elf.sections.size() ||
          (isObject && !StringRef(entry.id).contains("fatbin") &&
           entry.id != ".llvm.offloading"))
        return fail("the code at offset {0} would grow from {1} to {2} bytes, "
                    "but the data around it cannot move",
                    entry.offset + splice.offset, splice.oldSize,
                    splice.bytes.size());
      if (!std::exchange(hasGrown, true) && !isObject)
        KILN_TRY(editor.startSegment());
      KILN_TRY(isObject ? editor.growSection(section, edits)
                        : editor.movePackage(section, splice));
      if (isObject)
        break;
    }
  }
  if (hasGrown && !isObject)
    KILN_TRY(editor.finishSegment());
  if (hasGrown)
    editor.writeSectionTable();
  return std::move(editor.out);
}

} // namespace kiln
