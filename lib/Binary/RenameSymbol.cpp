// LLVM's assembler has one table for the names of symbols and sections, and
// writes it last, before the section headers. So nothing else has to move.

#include "Binary/RenameSymbol.h"

#include "Binary/Elf.h"

#include "llvm/MC/StringTableBuilder.h"

using llvm::StringRef;

namespace kiln {

llvm::Expected<Blob> renameSymbol(const Blob &object, StringRef from,
                                  StringRef to) {
  KILN_ASSIGN(Elf elf, Elf::read(object.str()));
  const Elf::Section *names = elf.findSection(".strtab");
  const auto &header = elf.file.getHeader();
  if (!names ||
      header.e_shoff !=
          llvm::alignTo(names->header->sh_offset + names->header->sh_size, 8))
    return fail("the object's names are not where LLVM's assembler puts them");
  auto renamed = [&](StringRef name) { return name == from ? to : name; };
  llvm::StringTableBuilder table(llvm::StringTableBuilder::ELF);
  for (const Elf::Section &section : elf.sections)
    if (section.header->sh_name)
      table.add(section.name);
  for (const Elf::Symbol &symbol : elf.symbols)
    if (symbol.entry->st_name)
      table.add(renamed(symbol.name));
  table.finalize();

  std::string bytes = elf.bytes().take_front(names->header->sh_offset).str();
  auto overwrite = [&]<typename T>(const T *original, const T &changed) {
    size_t offset =
        reinterpret_cast<const char *>(original) - elf.bytes().data();
    std::memcpy(&bytes[offset], &changed, sizeof changed);
  };
  for (const Elf::Symbol &symbol : elf.symbols)
    if (auto entry = *symbol.entry; entry.st_name) {
      entry.st_name = table.getOffset(renamed(symbol.name));
      overwrite(symbol.entry, entry);
    }
  llvm::raw_string_ostream stream(bytes);
  table.write(stream);
  bytes.resize(llvm::alignTo(bytes.size(), 8));
  auto newHeader = header;
  newHeader.e_shoff = bytes.size();
  overwrite(&header, newHeader);
  for (const Elf::Section &section : elf.sections) {
    Elf::Header entry = *section.header;
    if (entry.sh_name)
      entry.sh_name = table.getOffset(section.name);
    if (&section == names)
      entry.sh_size = table.getSize();
    bytes.append(reinterpret_cast<const char *>(&entry), sizeof entry);
  }
  return Blob(std::move(bytes));
}

} // namespace kiln
