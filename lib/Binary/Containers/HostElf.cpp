// ELF files as containers. `Elf` reads more than is needed here.

#include "Binary/ByteReader.h"
#include "Binary/Containers/ContainerFormats.h"

#include "llvm/BinaryFormat/ELF.h"

using llvm::StringRef;
using namespace llvm::ELF;

namespace kiln {

constexpr size_t longestName = 1024;

template <typename Record>
static llvm::Expected<std::vector<Record>>
readTable(StringRef bytes, uint64_t offset, uint64_t count, StringRef what) {
  KILN_ASSIGN(StringRef raw,
              sliceOf(bytes, offset,
                      llvm::SaturatingMultiply<uint64_t>(count, sizeof(Record)),
                      what));
  // An archive aligns its members to only two bytes.
  std::vector<Record> records(count);
  llvm::copy(raw, reinterpret_cast<char *>(records.data()));
  return records;
}

static llvm::Expected<Elf64_Ehdr> readElfHeader(StringRef bytes) {
  KILN_ASSIGN(auto header, readTable<Elf64_Ehdr>(bytes, 0, 1, "the header"));
  if (!bytes.starts_with("\177ELF\2\1"))
    return fail("it is not 64-bit and little-endian");
  return header[0];
}

static llvm::Expected<std::vector<Elf64_Shdr>>
readSectionTable(StringRef bytes, const Elf64_Ehdr &header) {
  auto read = [&](uint64_t count) {
    return readTable<Elf64_Shdr>(bytes, header.e_shoff, count,
                                 "the section table");
  };
  if (header.e_shoff == 0 || header.e_shnum != 0)
    return read(header.e_shoff ? header.e_shnum : 0);
  // A count that does not fit the header is in the first entry.
  KILN_ASSIGN(auto first, read(1));
  return read(first[0].sh_size);
}

llvm::Expected<Container> readHostElf(const Blob &bytes) {
  StringRef all = bytes.str();
  KILN_ASSIGN(Elf64_Ehdr header, readElfHeader(all));
  KILN_ASSIGN(auto sections, readSectionTable(all, header));
  Container file{.kind = ContainerKind::HostElf, .bytes = bytes};
  if (sections.empty()) {
    file.entries.push_back({.size = all.size()});
    return file;
  }
  size_t namesIndex =
      header.e_shstrndx == SHN_XINDEX ? sections[0].sh_link : header.e_shstrndx;
  if (namesIndex >= sections.size())
    return fail("the names of its {0} sections are said to be in section {1}",
                sections.size(), namesIndex);
  KILN_ASSIGN(StringRef names,
              sliceOf(all, sections[namesIndex].sh_offset,
                      sections[namesIndex].sh_size, "the table of names"));
  for (const Elf64_Shdr &section : sections) {
    ContainerEntry entry{
        names.substr(section.sh_name, longestName).split('\0').first.str(),
        section.sh_offset, section.sh_size};
    bool isData = section.sh_type == SHT_PROGBITS ||
                  section.sh_type == SHT_LLVM_OFFLOADING;
    if (!isData || (section.sh_flags & SHF_EXECINSTR) ||
        entry.id.starts_with(".debug_"))
      continue;
    // Objects built with -fgpu-rdc have a section for each bundle entry.
    if (StringRef id = entry.id; id.consume_front(bundleMagic))
      entry.targetId = targetOfBundleId(id);
    entry.problem =
        llvm::toString(sliceOf(all, entry.offset, entry.size).takeError());
    file.entries.push_back(std::move(entry));
  }
  return file;
}

llvm::Expected<uint64_t> elfLength(StringRef bytes) {
  KILN_ASSIGN(Elf64_Ehdr header, readElfHeader(bytes));
  KILN_ASSIGN(auto sections, readSectionTable(bytes, header));
  KILN_ASSIGN(auto segments,
              readTable<Elf64_Phdr>(bytes, header.e_phoff, header.e_phnum,
                                    "the segment table"));
  uint64_t length = std::max(
      {sizeof header, header.e_shoff + (sections.size() * sizeof(Elf64_Shdr)),
       header.e_phoff + (segments.size() * sizeof(Elf64_Phdr))});
  for (const Elf64_Shdr &section : sections) {
    // Cubins have further kinds of sections that take no room in the file.
    if (section.sh_type == SHT_NULL || section.sh_type == SHT_NOBITS ||
        section.sh_type >= SHT_LOPROC)
      continue;
    KILN_TRY(sliceOf(bytes, section.sh_offset, section.sh_size, "a section")
                 .takeError());
    length = std::max(length, section.sh_offset + section.sh_size);
  }
  return length;
}

} // namespace kiln
