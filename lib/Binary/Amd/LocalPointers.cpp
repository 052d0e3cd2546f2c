#include "Binary/Amd/LocalPointers.h"

#include "Binary/Amd/CodeObject.h"
#include "Binary/Amd/Metadata.h"

namespace kiln {

constexpr llvm::StringLiteral localPointer = "dynamic_shared_pointer";

static void markAsValues(llvm::msgpack::Document &document) {
  for (const auto &kernel : kernelEntries(document))
    for (MetadataNode argument : kernel.second[".args"].elements())
      if (argument[".value_kind"].string() == localPointer) {
        llvm::msgpack::MapDocNode fields = argument.asMap();
        fields[".value_kind"] = "by_value";
        fields.erase(document.getNode(".address_space"));
        fields.erase(document.getNode(".pointee_align"));
      }
}

llvm::Error passLocalPointersByValue(std::string &codeObject) {
  KILN_ASSIGN(Elf elf, Elf::read(codeObject));
  KILN_ASSIGN(std::vector<MetadataNote> notes, findMetadata(elf));
  for (const MetadataNote &note : notes) {
    if (!note.messagePack.contains(localPointer))
      continue;
    llvm::msgpack::Document document;
    KILN_TRY(parseMetadata(note.messagePack, document));
    markAsValues(document);
    std::string edited;
    document.writeToBlob(edited);
    if (edited.size() > note.messagePack.size())
      return fail("the metadata has no room to mark its local pointers");
    // The note keeps its size, so nothing moves. Readers stop at the end of the
    // first value, before the padding.
    edited.resize(note.messagePack.size());
    codeObject.replace(note.messagePack.data() - elf.bytes().data(),
                       edited.size(), edited);
  }
  return llvm::Error::success();
}

} // namespace kiln
