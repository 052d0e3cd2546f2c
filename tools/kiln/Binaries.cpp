// The commands that read binaries: info, extract and diff.

#include "ChangeTable.h"
#include "Console.h"
#include "RunRequest.h"
#include "Tables.h"

#include "Support/Text.h"

namespace kiln {

/// About a screenful.
constexpr size_t shortTable = 40;

static void printInfo(llvm::raw_ostream &stream, const Result &result,
                      const Options &options) {
  const Report &report = result.report;
  size_t kernels = 0;
  bool hasImageWithoutRow = false;
  for (const ModuleReport &module : report.modules) {
    kernels += module.kernels.size();
    hasImageWithoutRow |= module.kernels.empty();
  }
  bool isPage = options.has(Option::Html);
  bool onlyFailure = kernels == 0 && result.status != Status::Success;
  if (!onlyFailure && (isPage || kernels > shortTable || hasImageWithoutRow)) {
    printSummary(stream, report);
    stream << (kernels && !isPage ? "\n" : "");
  }
  if (isPage)
    return printOutputs(stream, result.written);
  // On a terminal, a whole library would scroll the summary out of reach.
  bool isCut = stream.is_displayed() && kernels > 10 * shortTable;
  llvm::StringRef sort = options.text(Option::Sort);
  if (isCut && sort.empty())
    sort = "occupancy";
  printKernelTable(stream, report, sort, isCut ? shortTable / 2 : kernels);
  if (isCut)
    stream << text("and {0} more, by {1}; narrow them with -t or --kernel, or "
                   "see all through a pipe, --html or --json\n",
                   kernels - (shortTable / 2), sort);
}

int runInfo(const Invocation &invocation) {
  return runRequest("info", invocation, printInfo);
}

int runDiff(const Invocation &invocation) {
  return runRequest(
      "diff", invocation,
      [](llvm::raw_ostream &stream, const Result &result, const Options &) {
        if (result.report.comparison)
          printChanges(stream, *result.report.comparison);
      });
}

static void printExtracted(llvm::raw_ostream &stream, const Result &result,
                           const Options &) {
  if (result.written.size() > shortTable) {
    printSummary(stream, result.report);
    return printOutputs(stream, result.written);
  }
  std::vector<std::vector<std::string>> rows = {
      {"image", "target", "kernels", "size", "wrote"}};
  for (const ModuleReport &module : result.report.modules)
    if (!module.output.empty())
      rows.push_back(
          {std::to_string(module.origin->number), printable(module.target),
           std::to_string(module.kernels.size()),
           humanSize(module.origin->bytes), printable(module.output)});
  if (!result.written.empty())
    printColumns(stream, "rlrrl", rows);
}

int runExtract(const Invocation &invocation) {
  return runRequest("extract", invocation, printExtracted);
}

} // namespace kiln
