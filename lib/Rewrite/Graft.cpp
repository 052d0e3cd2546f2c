// Replaces some kernels of a program, and leaves the others what they had.
//
// A variable exists once, since the host and all kernels share it. Any other
// function or data that an edited kernel needs is the program's own if that is
// the same, and else becomes a copy that only the edited kernels use.

#include "Rewrite/MovableCode.h"

#include "Binary/ByteWriter.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringSet.h"

using llvm::StringRef;
using namespace llvm::ELF;

namespace kiln::rewrite {
namespace {

/// A stretch of the edited program that has a counterpart.
struct Variable {
  std::string name;
  uint64_t size;
  Place counterpart;
};

class Grafter {
public:
  Grafter(MovableCode &program, const MovableCode &edited)
      : program(program), edited(edited) {}

  llvm::Error matchKernels();
  llvm::Error matchVariables();
  llvm::Error checkNamelessVariables() const;
  void matchPieces();
  void copyPieces();
  llvm::Error updateVariables();
  llvm::Error replaceKernels();
  void replaceFigures();
  llvm::Error replaceMetadata();

private:
  bool sharesWholeSection(size_t index);
  const std::pair<const Place, Variable> *variableAt(Place place) const;
  std::optional<Place> translate(Place place) const;
  std::optional<Reference> translate(Reference reference) const;
  bool isSame(size_t index) const;
  Piece copyOf(size_t index) const;
  size_t sectionFor(const Piece &piece);
  std::set<size_t> sharedPieces() const;
  void makeRoom(size_t index, Piece &replacement);
  void reorderSections();

  MovableCode &program;
  const MovableCode &edited;
  /// The pieces that the edited kernels need.
  std::set<size_t> needed;
  llvm::StringMap<KernelEntry *> kernels;
  std::map<Place, Variable> variables;
  /// From the pieces of `edited` to those of `program`.
  std::map<size_t, size_t> counterparts;
  /// The first of the pieces that `program` gains.
  size_t firstCopy = program.pieces.size();
  /// From each kernel that outgrew its place to the padding that takes it.
  llvm::MapVector<size_t, size_t> moved;
  /// The kernels whose code was replaced.
  llvm::StringSet<> replaced;
};

} // namespace

llvm::Error Grafter::matchKernels() {
  for (KernelEntry &kernel : program.kernels)
    kernels[kernel.name] = &kernel;
  std::vector<size_t> roots;
  for (const KernelEntry &kernel : edited.kernels) {
    const KernelEntry *old = kernels.lookup(kernel.name);
    if (!old)
      return fail("the image has no kernel '{0}' to replace", kernel.name);
    roots.push_back(kernel.entry.piece);
    counterparts[kernel.entry.piece] = old->entry.piece;
    variables[kernel.place] = {"", descriptorSize, old->place};
  }
  needed = edited.reachableFrom(roots);
  return llvm::Error::success();
}

/// Whether the program has a section with the same variables at the same
/// offsets. They then include any that have no symbol.
bool Grafter::sharesWholeSection(size_t index) {
  const Piece &piece = edited.pieces[index];
  auto shape = [](const Piece &one) {
    std::set<std::tuple<StringRef, uint64_t, uint64_t>> symbols;
    for (const Symbol &symbol : one.symbols)
      symbols.emplace(symbol.name, symbol.value, symbol.size);
    return symbols;
  };
  for (auto [other, old] : llvm::enumerate(program.pieces))
    if (old.name == piece.name && old.size == piece.size && !old.isCode &&
        shape(old) == shape(piece)) {
      variables[{index, 0}] = {piece.name, piece.size, {other, 0}};
      counterparts[index] = other;
      return true;
    }
  return false;
}

static bool isVariable(const MovableCode &program, const Piece &piece,
                       const Symbol &symbol) {
  return symbol.type == STT_OBJECT && symbol.size &&
         symbol.size <= piece.size - symbol.value &&
         (symbol.isExported() || program.sections[piece.section].isMutable());
}

llvm::Error Grafter::matchVariables() {
  llvm::StringMap<Variable> own;
  for (auto [index, piece] : llvm::enumerate(program.pieces))
    for (const Symbol &symbol : piece.symbols)
      if (isVariable(program, piece, symbol))
        own[symbol.name] = {symbol.name,
                            symbol.size,
                            {index, static_cast<int64_t>(symbol.value)}};
  for (size_t index : needed) {
    const Piece &piece = edited.pieces[index];
    if (edited.sections[piece.section].isMutable() && sharesWholeSection(index))
      continue;
    for (const Symbol &symbol : piece.symbols) {
      auto found = own.find(symbol.name);
      if (found == own.end() || !isVariable(edited, piece, symbol))
        continue;
      if (found->second.size != symbol.size)
        return fail("the variable '{0}' had {1} bytes and now has {2}, but the "
                    "image's other kernels share it",
                    symbol.name, found->second.size, symbol.size);
      variables[{index, static_cast<int64_t>(symbol.value)}] = found->second;
    }
  }
  return llvm::Error::success();
}

/// A copy of one would silently part the edited kernels from the others.
llvm::Error Grafter::checkNamelessVariables() const {
  auto isNameless = [&](Place place) {
    const Piece &piece = edited.pieces[place.piece];
    return edited.sections[piece.section].isMutable() && !variableAt(place) &&
           llvm::is_contained(
               llvm::map_range(program.sections,
                               [](const Section &one) { return one.name; }),
               piece.name) &&
           llvm::none_of(piece.symbols, [&](const Symbol &symbol) {
             return place.offset - symbol.value <
                    std::max<uint64_t>(symbol.size, 1);
           });
  };
  for (size_t index : needed)
    for (const auto &[offset, reference] : edited.pieces[index].references)
      if (reference.target && isNameless(*reference.target))
        return fail(
            "{0} has changed, and has a variable without a symbol, which "
            "other kernels may share; patch with all of the image's kernels",
            edited.pieces[reference.target->piece].name);
  return llvm::Error::success();
}

const std::pair<const Place, Variable> *Grafter::variableAt(Place place) const {
  // An address just outside a section belongs to the variable at that end.
  int64_t last = static_cast<int64_t>(edited.pieces[place.piece].size) - 1;
  place.offset = std::max<int64_t>(std::min(place.offset, last), 0);
  auto after = variables.upper_bound(place);
  if (after == variables.begin())
    return nullptr;
  const auto &[start, variable] = *--after;
  return start.piece == place.piece &&
                 static_cast<uint64_t>(place.offset - start.offset) <
                     variable.size
             ? &*after
             : nullptr;
}

std::optional<Place> Grafter::translate(Place place) const {
  if (const auto *found = variableAt(place)) {
    Place counterpart = found->second.counterpart;
    counterpart.offset += place.offset - found->first.offset;
    return counterpart;
  }
  auto found = counterparts.find(place.piece);
  if (found == counterparts.end())
    return std::nullopt;
  return Place{found->second, place.offset};
}

std::optional<Reference> Grafter::translate(Reference reference) const {
  if (!reference.target)
    return reference;
  reference.target = translate(*reference.target);
  return reference.target ? std::optional(reference) : std::nullopt;
}

bool Grafter::isSame(size_t index) const {
  const Piece &piece = edited.pieces[index];
  const Piece &old = program.pieces[counterparts.at(index)];
  return piece.size == old.size && piece.bytes == old.bytes &&
         llvm::equal(piece.references, old.references,
                     [&](const auto &ours, const auto &theirs) {
                       return ours.first == theirs.first &&
                              translate(ours.second) == theirs.second;
                     });
}

/// Functions can call each other in a circle, so all namesakes are taken to be
/// the same until one is shown not to be.
void Grafter::matchPieces() {
  llvm::StringMap<size_t> byName;
  for (auto [index, piece] : llvm::enumerate(program.pieces))
    if (!piece.isKernel)
      byName.try_emplace(piece.name, index);
  std::set<size_t> assumed;
  for (size_t index : needed) {
    const Piece &piece = edited.pieces[index];
    auto found = byName.find(piece.name);
    if (found != byName.end() && !edited.sections[piece.section].isMutable() &&
        counterparts.try_emplace(index, found->second).second)
      assumed.insert(index);
  }
  while (std::erase_if(assumed, [&](size_t index) {
    return !isSame(index) && counterparts.erase(index);
  })) {
  }
}

size_t Grafter::sectionFor(const Piece &piece) {
  const Section &wanted = edited.sections[piece.section];
  for (auto [index, section] : llvm::enumerate(program.sections))
    if (section.name == wanted.name)
      return index;
  program.sections.push_back({wanted.name, wanted.type, wanted.flags});
  program.sections.back().tail = wanted.tail;
  return program.sections.size() - 1;
}

Piece Grafter::copyOf(size_t index) const {
  Piece piece = edited.pieces[index];
  for (auto &[offset, reference] : piece.references)
    reference = *translate(reference);
  return piece;
}

void Grafter::copyPieces() {
  std::vector<size_t> copied;
  for (size_t index : needed)
    if (counterparts.try_emplace(index, firstCopy + copied.size()).second)
      copied.push_back(index);
  llvm::StringSet<> defined;
  for (const Piece &piece : program.pieces)
    for (const Symbol &symbol : piece.symbols)
      defined.insert(symbol.name);
  for (size_t index : copied) {
    Piece piece = copyOf(index);
    piece.section = sectionFor(piece);
    std::erase_if(piece.symbols, [&](const Symbol &symbol) {
      return isVariable(edited, edited.pieces[index], symbol) &&
             variables.contains({index, static_cast<int64_t>(symbol.value)});
    });
    for (Symbol &symbol : piece.symbols)
      if (defined.contains(symbol.name)) {
        symbol.binding = STB_LOCAL;
        symbol.visibility = STV_DEFAULT;
      }
    program.sections[piece.section].pieces.push_back(program.pieces.size());
    program.pieces.push_back(std::move(piece));
  }
  llvm::append_range(program.undefinedSymbols, edited.undefinedSymbols);
}

/// Gives the shared variables the edited program's initial values.
llvm::Error Grafter::updateVariables() {
  for (const auto &[place, variable] : variables) {
    if (variable.name.empty())
      continue;
    const Piece &from = edited.pieces[place.piece];
    Piece &to = program.pieces[variable.counterpart.piece];
    uint64_t start = variable.counterpart.offset;
    StringRef value = StringRef(from.bytes).substr(place.offset, variable.size);
    auto pointers = llvm::make_range(
        from.references.lower_bound(place.offset),
        from.references.lower_bound(place.offset + variable.size));
    if (to.bytes.empty() && (!value.trim('\0').empty() || !pointers.empty()))
      return fail("the variable '{0}' now has an initial value, for which the "
                  "image has no room; patch with all of its kernels",
                  variable.name);
    if (!to.bytes.empty())
      std::ranges::copy(value, std::fill_n(&to.bytes[start], variable.size, 0) -
                                   variable.size);
    to.references.erase(to.references.lower_bound(start),
                        to.references.lower_bound(start + variable.size));
    for (const auto &[offset, pointer] : pointers) {
      Reference &made = to.references[start + offset - place.offset];
      made = *translate(pointer);
      if (made.target && made.target->piece >= firstCopy &&
          program.pieces[made.target->piece].isCode)
        return fail("the variable '{0}' points to the edited function '{1}', "
                    "so other kernels could call it; patch with all of the "
                    "image's kernels",
                    variable.name, program.pieces[made.target->piece].name);
    }
  }
  return llvm::Error::success();
}

static std::string paddingOf(uint64_t size) {
  ByteWriter padding;
  while (padding.bytes.size() < size)
    padding.put<uint32_t>(nopWord);
  return padding.bytes.substr(0, size);
}

/// No other function moves: a kernel that outgrows its place goes to the end.
void Grafter::makeRoom(size_t index, Piece &replacement) {
  Piece old = program.pieces[index];
  replacement.section = old.section;
  replacement.fill = old.fill;
  replacement.padding = old.padding;
  if (program.sections[old.section].pieces.back() == index ||
      replacement.size == old.size)
    return;
  replacement.padding =
      paddingOf(replacement.size <= old.room ? old.room - replacement.size : 0);
  if (replacement.size <= old.room)
    return;
  moved[index] = program.pieces.size();
  program.pieces.push_back({.section = old.section,
                            .alignment = old.alignment,
                            .fill = old.fill,
                            .padding = paddingOf(old.room),
                            .isCode = true,
                            .waveSize = old.waveSize});
}

void Grafter::reorderSections() {
  for (Section &section : program.sections)
    for (size_t &index : section.pieces)
      if (auto *found = moved.find(index); found != moved.end())
        index = found->second;
  for (size_t index : llvm::make_first_range(moved))
    program.sections[program.pieces[index].section].pieces.push_back(index);
}

/// The pieces that several kernels start in, or that other code jumps into.
std::set<size_t> Grafter::sharedPieces() const {
  std::set<size_t> shared;
  std::set<Place> entries;
  for (const KernelEntry &kernel : program.kernels)
    if (!entries.insert(kernel.entry).second)
      shared.insert(kernel.entry.piece);
  for (auto [index, piece] : llvm::enumerate(program.pieces))
    for (const auto &[offset, reference] : piece.references)
      if (reference.target && reference.target->piece != index &&
          reference.target->offset != 0)
        shared.insert(reference.target->piece);
  return shared;
}

llvm::Error Grafter::replaceKernels() {
  std::set<size_t> shared = sharedPieces();
  for (const KernelEntry &kernel : edited.kernels) {
    KernelEntry &old = *kernels[kernel.name];
    size_t index = old.entry.piece;
    if (shared.contains(index) && !isSame(kernel.entry.piece))
      return fail("other kernels run code that is inside kernel '{0}'; patch "
                  "with all of the image's kernels",
                  kernel.name);
    old.descriptor = kernel.descriptor;
    if (shared.contains(index))
      continue;
    Piece replacement = copyOf(kernel.entry.piece);
    makeRoom(index, replacement);
    program.pieces[index] = std::move(replacement);
    replaced.insert(kernel.name);
  }
  reorderSections();
  return llvm::Error::success();
}

/// LLVM leaves figures of each kernel as symbols, such as NAME.num_vgpr.
void Grafter::replaceFigures() {
  auto isFigure = [&](const Symbol &symbol) {
    return replaced.contains(StringRef(symbol.name).rsplit('.').first);
  };
  std::erase_if(program.absoluteSymbols, isFigure);
  llvm::copy_if(edited.absoluteSymbols,
                std::back_inserter(program.absoluteSymbols), isFigure);
}

llvm::Error Grafter::replaceMetadata() {
  llvm::msgpack::ArrayDocNode *entries = program.kernelMetadata();
  llvm::msgpack::ArrayDocNode *replacements = edited.kernelMetadata();
  if (!entries || !replacements)
    return llvm::Error::success();
  llvm::StringMap<llvm::msgpack::DocNode *> bySymbol;
  for (llvm::msgpack::DocNode &replacement : *replacements)
    bySymbol[MetadataNode(replacement)[".symbol"].string()] = &replacement;
  for (llvm::msgpack::DocNode &entry : *entries)
    if (auto *replacement =
            bySymbol.lookup(MetadataNode(entry)[".symbol"].string()))
      entry = *replacement;
  // Code has the numbers of its formats built in.
  auto formats = [](const MovableCode &one) {
    std::set<StringRef> strings;
    for (MetadataNode format :
         MetadataNode(one.metadata->getRoot())["amdhsa.printf"].elements())
      strings.insert(format.string());
    return strings;
  };
  if (!std::ranges::includes(formats(program), formats(edited)))
    return fail("the edited kernels have printf formats that the image lacks; "
                "patch with all of its kernels");
  return llvm::Error::success();
}

llvm::Error graftKernels(MovableCode &program, const MovableCode &edited) {
  Grafter grafter(program, edited);
  KILN_TRY(grafter.matchKernels());
  KILN_TRY(grafter.matchVariables());
  KILN_TRY(grafter.checkNamelessVariables());
  grafter.matchPieces();
  grafter.copyPieces();
  KILN_TRY(grafter.updateVariables());
  KILN_TRY(grafter.replaceKernels());
  grafter.replaceFigures();
  return grafter.replaceMetadata();
}

} // namespace kiln::rewrite
