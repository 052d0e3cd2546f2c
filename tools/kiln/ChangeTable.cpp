#include "ChangeTable.h"

#include "Console.h"
#include "KernelNames.h"
#include "Tables.h"

#include "Job/ProfileText.h"
#include "Support/Demangle.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {

static std::string targetOf(const KernelVersion &version) {
  if (version.kernel.isUnlinked)
    return printable(version.target) + " unlinked";
  return printable(version.target) +
         (version.format == Format::Ptx ? " PTX" : "");
}

static std::vector<std::string> cellsOf(const KernelVersion &version,
                                        bool isKernel) {
  const KernelReport &kernel = version.kernel;
  std::vector<std::string> cells = {targetOf(version)};
  if (!isKernel || !kernel.registers) {
    cells.resize(7, "-");
    return cells;
  }
  llvm::append_range(cells, figureCells(kernel));
  if (kernel.occupancy)
    cells.back() = text("{0}{1}/{2}", kernel.isUnlinked ? "<=" : "",
                        kernel.occupancy->waves, kernel.occupancy->maxWaves);
  cells.push_back(kernel.codeBytes ? text("{0} B", *kernel.codeBytes) : "?");
  return cells;
}

static std::string verdictOf(const Change &change) {
  std::string verdict = change.status().str();
  if (!change.isKernel)
    return "function " + verdict;
  if (!change.regressions.empty())
    return (change.before ? "worse: " : "added, with ") +
           llvm::join(change.regressions, ", ");
  // These have no column.
  std::vector<StringRef> others;
  for (StringRef name : change.changed)
    if (llvm::is_contained({"code", "sgprs", "agprs", "wave_size",
                            "max_block_size", "spill_load_bytes"},
                           name))
      others.push_back(name);
  return others.empty() ? verdict : "changed: " + llvm::join(others, ", ");
}

static std::vector<std::string> rowOf(const Change &change,
                                      const std::string &name) {
  std::vector<std::string> cells = cellsOf(change.latest(), change.isKernel);
  if (change.before && change.after)
    for (auto [cell, old] :
         llvm::zip(cells, cellsOf(*change.before, change.isKernel)))
      if (cell != old)
        cell = text("{0} -> {1}", old, cell);
  cells.insert(cells.begin(), name);
  cells.push_back(verdictOf(change));
  return cells;
}

static void printInstructions(llvm::raw_ostream &stream, const Change &change) {
  bool colour = wantsColour(stream);
  stream << text("\n{0} for {1}:\n",
                 printable(demangled(change.latest().kernel.name)),
                 targetOf(change.latest()));
  StringRef hunks = *change.instructions;
  if (hunks.empty())
    stream << "the same instructions; only addresses or encodings differ\n";
  while (!hunks.empty()) {
    StringRef line;
    std::tie(line, hunks) = hunks.split('\n');
    bool marked = colour && (line.starts_with("-") || line.starts_with("+"));
    if (marked)
      stream << (line[0] == '-' ? "\033[31m" : "\033[32m");
    stream << printable(line, /*keepLayout=*/true)
           << (marked ? "\033[0m\n" : "\n");
  }
}

void printChanges(llvm::raw_ostream &stream, const Comparison &comparison) {
  if (comparison.profiles && comparison.changes.empty()) {
    stream << describeChanges(*comparison.profiles);
    return;
  }
  std::vector<const Change *> changes;
  std::map<StringRef, size_t> counts;
  KernelNames names;
  for (const Change &change : comparison.changes) {
    changes.push_back(&change);
    names.add(change.latest().kernel.name);
    ++counts[change.isKernel ? change.status() : "other"];
  }
  names.tellApart();
  std::ranges::stable_partition(
      changes, [](const Change *one) { return !one->regressions.empty(); });
  std::vector<std::vector<std::string>> rows = {
      {"kernel", "target", "registers", "spills", "shared", "stack",
       "occupancy", "code", "change"}};
  for (const Change *change : changes)
    rows.push_back(rowOf(*change, names.add(change->latest().kernel.name)));
  if (!changes.empty())
    printColumns(stream, "llrrrrrrl", rows);
  for (const Change *change : changes)
    if (change->instructions)
      printInstructions(stream, *change);
  stream << (changes.empty() ? "" : "\n")
         << text("{0} changed, {1} added, {2} removed, {3} unchanged",
                 countOf(counts["changed"], "kernel"), counts["added"],
                 counts["removed"], comparison.unchanged);
  if (counts["other"])
    stream << "; differences in " << countOf(counts["other"], "other function");
  stream << (comparison.comparesCode ? "\n" : " (by their figures)\n");
  if (comparison.profiles)
    stream << "\n" << describeChanges(*comparison.profiles);
}

} // namespace kiln
