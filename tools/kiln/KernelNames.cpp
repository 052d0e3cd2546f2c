#include "KernelNames.h"

#include "Support/Demangle.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {
namespace {

struct Namesake {
  std::string whole;
  std::string *shown;
  /// How much of `whole` is accounted for in `shown`.
  size_t end = 0;

  /// Adds the word around `position`.
  void keepWordAt(size_t position);
};

} // namespace

static std::string shortName(StringRef symbol) {
  constexpr size_t widthLimit = 56;
  std::string name = functionName(symbol);
  // Without template arguments, only the parameters tell overloads apart.
  if (name.size() < widthLimit)
    if (std::string whole = demangled(symbol);
        whole.size() <= widthLimit || !name.ends_with(">"))
      name = std::move(whole);
  if (StringRef rest = name; rest.size() > widthLimit)
    name =
        (rest.take_front(widthLimit - 19) + "..." + rest.take_back(16)).str();
  return printable(name);
}

void Namesake::keepWordAt(size_t position) {
  constexpr size_t reach = 16;
  auto isLetter = [&](size_t at) {
    return at < whole.size() && (llvm::isAlnum(whole[at]) || whole[at] == '_');
  };
  size_t first = position;
  while (first > end && position - first < reach && isLetter(first - 1))
    --first;
  size_t last = position + 1;
  while (last - position < reach && isLetter(last))
    ++last;
  if (first > end + 3)
    *shown += "...";
  else
    first = end;
  *shown += printable(StringRef(whole).slice(first, std::max(first, last)));
  end = std::max(end, last);
}

/// Splits `all`, which is sorted, at the first letter in which they differ, and
/// so on in each part. Every name keeps the words at which it was split.
static void keepForks(llvm::MutableArrayRef<Namesake> all) {
  std::vector<llvm::MutableArrayRef<Namesake>> pending = {all};
  while (!pending.empty()) {
    llvm::MutableArrayRef<Namesake> group = pending.back();
    pending.pop_back();
    const std::string &first = group.front().whole;
    if (first == group.back().whole)
      continue;
    size_t fork =
        std::ranges::mismatch(first, group.back().whole).in1 - first.begin();
    for (Namesake &one : group)
      one.keepWordAt(fork);
    while (!group.empty()) {
      pending.push_back(group.take_while([&](const Namesake &one) {
        return one.whole[fork] == group.front().whole[fork];
      }));
      group = group.drop_front(pending.back().size());
    }
  }
}

const std::string &KernelNames::add(StringRef symbol) {
  auto [entry, isNew] = bySymbol.try_emplace(symbol);
  if (isNew)
    entry->second = shortName(symbol);
  return entry->second;
}

void KernelNames::tellApart() {
  constexpr size_t head = 28;
  llvm::StringMap<size_t> uses;
  for (const auto &[symbol, shown] : bySymbol)
    ++uses[shown];
  std::vector<Namesake> namesakes;
  for (auto &entry : bySymbol) {
    if (uses[entry.second] == 1)
      continue;
    std::string whole = demangled(entry.first());
    if (StringRef(whole).starts_with("void "))
      whole.erase(0, 5);
    entry.second = printable(StringRef(whole).take_front(head));
    namesakes.push_back({std::move(whole), &entry.second, head});
  }
  if (namesakes.empty())
    return;
  std::ranges::sort(namesakes, {}, &Namesake::whole);
  keepForks(namesakes);
  for (const Namesake &one : namesakes)
    if (one.end < one.whole.size())
      *one.shown += "...";
}

} // namespace kiln
