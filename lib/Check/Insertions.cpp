#include "Check/Insertions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

#include <map>

using llvm::StringRef;

namespace kiln {

static StringRef mnemonicOf(StringRef instruction) {
  return instruction.split(' ').first;
}

/// In `symbol@rel32@lo+4`, the number is the distance from the `s_getpc_b64`
/// before it, which a new line between the two adds to.
static void keepAddress(llvm::MutableArrayRef<std::string> lines, size_t at,
                        unsigned bytes) {
  constexpr size_t reach = 12;
  static const llvm::Regex getPc("s_get_?pc_[bi]64");
  static const llvm::Regex part("32@(lo|hi) *\\+ *([0-9]+)");
  auto isLastPart = [](StringRef line) { return line.contains("32@hi"); };
  size_t start = at;
  while (start > 0 && at - start < reach && !isLastPart(lines[start - 1]) &&
         !getPc.match(lines[start - 1]))
    --start;
  if (start == 0 || !getPc.match(lines[start - 1]))
    return;
  for (std::string &line : lines.drop_front(at).take_front(reach)) {
    llvm::SmallVector<StringRef, 3> groups;
    unsigned distance = 0;
    if (getPc.match(line))
      return;
    if (part.match(line, &groups) && !groups[2].getAsInteger(10, distance))
      line.replace(groups[2].data() - line.data(), groups[2].size(),
                   std::to_string(distance + bytes));
    if (isLastPart(line))
      return;
  }
}

std::string insertCures(StringRef source,
                        llvm::ArrayRef<const Finding *> findings,
                        size_t &count) {
  // Each use of a macro asks for its own cure of one line.
  std::map<std::pair<uint32_t, StringRef>, const Finding *> strongest;
  for (const Finding *finding : findings) {
    const Finding *&kept =
        strongest[{finding->insertBefore.line, mnemonicOf(finding->insert[0])}];
    if (!kept || finding->strength > kept->strength)
      kept = finding;
  }
  std::vector<std::string> lines;
  for (StringRef line : llvm::split(source, '\n'))
    lines.push_back(line.str());
  std::vector<std::string> before(lines.size());
  static const llvm::Regex labels("^([ \t]*(\"[^\"]*\"|[^ \t:;\"/]+)[ \t]*:)+");
  for (const auto &[key, finding] : strongest) {
    size_t at = key.first - 1;
    if (at >= lines.size())
      continue;
    // A branch to a label on that line has to pass the cure too.
    if (llvm::SmallVector<StringRef, 3> found;
        labels.match(lines[at], &found)) {
      before[at] = (found[0] + "\n").str();
      lines[at] =
          "\t" + StringRef(lines[at]).substr(found[0].size()).ltrim().str();
    }
    StringRef indent = StringRef(lines[at]).take_while(llvm::isSpace);
    for (const std::string &cure : finding->insert)
      before[at] +=
          text("{0}{1} ; kiln: {2} {3}\n", indent, cure,
               finding->kind == Finding::Wait ? "waits for"
                                              : "keeps a distance from",
               finding->related.empty()
                   ? "the caller"
                   : mnemonicOf(finding->related[0].instruction));
    count += finding->insert.size();
    keepAddress(lines, at, 4 * finding->insert.size());
  }
  for (auto [cures, line] : llvm::zip(before, lines))
    line.insert(0, cures);
  return llvm::join(lines, "\n");
}

} // namespace kiln
