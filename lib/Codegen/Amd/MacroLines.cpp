#include "Codegen/Amd/MacroLines.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCContext.h"

using llvm::SMLoc;
using llvm::StringRef;

namespace kiln {

static StringRef firstWord(StringRef line) {
  return line.ltrim().take_while([](char letter) {
    return llvm::isAlnum(letter) || StringRef("_.$@").contains(letter);
  });
}

/// Of the body that the first line of `text` opens.
static uint32_t countRepeatedLines(StringRef text) {
  uint32_t lines = 0;
  int depth = 0;
  for (StringRef line : llvm::split(text, '\n')) {
    StringRef word = firstWord(line);
    depth += word.starts_with(".rep") || word.starts_with(".irp");
    depth -= word == ".endr";
    if (depth <= 0)
      break;
    ++lines;
  }
  return std::max(lines, 2U) - 1;
}

/// `uses` are where the expansions under way were asked for, innermost first.
MacroLines::Origin MacroLines::originIn(SMLoc location, unsigned buffer,
                                        llvm::ArrayRef<SMLoc> uses) {
  const llvm::SourceMgr &sources = parser.getSourceManager();
  if (!isExpansion(*sources.getMemoryBuffer(buffer)))
    return {location};
  if (!bodies.contains(buffer) && !uses.empty()) {
    unsigned outer = sources.FindBufferContainingLoc(uses[0]);
    const char *use = uses[0].getPointer();
    StringRef rest(use, sources.getMemoryBuffer(outer)->getBufferEnd() - use);
    Body body;
    if (const auto *macro = parser.getContext().lookupMacro(firstWord(rest))) {
      SMLoc start = SMLoc::getFromPointer(macro->Body.begin());
      unsigned home = sources.FindBufferContainingLoc(start);
      if (home && !isExpansion(*sources.getMemoryBuffer(home)))
        body.start = {start};
    } else if (rest.starts_with_insensitive(".rep") ||
               rest.starts_with_insensitive(".irp")) {
      body = {originIn(uses[0], outer, uses.drop_front()),
              countRepeatedLines(rest)};
      ++body.start.linesAfter;
    }
    bodies[buffer] = body;
  }
  auto [origin, lines] = bodies.lookup(buffer);
  uint32_t line = sources.FindLineNumber(location, buffer) - 1;
  origin.linesAfter += lines ? line % lines : line;
  return origin;
}

MacroLines::Origin MacroLines::originOf(SMLoc location, unsigned buffer) {
  heard.clear();
  // The parser tells of its expansions only after a message, with a note each.
  const llvm::SourceMgr &sources = parser.getSourceManager();
  if (isExpansion(*sources.getMemoryBuffer(buffer)) && !bodies.contains(buffer))
    parser.Note(
        SMLoc::getFromPointer(
            sources.getMemoryBuffer(sources.getMainFileID())->getBufferStart()),
        "");
  return originIn(location, buffer,
                  llvm::ArrayRef(heard).drop_front(!heard.empty()));
}

} // namespace kiln
