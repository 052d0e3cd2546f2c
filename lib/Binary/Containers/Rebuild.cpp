#include "Binary/Containers/Rebuild.h"

#include "Binary/Containers/ContainerFormats.h"
#include "Binary/Containers/Packages.h"

using llvm::StringRef;

namespace kiln {

/// For data whose layout kiln does not know, so that nothing may move.
static llvm::Expected<std::string> overwrite(StringRef bytes,
                                             llvm::ArrayRef<Splice> splices) {
  std::string out = bytes.str();
  for (const Splice &splice : splices) {
    if (splice.grows())
      return fail("the code at offset {0} would grow from {1} to {2} bytes, "
                  "but the data around it cannot move",
                  splice.offset, splice.oldSize, splice.bytes.size());
    splice.overwrite(out.data());
  }
  return out;
}

/// For the content of an entry, or for the file.
static llvm::Expected<std::string> edit(StringRef bytes,
                                        llvm::ArrayRef<Splice> splices) {
  bool canMove = splices[0].oldSize == bytes.size();
  for (StringRef magic :
       {StringRef(bundleMagic), StringRef(compressedBundleMagic), fatbinMagic,
        StringRef(offloadMagic)})
    canMove |= bytes.starts_with(magic);
  if (canMove)
    return applySplices(bytes, splices);
  return overwrite(bytes, splices);
}

static llvm::Expected<std::string> rebuild(const Container &container,
                                           const Splices &splices) {
  for (const ContainerEntry &entry : container.entries)
    if (!entry.problem.empty())
      return fail("the {0} at offset {1} has a damaged entry: {2}",
                  containerName(container.kind), container.fileOffset,
                  entry.problem);
  if (container.kind == ContainerKind::HostElf)
    return rebuildHostElf(container, splices);
  Contents contents;
  for (const auto &[index, edits] : splices) {
    KILN_ASSIGN(Blob old, container.load(index));
    KILN_ASSIGN(contents[index], edit(old.str(), edits));
  }
  switch (container.kind) {
  case ContainerKind::Bundle:
    return rebuildBundle(container, contents);
  case ContainerKind::Fatbin:
    return rebuildFatbin(container, contents);
  case ContainerKind::OffloadBinary:
    return rebuildOffloadBinary(container, contents);
  case ContainerKind::Archive:
    return rebuildArchive(container, contents);
  default:
    return fail("kiln does not patch the {0} at offset {1}; make it anew with "
                "kiln compile --emit",
                containerName(container.kind), container.fileOffset);
  }
}

llvm::Expected<Blob> replaceImages(const Blob &file,
                                   llvm::ArrayRef<NewImage> images) {
  // By depth. The file itself is entry 0 of no container.
  std::array<std::map<const Container *, Splices>, limits::nesting + 1> levels;
  auto add = [&](size_t depth, const Place &place, Splice splice) {
    std::vector<Splice> &splices =
        levels[depth][place.container.get()][place.index];
    splices.push_back(std::move(splice));
    std::ranges::sort(splices, {}, &Splice::offset);
  };
  for (const auto &[old, bytes] : images) {
    // Text comes normalised, so its size is not the file's.
    if (!old.place.container && old.format == Format::Ptx)
      return bytes;
    add(old.chain().size(), old.place, {old.offset, old.size, bytes});
  }
  for (size_t depth = limits::nesting; depth > 0; --depth)
    for (const auto &[container, splices] : levels[depth]) {
      KILN_ASSIGN(std::string rebuilt, rebuild(*container, splices));
      add(depth - 1, container->parent,
          {container->offset, container->bytes.size(), Blob(std::move(rebuilt)),
           container->kind == ContainerKind::Bundle ? 4096U : 8U});
    }
  std::vector<Splice> &outermost = levels[0][nullptr][0];
  if (outermost.empty())
    return file;
  if (outermost[0].oldSize == file.size())
    return outermost[0].bytes;
  KILN_ASSIGN(std::string edited, edit(file.str(), outermost));
  return Blob(std::move(edited));
}

} // namespace kiln
