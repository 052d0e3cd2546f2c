#pragma once

#include "Support/Diagnostic.h"

#include "llvm/Object/ELF.h"

namespace kiln {

/// The sections and symbols of a 64-bit little-endian ELF file, with their
/// bounds checked.
class Elf {
public:
  using File = llvm::object::ELF64LEFile;
  using Header = llvm::object::ELF64LE::Shdr;

  struct Section {
    llvm::StringRef name;
    const Header *header;
    /// Empty if it takes no room in the file.
    llvm::StringRef bytes;
  };
  struct Symbol {
    llvm::StringRef name;
    const llvm::object::ELF64LE::Sym *entry;
  };

  /// `bytes` must outlive the result.
  static llvm::Expected<Elf> read(llvm::StringRef bytes);

  llvm::StringRef bytes() const {
    return {reinterpret_cast<const char *>(file.base()), file.getBufSize()};
  }
  const Section *findSection(llvm::StringRef name) const;
  const Symbol *findSymbol(llvm::StringRef name) const;
  /// The `size` bytes at `symbol`.
  llvm::Expected<llvm::StringRef> bytesAt(const Symbol &symbol,
                                          uint64_t size) const;

  File file;
  std::vector<Section> sections;
  /// The static table, or else the dynamic one, in order.
  std::vector<Symbol> symbols;

private:
  explicit Elf(File file) : file(std::move(file)) {}
  llvm::Error readSymbols();

  /// LLVM's reader needs aligned bytes; a slice of a container may not be.
  std::vector<uint64_t> alignedCopy;
  llvm::DenseMap<llvm::StringRef, size_t> sectionIndex;
  llvm::DenseMap<llvm::StringRef, size_t> symbolIndex;
};

} // namespace kiln
