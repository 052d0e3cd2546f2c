#include "Binary/Elf.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Alignment.h"

using llvm::StringRef;
using namespace llvm::ELF;

namespace kiln {

/// Names may share their bytes, so a small file could have endless ones.
static llvm::Error spendOnName(StringRef name, int64_t &allowance,
                               uint64_t tableOffset) {
  allowance -= static_cast<int64_t>(name.size());
  if (allowance < 0)
    return fail("the names of the table at offset {0} overlap too much",
                tableOffset);
  return llvm::Error::success();
}

static int64_t allowanceForNames(uint64_t fileSize) {
  return static_cast<int64_t>(4 * fileSize);
}

llvm::Expected<Elf> Elf::read(StringRef bytes) {
  if (!bytes.starts_with("\177ELF\2\1"))
    return fail("not a 64-bit little-endian ELF file");
  std::vector<uint64_t> copy;
  if (!llvm::isAddrAligned(llvm::Align(8), bytes.data())) {
    copy.resize((bytes.size() / 8) + 1);
    std::memcpy(copy.data(), bytes.data(), bytes.size());
    bytes = {reinterpret_cast<const char *>(copy.data()), bytes.size()};
  }
  KILN_ASSIGN(File file, File::create(bytes));
  Elf elf(std::move(file));
  elf.alignedCopy = std::move(copy);

  KILN_ASSIGN(auto headers, elf.file.sections());
  KILN_ASSIGN(StringRef names, elf.file.getSectionStringTable(headers));
  int64_t allowance = allowanceForNames(bytes.size());
  for (const Header &header : headers) {
    Section section{.header = &header};
    KILN_ASSIGN(section.name, elf.file.getSectionName(header, names));
    KILN_TRY(
        spendOnName(section.name, allowance, elf.file.getHeader().e_shoff));
    // Cubins have further kinds of sections that take no room in the file.
    bool mayLackBytes = header.sh_type >= SHT_LOPROC &&
                        header.sh_offset + header.sh_size > bytes.size();
    if (header.sh_type != SHT_NOBITS && !mayLackBytes) {
      KILN_ASSIGN(auto contents, elf.file.getSectionContents(header));
      section.bytes = llvm::toStringRef(contents);
    }
    elf.sectionIndex.try_emplace(section.name, elf.sections.size());
    elf.sections.push_back(section);
  }
  KILN_TRY(elf.readSymbols());
  return elf;
}

llvm::Error Elf::readSymbols() {
  const Header *table = nullptr;
  for (const Section &section : sections)
    if (section.header->sh_type == SHT_SYMTAB ||
        (section.header->sh_type == SHT_DYNSYM && !table))
      table = section.header;
  if (!table)
    return llvm::Error::success();
  KILN_ASSIGN(StringRef names, file.getStringTableForSymtab(*table));
  KILN_ASSIGN(auto entries, file.symbols(table));
  int64_t allowance = allowanceForNames(file.getBufSize());
  symbols.reserve(entries.size());
  symbolIndex.reserve(entries.size());
  for (const auto &entry : entries) {
    KILN_ASSIGN(StringRef name, entry.getName(names));
    KILN_TRY(spendOnName(name, allowance, table->sh_offset));
    symbolIndex[name] = symbols.size();
    symbols.push_back({name, &entry});
  }
  return llvm::Error::success();
}

const Elf::Section *Elf::findSection(StringRef name) const {
  auto found = sectionIndex.find(name);
  return found == sectionIndex.end() ? nullptr : &sections[found->second];
}

const Elf::Symbol *Elf::findSymbol(StringRef name) const {
  auto found = symbolIndex.find(name);
  return found == symbolIndex.end() ? nullptr : &symbols[found->second];
}

llvm::Expected<StringRef> Elf::bytesAt(const Symbol &symbol,
                                       uint64_t size) const {
  if (symbol.entry->st_shndx >= sections.size())
    return fail("symbol '{0}' is in no section", symbol.name);
  const Section &section = sections[symbol.entry->st_shndx];
  uint64_t offset = symbol.entry->st_value - section.header->sh_addr;
  if (offset > section.bytes.size() || size > section.bytes.size() - offset)
    return fail("symbol '{0}' needs {1} bytes at offset {2}, but section '{3}' "
                "has {4}",
                symbol.name, size, offset, section.name, section.bytes.size());
  return section.bytes.substr(offset, size);
}

} // namespace kiln
