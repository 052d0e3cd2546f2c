#include "Binary/Amd/Origin.h"

#include "Binary/ByteWriter.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"

using llvm::StringRef;

namespace kiln {

constexpr llvm::StringLiteral versionPrefix = "kiln disassembly ";

static bool addRecord(Origin &origin, StringRef record) {
  auto [kind, rest] = record.split(' ');
  auto take = [&rest](auto &number) {
    return !rest.consumeInteger(0, number) && rest.consume_front(" ");
  };
  if (uint64_t address = 0; kind == "section" && take(address)) {
    origin.sections.push_back({rest.str(), address});
    return true;
  }
  if (RegisterCounts counts = {};
      kind == "function" && llvm::all_of(counts, take)) {
    origin.functions[rest.str()] = counts;
    return true;
  }
  unsigned first = 0;
  unsigned second = 0;
  if (kind == "kernel" && take(first) && take(second)) {
    Origin::KernelRecord &kernel = origin.kernels[rest.str()];
    kernel.checksum = first;
    kernel.specialSgprs = second;
    return true;
  }
  if (kind == "bits" && take(first) && take(second) &&
      first <= descriptorSize - sizeof(uint32_t)) {
    origin.kernels[rest.str()].extraBits[first] = second;
    return true;
  }
  origin.hasUndefinedSymbols |= record == "undefined";
  return record == "undefined" || record.empty();
}

llvm::Expected<std::optional<Origin>> Origin::read(const Elf &object) {
  const Elf::Section *section = object.findSection(sectionName);
  if (!section)
    return std::nullopt;
  auto [first, records] = section->bytes.split('\0');
  if (first != text("{0}{1}", versionPrefix, version))
    return fail({.message = text("this kiln reads disassembly of version {0}, "
                                 "but the file says '{1}'",
                                 version, printable(first)),
                 .anchors = {first.str()}});
  Origin origin;
  for (StringRef record : llvm::split(records, '\0'))
    if (!addRecord(origin, record))
      return fail({.message = text("the line '{0}' of {1} is damaged",
                                   printable(record), sectionName),
                   .anchors = {record.str()}});
  return origin;
}

std::string Origin::toAssembly() const {
  std::string assembly = text("\t.section {0},\"e\"\n", sectionName);
  auto add = [&](const std::string &record) {
    assembly += "\t.asciz \"" + record + "\"\n";
  };
  add(text("{0}{1}", versionPrefix, version));
  for (const Section &section : sections)
    add(text("section {0:x} {1}", section.address, section.name));
  if (hasUndefinedSymbols)
    add("undefined");
  for (const auto &[name, counts] : functions)
    add(text("function {0} {1} {2} {3}", counts[Vgprs], counts[Agprs],
             counts[Sgprs], name));
  for (const auto &[name, kernel] : kernels) {
    add(text("kernel {0:x8} {1} {2}", kernel.checksum, kernel.specialSgprs,
             name));
    for (auto [offset, mask] : kernel.extraBits)
      add(text("bits {0} {1:x} {2}", offset, mask, name));
  }
  return assembly;
}

uint32_t resourceChecksum(const RegisterCounts &used, StringRef descriptor,
                          MetadataNode metadata) {
  ByteWriter facts{descriptor.str()};
  facts.bytes.erase(descriptorEntryOffset, sizeof(uint64_t));
  for (unsigned count : used)
    facts.put<uint32_t>(count);
  for (StringRef key :
       {".group_segment_fixed_size", ".private_segment_fixed_size",
        ".wavefront_size", ".vgpr_count", ".agpr_count", ".sgpr_count"})
    facts.put<uint64_t>(metadata[key].integer().value_or(UINT64_MAX));
  return llvm::crc32(llvm::arrayRefFromStringRef(facts.bytes));
}

} // namespace kiln
