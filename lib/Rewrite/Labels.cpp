#include "Rewrite/Labels.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln::rewrite {

static bool isIdentifier(StringRef name) {
  return !name.empty() && (llvm::isAlpha(name[0]) || name[0] == '_') &&
         llvm::all_of(name, [](char letter) {
           return llvm::isAlnum(letter) || StringRef("_.$").contains(letter);
         });
}

/// Whether an operand of this name could be read as a register or a modifier.
static bool isReserved(StringRef name) {
  StringRef stem = name.split('.').first.rtrim("0123456789");
  if (!stem.consume_back("_lo"))
    stem.consume_back("_hi");
  return stem.starts_with("src_") || stem.starts_with("shared_") ||
         stem.starts_with("private_") || stem.starts_with("pops_") ||
         llvm::is_contained<StringRef>(
             {"v",      "s",    "a",    "acc",        "ttmp",
              "m",      "vcc",  "vccz", "exec",       "execz",
              "scc",    "tba",  "tma",  "xnack_mask", "flat_scratch",
              "pc",     "null", "off",  "lds_direct", "abs",
              "neg",    "sext", "lit",  "max",        "or",
              "alignto"},
             stem);
}

std::string quoted(StringRef name) {
  return isIdentifier(name) && !isReserved(name) ? name.str()
                                                 : "\"" + name.str() + "\"";
}

static std::string plus(std::string name, int64_t addend) {
  if (addend != 0)
    name += (addend > 0 ? "+" : "") + std::to_string(addend);
  return name;
}

std::string Labels::claim(const std::string &wanted) {
  std::string name = wanted;
  for (size_t number = taken.size(); !taken.insert(name).second; ++number)
    name = text("{0}.{1}", wanted, number);
  return name;
}

Labels::Labels(MovableCode &program)
    : program(program), symbols(program.pieces.size()),
      labels(program.pieces.size()) {
  std::vector<size_t> order;
  for (const Section &section : program.sections)
    llvm::append_range(order, section.pieces);
  std::vector<Symbol *> all;
  all.reserve(program.kernels.size());
  for (KernelEntry &kernel : program.kernels)
    all.push_back(&kernel.symbol);
  for (size_t piece : order)
    for (Symbol &symbol : program.pieces[piece].symbols)
      all.push_back(&symbol);
  for (Symbol &symbol : program.absoluteSymbols)
    all.push_back(&symbol);
  std::ranges::stable_partition(all, &Symbol::isExported);
  for (Symbol *symbol : all)
    symbol->name = claim(symbol->name);
  std::erase_if(program.undefinedSymbols, [&](const Symbol &symbol) {
    return !taken.insert(symbol.name).second;
  });

  for (size_t piece : order)
    for (const Symbol &symbol : program.pieces[piece].symbols)
      if (!symbol.isPreemptible() && quoted(symbol.name) == symbol.name &&
          symbol.value <= program.pieces[piece].size)
        symbols[piece].try_emplace(symbol.value, &symbol);
  for (size_t piece : order)
    for (const auto &[offset, reference] : program.pieces[piece].references) {
      if (reference.target && !pointsByName(reference))
        want(*reference.target);
      if (reference.pc)
        want({piece, static_cast<int64_t>(reference.pc)});
    }
  for (const KernelEntry &kernel : program.kernels)
    want(kernel.entry);
  std::array<unsigned, 2> counts = {};
  for (size_t piece : order)
    nameLabels(piece, counts[program.pieces[piece].isCode]++);
}

uint64_t Labels::clamp(Place place) const {
  return std::clamp<int64_t>(
      place.offset, 0, static_cast<int64_t>(program.pieces[place.piece].size));
}

/// In code only a symbol at the very place will do, since lines may be
/// inserted after it.
const Symbol *Labels::usableSymbol(Place place) const {
  uint64_t offset = clamp(place);
  auto after = symbols[place.piece].upper_bound(offset);
  if (after == symbols[place.piece].begin())
    return nullptr;
  const Symbol *symbol = std::prev(after)->second;
  bool isInside = !program.pieces[place.piece].isCode &&
                  offset - symbol->value <= symbol->size;
  return symbol->value == offset || isInside ? symbol : nullptr;
}

bool Labels::pointsByName(const Reference &reference) const {
  return !reference.symbol.empty() &&
         (!reference.target ||
          llvm::any_of(program.pieces[reference.target->piece].symbols,
                       [&](const Symbol &symbol) {
                         return symbol.isExported() &&
                                symbol.name == reference.symbol;
                       }));
}

void Labels::want(Place place) {
  if (!usableSymbol(place))
    labels[place.piece][clamp(place)];
}

void Labels::nameLabels(size_t index, unsigned number) {
  const Piece &piece = program.pieces[index];
  std::map<uint64_t, std::string> &names = labels[index];
  unsigned count = 0;
  for (const auto &[offset, reference] : piece.references) {
    auto label = names.find(piece.isCode ? reference.pc : offset);
    if (label == names.end() || !label->second.empty())
      continue;
    if (reference.pc)
      label->second = claim(text(".Lpc{0}_{1}", number, count++));
    else if (piece.name == ".got" && isIdentifier(reference.symbol))
      label->second = claim(".Lgot." + reference.symbol);
  }
  for (const Symbol &symbol : piece.symbols)
    if (auto label = names.find(symbol.value); label != names.end() &&
                                               label->second.empty() &&
                                               isIdentifier(symbol.name))
      label->second = claim(".L" + symbol.name);
  count = 0;
  for (auto &[offset, name] : names)
    if (name.empty())
      name = claim(
          text(".L{0}{1}_{2}", piece.isCode ? "BB" : "data", number, count++));
}

std::string Labels::address(Place place) const {
  return expression(place.piece, {Reference::Pointer, place});
}

std::string Labels::expression(size_t piece, const Reference &reference) const {
  if (pointsByName(reference))
    return plus(quoted(reference.symbol), reference.addend);
  Place place = *reference.target;
  const Symbol *symbol = usableSymbol(place);
  std::string base =
      symbol ? symbol->name : labels[place.piece].at(clamp(place));
  int64_t addend = place.offset -
                   static_cast<int64_t>(symbol ? symbol->value : clamp(place));
  if (reference.kind == Reference::Branch ||
      reference.kind == Reference::Pointer)
    return plus(base, addend);

  std::string pc = address({piece, static_cast<int64_t>(reference.pc)});
  if (reference.kind == Reference::Backward)
    return plus(pc + "-" + base, -addend);
  if (reference.kind != Reference::LongBranch)
    base += reference.kind == Reference::Low    ? "@rel32@lo"
            : reference.kind == Reference::High ? "@rel32@hi"
                                                : "@rel64";
  // Compilers write "+4" here, which holds only while nothing comes between
  // s_getpc_b64 and the addition.
  return plus(base, addend) + "-" + pc;
}

} // namespace kiln::rewrite
