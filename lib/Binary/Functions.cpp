#include "Binary/Functions.h"

#include "Binary/Amd/CodeObject.h"
#include "Binary/Nvidia/PtxKernels.h"

#include "llvm/ADT/Hashing.h"
#include "llvm/Support/xxhash.h"

#include <set>

using llvm::StringRef;
using Fingerprints = std::map<std::string, uint64_t>;

namespace kiln {

static bool isFunction(const Elf &elf, const Elf::Symbol &symbol) {
  // ptxas names the parts of a kernel's own section "$KERNEL$PART".
  return symbol.entry->getType() == llvm::ELF::STT_FUNC &&
         !symbol.entry->isUndefined() && !symbol.name.starts_with("$") &&
         symbol.entry->st_shndx < elf.sections.size();
}

static llvm::Expected<Fingerprints> fingerprintElf(const Elf &elf) {
  std::set<std::pair<uint64_t, uint64_t>> boundaries;
  for (auto [index, section] : llvm::enumerate(elf.sections))
    boundaries.emplace(index, section.header->sh_addr + section.bytes.size());
  for (const Elf::Symbol &symbol : elf.symbols)
    if (isFunction(elf, symbol))
      boundaries.emplace(symbol.entry->st_shndx, symbol.entry->st_value);

  Fingerprints fingerprints;
  for (const Elf::Symbol &symbol : elf.symbols) {
    if (!isFunction(elf, symbol))
      continue;
    // Hand-written kernels often have no size.
    uint64_t size = symbol.entry->st_size;
    auto next = boundaries.upper_bound(
        {symbol.entry->st_shndx, symbol.entry->st_value});
    if (size == 0 && next != boundaries.end() &&
        next->first == symbol.entry->st_shndx)
      size = next->second - symbol.entry->st_value;
    KILN_ASSIGN(StringRef code, elf.bytesAt(symbol, size));
    uint64_t hash = llvm::xxh3_64bits(code);
    if (const Elf::Symbol *found = elf.findSymbol(symbol.name.str() + ".kd")) {
      KILN_ASSIGN(StringRef descriptor, elf.bytesAt(*found, descriptorSize));
      hash = llvm::hash_combine(
          hash, descriptor.take_front(descriptorEntryOffset),
          descriptor.drop_front(descriptorEntryOffset + sizeof(uint64_t)));
    }
    fingerprints[symbol.name.str()] = hash;
  }
  return fingerprints;
}

llvm::Expected<Fingerprints> fingerprintFunctions(const Artifact &image) {
  Fingerprints fingerprints;
  if (image.format == Format::Ptx)
    for (const auto &[name, code] : ptxFunctions(image.bytes.str()))
      fingerprints[name] = llvm::xxh3_64bits(code);
  if (infoOf(image.format).stage < Stage::Object)
    return fingerprints;
  KILN_ASSIGN(Elf elf, Elf::read(image.bytes.str()));
  return fingerprintElf(elf);
}

} // namespace kiln
