// The texts are compared as sets of lines, without the numbers that only count
// things in the order of their appearance.

#include "FrontEnd/SameProgram.h"

#include "JobRunner/Jobs.h"
#include "JobRunner/Toolchain.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {
namespace {
struct Outline {
  std::vector<std::string> sortedLines;
  /// Functions and visible variables, whose order the binary keeps.
  std::vector<std::string> orderedLines;

  bool operator==(const Outline &) const = default;
};
} // namespace

/// As in #3, !12, @.str.4, %struct.anon.7 and .LBB2_5.
static std::string withoutCounts(StringRef line) {
  std::string kept;
  size_t wordStart = 0;
  bool isCount = false;
  for (char letter : line) {
    if (llvm::isDigit(letter) && isCount)
      continue;
    kept += letter;
    if (!llvm::isAlnum(letter) && letter != '_' && letter != '.')
      wordStart = kept.size();
    StringRef word = StringRef(kept).substr(wordStart);
    isCount = letter == '#' || letter == '!' || word.starts_with(".L") ||
              word.starts_with("GCC_except_table") ||
              (letter == '.' && !llvm::isDigit(word[0]));
  }
  return kept;
}

static Outline outlineOf(StringRef code) {
  Outline outline;
  for (StringRef line : llvm::split(code, '\n')) {
    // The last holds the offset of some inline assembly in the source.
    if (line.ltrim().starts_with("uselistorder") || line.starts_with(";") ||
        line.ltrim().starts_with("# ") || line.contains(" = !{i64 "))
      continue;
    std::string kept =
        withoutCounts(line.split("  # ").first.split("  ; ").first.rtrim());
    if (line.starts_with("define ") ||
        (line.starts_with("@") && !line.contains(" = private ")))
      outline.orderedLines.push_back(kept);
    outline.sortedLines.push_back(std::move(kept));
  }
  llvm::sort(outline.sortedLines);
  return outline;
}

static std::optional<Outline> outlineOfBitcode(const Context &context,
                                               const Target &target,
                                               const Blob &bitcode) {
  Job job{CompileTask{
              .target = target.id(), .last = Stage::Ir, .wanted = {Stage::Ir}},
          {Format::LlvmBitcode, bitcode},
          context.options};
  // HIP's headers define functions that few programs use, in no fixed order.
  if (target.amd)
    job.options.set(Option::Internalize);
  job.tools = Toolchain(context.options, context.environment)
                  .toolsFor(job, target.vendor());
  Context uncached = context;
  uncached.options.set(Option::NoCache);
  JobResult printed = runJob(uncached, std::move(job)).result;
  if (printed.failed())
    return std::nullopt;
  return outlineOf(printed.as<Compiled>().product(Stage::Ir)->bytes.str());
}

bool areSameProgram(const Context &context, const Target *target,
                    const Blob &left, const Blob &right) {
  if (left.str() == right.str())
    return true;
  if (!target)
    return outlineOf(left.str()) == outlineOf(right.str());
  std::array<std::optional<Outline>, 2> outlines;
  parallelFor(2, context.options.jobs(), [&](size_t index) {
    outlines[index] = outlineOfBitcode(context, *target, index ? right : left);
  });
  return outlines[0] && outlines[0] == outlines[1];
}

} // namespace kiln
