#include "Tables.h"

#include "Console.h"

#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Demangle/Demangle.h"

using llvm::StringRef;

namespace kiln {
namespace {

struct Row {
  const ModuleReport *module;
  const KernelReport *kernel;
  std::string name;
};

} // namespace

/// C++ names can be thousands of characters long; the JSON report has them
/// whole.
static std::string shortName(const std::string &symbol) {
  constexpr size_t widthLimit = 56;
  std::string name = llvm::demangle(symbol);
  if (name.size() > widthLimit) {
    StringRef rest = name;
    rest.consume_front("void ");
    if (rest.ends_with(")") && rest.size() > widthLimit)
      rest = rest.rsplit('(').first;
    name = rest.size() <= widthLimit
               ? rest.str()
               : (rest.take_front(widthLimit - 19) + "..." + rest.take_back(16))
                     .str();
  }
  return printable(name);
}

static std::string shown(Figure figure, StringRef unit = "") {
  return figure ? text("{0}{1}", *figure, *figure ? unit : "") : "?";
}

static std::string spillsOf(const KernelReport &kernel) {
  std::vector<std::string> kinds;
  if (kernel.spilledVgprs > 0U)
    kinds.push_back(shown(kernel.spilledVgprs, " VGPR"));
  if (kernel.spilledSgprs > 0U)
    kinds.push_back(shown(kernel.spilledSgprs, " SGPR"));
  return kinds.empty() ? shown(kernel.spillBytes(), " B")
                       : llvm::join(kinds, ", ");
}

static std::vector<std::string> cellsOf(const Row &row) {
  const KernelReport &kernel = *row.kernel;
  std::vector<std::string> cells = {
      row.name,
      row.module->target,
      shown(kernel.registers),
      spillsOf(kernel),
      shown(kernel.sharedBytes, " B"),
      shown(kernel.stackBytes, " B") +
          (kernel.dynamicStack == true ? "+" : "")};
  if (!kernel.occupancy) {
    cells.emplace_back("?");
    return cells;
  }
  const Occupancy &occupancy = *kernel.occupancy;
  std::vector<StringRef> limits;
  limits.reserve(occupancy.limitedBy.size());
  for (Limit limit : occupancy.limitedBy)
    limits.push_back(limit == Limit::BlockSize ? "block size"
                                               : limitName(limit));
  cells.push_back(text("{0}/{1} {2,3}%", occupancy.waves, occupancy.maxWaves,
                       100 * occupancy.waves / occupancy.maxWaves));
  cells.push_back(limits.empty() ? "-" : llvm::join(limits, ", "));
  cells.push_back(occupancy.nextStep.empty() ? "-" : occupancy.nextStep);
  return cells;
}

/// Higher is worse; what is not known is lowest.
static double badness(const KernelReport &kernel, StringRef column) {
  if (column == "occupancy")
    return kernel.occupancy ? 1 - kernel.occupancy->fraction() : -1;
  Figure figure = llvm::StringSwitch<Figure>(column)
                      .Case("registers", kernel.registers)
                      .Case("spills", kernel.spillBytes())
                      .Case("shared", kernel.sharedBytes)
                      .Default(kernel.stackBytes);
  return figure ? static_cast<double>(*figure) : -1;
}

static void sortRows(std::vector<Row> &rows, StringRef column) {
  llvm::stable_sort(rows, [&](const Row &left, const Row &right) {
    if (column == "kernel")
      return StringRef(left.name).compare_numeric(right.name) < 0;
    if (column == "target")
      return StringRef(left.module->target)
                 .compare_numeric(right.module->target) < 0;
    return badness(*left.kernel, column) > badness(*right.kernel, column);
  });
}

void printKernelTable(llvm::raw_ostream &stream, const Report &report,
                      StringRef sort) {
  std::vector<Row> rows;
  bool severalModules = false;
  for (const ModuleReport &module : report.modules) {
    severalModules |= module.name != report.modules[0].name;
    for (const KernelReport &kernel : module.kernels)
      rows.push_back({&module, &kernel, shortName(kernel.name)});
  }
  if (rows.empty())
    return;
  if (!sort.empty())
    sortRows(rows, sort);

  std::vector<std::vector<std::string>> cells = {
      {"module", "kernel", "target", "registers", "spills", "shared", "stack",
       "occupancy", "limited by", "next step"}};
  for (const Row &row : rows)
    llvm::append_range(cells.emplace_back(1, printable(row.module->name)),
                       cellsOf(row));
  if (!severalModules)
    for (auto &line : cells)
      line.erase(line.begin());
  printColumns(stream, StringRef("lllrrrrrll").substr(severalModules ? 0 : 1),
               cells);
}

void printTimings(llvm::raw_ostream &stream, const Report &report) {
  std::vector<std::string> steps;
  for (Stage stage : allStages)
    steps.push_back(stageName(stage).str());
  std::vector<std::vector<std::string>> rows = {{"time in ms", "target"}};
  llvm::append_range(rows[0], steps);
  rows[0].emplace_back("total");
  for (const ModuleReport &module : report.modules) {
    std::vector<std::string> row = {printable(module.name), module.target};
    row.resize(2 + steps.size(), "-");
    double total = 0;
    for (const Timing &timing : module.timings) {
      total += timing.milliseconds;
      if (auto step = llvm::find(steps, timing.step); step != steps.end())
        row[2 + (step - steps.begin())] = text("{0:f1}", timing.milliseconds);
    }
    row.push_back(text("{0:f1}", total));
    row.emplace_back(module.cached ? "(cached; times of the first compile)"
                                   : "");
    rows.push_back(std::move(row));
  }
  stream << "\n";
  printColumns(stream, "ll" + std::string(steps.size() + 1, 'r') + "l", rows);
}

void printLogs(llvm::raw_ostream &stream, const Report &report) {
  for (const ModuleReport &module : report.modules) {
    stream << text("log of {0} for {1}:{2}\n", printable(module.name),
                   module.target, module.log.empty() ? " empty" : "");
    if (!module.log.empty())
      stream << printable(StringRef(module.log).rtrim(), true) << "\n";
  }
}

} // namespace kiln
