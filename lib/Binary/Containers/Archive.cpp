// LLVM's archive reader would bring its IR reader into the library.

#include "Binary/ByteReader.h"
#include "Binary/Containers/ContainerFormats.h"

using llvm::StringRef;
using namespace llvm::support::endian;

namespace kiln {

constexpr size_t headerSize = 60;
constexpr size_t longestName = 1024;

/// Resolves GNU's "/OFFSET" and BSD's "#1/LENGTH".
static void nameMember(ContainerEntry &member, StringRef name,
                       StringRef content, StringRef longNames) {
  uint64_t number = 0;
  if (name.starts_with("#1/") && !name.substr(3).getAsInteger(10, number) &&
      number <= member.size) {
    name = content.take_front(number).take_front(longestName).rtrim('\0');
    member.offset += number;
    member.size -= number;
  } else if (name.starts_with("/") &&
             !name.substr(1).getAsInteger(10, number)) {
    name = longNames.substr(number, longestName).split('\n').first;
  }
  name.consume_back("/");
  member.id = name;
}

llvm::Expected<Container> readArchive(const Blob &bytes) {
  Container archive{.kind = ContainerKind::Archive, .bytes = bytes};
  StringRef all = bytes.str();
  StringRef longNames;
  for (uint64_t at = archiveMagic.size();
       at < all.size() && archive.entries.size() <= limits::entries;) {
    StringRef header = all.substr(at, headerSize);
    ContainerEntry member{.offset = at + headerSize};
    if (header.size() < headerSize || !header.ends_with("`\n") ||
        header.substr(48, 10).rtrim().getAsInteger(10, member.size)) {
      archive.entries.push_back(
          {.offset = at, .problem = "its header is truncated or damaged"});
      break;
    }
    at = llvm::alignTo(member.offset + member.size, 2);
    StringRef name = header.take_front(16).rtrim();
    llvm::Expected<StringRef> content =
        sliceOf(all, member.offset, member.size);
    if (!content)
      member.problem = llvm::toString(content.takeError());
    else if (name == "//")
      longNames = *content;
    bool isTable = name == "/" || name == "//" || name == "/SYM64/";
    nameMember(member, name, all.substr(member.offset), longNames);
    if (!isTable || !member.problem.empty())
      archive.entries.push_back(std::move(member));
  }
  return archive;
}

llvm::Expected<std::string> rebuildArchive(const Container &archive,
                                           const Contents &contents) {
  StringRef all = archive.bytes.str();
  std::vector<Splice> members;
  for (const auto &[index, content] : contents) {
    const ContainerEntry &entry = archive.entries[index];
    std::string member =
        all.substr(entry.offset - headerSize, headerSize).str();
    if (!member.ends_with("`\n") || member.starts_with("#1/"))
      return fail("kiln patches GNU archives, and this is BSD's kind");
    // Padding the content keeps the next member's offset even.
    uint64_t room = llvm::alignTo(entry.size, 2);
    uint64_t size = std::max(llvm::alignTo(content.size(), 2), room);
    member.replace(48, 10, text("{0,-10}", size));
    member.append(content).resize(headerSize + size);
    members.push_back(
        {entry.offset - headerSize, headerSize + room, Blob(member), 2});
  }
  std::string out = applySplices(all, members);
  StringRef first = all.substr(archiveMagic.size());
  if (first.starts_with("/SYM64/") || out.size() > UINT32_MAX)
    return fail("kiln does not patch archives with 64-bit offsets");
  if (!first.starts_with("/ "))
    return out;
  // The index: a count, then the member's offset for each symbol.
  size_t table = archiveMagic.size() + headerSize;
  KILN_ASSIGN(StringRef count, sliceOf(all, table, 4, "the archive's index"));
  KILN_ASSIGN(StringRef offsets,
              sliceOf(all.take_front(members[0].offset), table + 4,
                      uint64_t(4) * read32be(count.data()),
                      "the archive's index"));
  for (size_t at = 0; at < offsets.size(); at += 4)
    write32be(&out[table + 4 + at],
              offsetAfter(members, read32be(offsets.data() + at)));
  return out;
}

} // namespace kiln
