#include "Binary/Amd/Metadata.h"

#include "Binary/Amd/CodeObject.h"
#include "Binary/ByteWriter.h"

using llvm::StringRef;
using llvm::msgpack::DocNode;
using llvm::msgpack::Type;

namespace kiln {

MetadataNode MetadataNode::operator[](StringRef key) const {
  if (!is(Type::Map))
    return {};
  auto found = node.getMap().find(key);
  return found == node.getMap().end() ? MetadataNode()
                                      : MetadataNode(found->second);
}

std::vector<MetadataNode> MetadataNode::elements() const {
  if (!is(Type::Array))
    return {};
  return std::vector<MetadataNode>(node.getArray().begin(),
                                   node.getArray().end());
}

std::optional<uint64_t> MetadataNode::integer() const {
  if (is(Type::UInt))
    return node.getUInt();
  if (is(Type::Int) && node.getInt() >= 0)
    return node.getInt();
  return std::nullopt;
}

std::optional<bool> MetadataNode::boolean() const {
  return is(Type::Boolean) ? std::optional(node.getBool()) : std::nullopt;
}

StringRef MetadataNode::string() const {
  return is(Type::String) ? node.getString() : "";
}

/// LLVM's document has undefined behaviour for keys that are not scalars and
/// for extension values, so these are ruled out first.
static llvm::Expected<bool> isPlainMessagePack(StringRef bytes) {
  struct Container {
    uint64_t itemsLeft;
    bool isMap;
  };
  std::vector<Container> open = {{1, false}};
  llvm::msgpack::Reader reader(bytes);
  while (!open.empty()) {
    llvm::msgpack::Object item;
    KILN_ASSIGN(bool found, reader.read(item));
    bool isKey = open.back().isMap && open.back().itemsLeft % 2 == 0;
    if (!found || item.Kind == Type::Extension ||
        (isKey && item.Kind != Type::String))
      return false;
    --open.back().itemsLeft;
    if (item.Kind == Type::Map || item.Kind == Type::Array)
      open.push_back({item.Length * (item.Kind == Type::Map ? 2 : 1),
                      item.Kind == Type::Map});
    while (!open.empty() && open.back().itemsLeft == 0)
      open.pop_back();
  }
  return true;
}

llvm::Error parseMetadata(StringRef messagePack,
                          llvm::msgpack::Document &document) {
  if (llvm::expectedToOptional(isPlainMessagePack(messagePack)) != true ||
      !document.readFromBlob(messagePack, /*Multi=*/false) ||
      !document.getRoot().isMap())
    return fail("the metadata note is damaged");
  return llvm::Error::success();
}

/// Adds one note's kernels to `merged`. Other entries have to agree.
static llvm::Error addNote(llvm::msgpack::Document &merged, StringRef note) {
  llvm::msgpack::Document checked;
  KILN_TRY(parseMetadata(note, checked));
  std::string conflict;
  auto merge = [&](DocNode *into, DocNode from, DocNode key) -> int {
    StringRef name = MetadataNode(key).string();
    if (into->isMap() && from.isMap())
      return 0;
    if (into->isArray() && from.isArray())
      return name == "amdhsa.kernels"
                 ? static_cast<int>(into->getArray().size())
                 : 0;
    if (into->isScalar() && from.isScalar() && *into == from)
      return 0;
    conflict = name.empty() ? "version or printf formats" : name;
    return -1;
  };
  if (!merged.readFromBlob(note, /*Multi=*/false, merge))
    return fail("cannot link objects whose metadata differ in {0}", conflict);
  return llvm::Error::success();
}

/// A copy of `elf` whose section `section` has the header `header`, with
/// `appendix` at its end.
static Blob withSectionHeader(const Elf &elf, const Elf::Section &section,
                              const Elf::Header &header,
                              StringRef appendix = "") {
  std::string bytes = elf.bytes().str();
  std::memcpy(&bytes[reinterpret_cast<const uint8_t *>(section.header) -
                     elf.file.base()],
              &header, sizeof header);
  return Blob(bytes.append(appendix));
}

llvm::StringMap<MetadataNode> kernelEntries(llvm::msgpack::Document &document) {
  llvm::StringMap<MetadataNode> entries;
  for (MetadataNode entry :
       MetadataNode(document.getRoot())["amdhsa.kernels"].elements())
    if (StringRef symbol = entry[".symbol"].string(); !symbol.empty())
      entries.try_emplace(symbol, entry);
  return entries;
}

std::string metadataNote(llvm::msgpack::Document &document) {
  constexpr StringRef owner("AMDGPU\0", 7);
  std::string content;
  document.writeToBlob(content);
  ByteWriter note;
  note.put<uint32_t>(owner.size());
  note.put<uint32_t>(content.size());
  note.put<uint32_t>(llvm::ELF::NT_AMDGPU_METADATA);
  for (StringRef part : {owner, StringRef(content)}) {
    note.bytes += part;
    note.padTo(4);
  }
  return note.bytes;
}

static Blob withMetadata(const Elf &elf, const Elf::Section &section,
                         llvm::msgpack::Document &document) {
  std::string note = metadataNote(document);
  size_t fileSize = elf.file.getBufSize();
  std::string gap(llvm::alignTo(fileSize, 4) - fileSize, '\0');
  Elf::Header header = *section.header;
  header.sh_offset = fileSize + gap.size();
  header.sh_size = note.size();
  return withSectionHeader(elf, section, header, gap + note);
}

llvm::Error readMetadata(const Elf &elf, llvm::msgpack::Document &document) {
  KILN_ASSIGN(std::vector<MetadataNote> notes, findMetadata(elf));
  if (notes.size() == 1)
    return parseMetadata(notes[0].messagePack, document);
  for (const MetadataNote &note : notes)
    KILN_TRY(addNote(document, note.messagePack));
  return llvm::Error::success();
}

llvm::Expected<Blob> editMetadata(
    const Blob &object,
    llvm::function_ref<llvm::Expected<bool>(llvm::msgpack::Document &)> edit) {
  KILN_ASSIGN(Elf elf, Elf::read(object.str()));
  KILN_ASSIGN(std::vector<MetadataNote> notes, findMetadata(elf));
  if (notes.empty())
    return object;
  llvm::msgpack::Document document;
  KILN_TRY(readMetadata(elf, document));
  KILN_ASSIGN(bool changed, edit(document));
  if (!changed && notes.size() == 1)
    return object;
  return withMetadata(elf, *notes[0].section, document);
}

llvm::Error mergeMetadata(llvm::MutableArrayRef<Blob> objects) {
  llvm::msgpack::Document merged;
  // The document refers into these.
  std::vector<Blob> originals(objects.begin(), objects.end());
  std::vector<Elf> files;
  files.reserve(objects.size());
  std::optional<std::pair<size_t, const Elf::Section *>> keeper;
  for (auto [index, object] : llvm::enumerate(originals)) {
    KILN_ASSIGN(Elf read, Elf::read(object.str()));
    const Elf &elf = files.emplace_back(std::move(read));
    KILN_ASSIGN(std::vector<MetadataNote> notes, findMetadata(elf));
    if (notes.empty())
      continue;
    for (const MetadataNote &note : notes)
      KILN_TRY(addNote(merged, note.messagePack));
    if (!keeper)
      keeper = {index, notes[0].section};
    Elf::Header header = *notes[0].section->header;
    header.sh_flags |= llvm::ELF::SHF_EXCLUDE;
    objects[index] = withSectionHeader(elf, *notes[0].section, header);
  }
  if (keeper)
    objects[keeper->first] =
        withMetadata(files[keeper->first], *keeper->second, merged);
  return llvm::Error::success();
}

} // namespace kiln
