#include "Codegen/FunctionPointers.h"

#include <set>

using llvm::StringRef;
using namespace llvm::ELF;

namespace kiln {

llvm::Expected<FunctionPointers> FunctionPointers::read(const Elf &object) {
  FunctionPointers pointers;
  auto sectionName = [&](size_t index) {
    return index < object.sections.size() ? object.sections[index].name : "";
  };
  for (const auto &[name, entry] : object.symbols) {
    Spot spot{sectionName(entry->st_shndx), entry->st_value};
    if (entry->getType() == STT_FUNC)
      pointers.functions.try_emplace(spot, name);
    else if (entry->getType() == STT_OBJECT)
      pointers.objectSizes.try_emplace(spot, entry->st_size);
  }
  for (const Elf::Section &section : object.sections) {
    if (section.header->sh_type != SHT_RELA || section.name.contains(".debug_"))
      continue;
    KILN_ASSIGN(auto entries, object.file.relas(*section.header));
    for (const auto &entry : entries) {
      uint32_t type = entry.getType(/*isMips64EL=*/false);
      if (type == R_AMDGPU_REL32_HI || type == R_AMDGPU_GOTPCREL32_HI)
        continue;
      const auto &symbol = *object.symbols.at(entry.getSymbol(false)).entry;
      // A pc-relative addend includes the way from the program counter to the
      // literal, which is 4 unless lines were inserted between them.
      int64_t addend = entry.r_addend - (type == R_AMDGPU_ABS64 ? 0 : 4);
      pointers.targets[{sectionName(section.header->sh_info), entry.r_offset}] =
          {sectionName(symbol.st_shndx),
           symbol.st_value + (symbol.getType() == STT_SECTION ? addend : 0)};
    }
  }
  return pointers;
}

/// The object around `data`. Without a symbol, it is one slot of a GOT, or else
/// reaches to the next object.
std::pair<FunctionPointers::Spot, FunctionPointers::Spot>
FunctionPointers::extentOf(Spot data) const {
  auto [section, offset] = data;
  auto after = objectSizes.upper_bound(data);
  if (after != objectSizes.begin())
    if (auto [start, size] = *std::prev(after);
        start.first == section && offset - start.second < size)
      return {start, {section, start.second + size}};
  if (section == ".got")
    return {data, {section, offset + sizeof(uint64_t)}};
  Spot sectionEnd{section, UINT64_MAX};
  return {data, after == objectSizes.end()
                    ? sectionEnd
                    : std::min(after->first, sectionEnd)};
}

std::vector<StringRef>
FunctionPointers::loadedBy(const TracedInstruction &first,
                           const TracedInstruction &last) const {
  std::vector<StringRef> loaded;
  std::set<Spot> seen;
  std::vector<std::pair<Spot, Spot>> ranges = {
      {{first.section, first.offset}, {last.section, last.offset}}};
  for (size_t next = 0; next < ranges.size(); ++next) {
    auto [begin, end] = ranges[next];
    for (auto at = targets.lower_bound(begin);
         at != targets.end() && at->first < end; ++at) {
      Spot target = at->second;
      if (!seen.insert(target).second)
        continue;
      if (auto function = functions.find(target); function != functions.end())
        loaded.push_back(function->second);
      else if (target.first != first.section && !target.first.empty())
        ranges.push_back(extentOf(target));
    }
  }
  return loaded;
}

} // namespace kiln
