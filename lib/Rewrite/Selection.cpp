#include "Rewrite/MovableCode.h"

#include "llvm/ADT/StringSet.h"

using llvm::StringRef;

namespace kiln::rewrite {

/// The pieces that the kernels in `names` need. A kernel whose code or
/// descriptor they refer to joins `names`.
static std::set<size_t> neededPieces(const MovableCode &program,
                                     llvm::StringSet<> &names) {
  while (true) {
    std::vector<size_t> roots;
    for (const KernelEntry &kernel : program.kernels)
      if (names.contains(kernel.name))
        roots.push_back(kernel.entry.piece);
    std::set<size_t> needed = program.reachableFrom(roots);
    std::set<Place> targets;
    for (size_t piece : needed)
      for (const auto &[offset, reference] : program.pieces[piece].references)
        if (reference.kind == Reference::Pointer && reference.target)
          targets.insert(*reference.target);
    size_t count = names.size();
    for (const KernelEntry &kernel : program.kernels)
      if (needed.contains(kernel.entry.piece) || targets.contains(kernel.place))
        names.insert(kernel.name);
    if (names.size() == count)
      return needed;
  }
}

/// Leaves only descriptors in the pieces whose data is not `needed`.
static void packDescriptors(MovableCode &program, std::set<size_t> &needed) {
  std::set<size_t> emptied;
  for (KernelEntry &kernel : program.kernels) {
    size_t index = kernel.place.piece;
    Piece &piece = program.pieces[index];
    if (needed.insert(index).second) {
      emptied.insert(index);
      piece = {piece.section, piece.name};
      piece.alignment = descriptorSize;
    }
    if (!emptied.contains(index))
      continue;
    kernel.place.offset = static_cast<int64_t>(piece.size);
    piece.size += descriptorSize;
    piece.bytes.resize(piece.size);
  }
}

void keepKernels(MovableCode &program, llvm::ArrayRef<std::string> wanted) {
  llvm::StringSet<> names;
  names.insert_range(wanted);
  std::set<size_t> needed = neededPieces(program, names);
  if (!std::erase_if(program.kernels, [&](const KernelEntry &kernel) {
        return !names.contains(kernel.name);
      }))
    return;
  packDescriptors(program, needed);
  for (Section &section : program.sections)
    std::erase_if(section.pieces,
                  [&](size_t piece) { return !needed.contains(piece); });
  program.layout.clear();

  llvm::StringSet<> mentioned;
  for (size_t piece : needed) {
    mentioned.insert(program.pieces[piece].name);
    for (const auto &[offset, reference] : program.pieces[piece].references)
      mentioned.insert(reference.symbol);
  }
  // LLVM leaves figures of each function, such as NAME.num_vgpr.
  auto isUnrelated = [&](const Symbol &symbol) {
    return !mentioned.contains(symbol.name) &&
           !mentioned.contains(StringRef(symbol.name).rsplit('.').first);
  };
  std::erase_if(program.absoluteSymbols, isUnrelated);
  std::erase_if(program.undefinedSymbols, isUnrelated);

  if (llvm::msgpack::ArrayDocNode *entries = program.kernelMetadata()) {
    llvm::msgpack::ArrayDocNode kept = program.metadata->getArrayNode();
    for (llvm::msgpack::DocNode entry : *entries)
      if (StringRef name = MetadataNode(entry)[".symbol"].string();
          name.consume_back(".kd") && names.contains(name))
        kept.push_back(entry);
    *entries = kept;
  }
}

} // namespace kiln::rewrite
