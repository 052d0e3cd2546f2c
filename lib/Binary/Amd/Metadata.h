// The MessagePack metadata of AMD code objects.
#pragma once

#include "Support/Blob.h"
#include "Support/Diagnostic.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/BinaryFormat/MsgPackDocument.h"

namespace kiln {

class Elf;

/// Reads a node that may be missing or of the wrong type.
class MetadataNode {
public:
  MetadataNode() = default;
  explicit MetadataNode(llvm::msgpack::DocNode node) : node(node) {}

  MetadataNode operator[](llvm::StringRef key) const;
  std::vector<MetadataNode> elements() const;
  std::optional<uint64_t> integer() const;
  std::optional<bool> boolean() const;
  llvm::StringRef string() const;
  /// For editing a node that is known to be a map.
  llvm::msgpack::MapDocNode asMap() const { return node.getMap(); }

private:
  bool is(llvm::msgpack::Type type) const {
    return !node.isEmpty() && node.getKind() == type;
  }
  /// LLVM's accessors are not const, although these do not change anything.
  mutable llvm::msgpack::DocNode node;
};

/// `messagePack` must outlive `document`.
llvm::Error parseMetadata(llvm::StringRef messagePack,
                          llvm::msgpack::Document &document);

/// Merges all notes of `elf`, which must outlive `document`. Its root stays
/// empty if there are none.
llvm::Error readMetadata(const Elf &elf, llvm::msgpack::Document &document);

/// The entries of `amdhsa.kernels`, by the symbols of their descriptors.
llvm::StringMap<MetadataNode> kernelEntries(llvm::msgpack::Document &document);

/// The ELF note that holds `document`.
std::string metadataNote(llvm::msgpack::Document &document);

/// Applies `edit` to the metadata of a relocatable object. It returns whether
/// it changed anything; an object without metadata stays as it is.
llvm::Expected<Blob> editMetadata(
    const Blob &object,
    llvm::function_ref<llvm::Expected<bool>(llvm::msgpack::Document &)> edit);

/// Prepares relocatable objects to be linked into a code object with one
/// metadata note, which is all that the runtime reads.
llvm::Error mergeMetadata(llvm::MutableArrayRef<Blob> objects);

} // namespace kiln
