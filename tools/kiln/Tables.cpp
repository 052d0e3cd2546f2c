#include "Tables.h"

#include "Console.h"
#include "KernelNames.h"

#include "Job/Summary.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Path.h"

using llvm::StringRef;

namespace kiln {
namespace {

struct Row {
  const ModuleReport *module;
  const KernelReport *kernel;
  const std::string *name;
  const std::string *target;
};

} // namespace

static std::string shown(Figure figure, StringRef unit = "") {
  return figure ? std::to_string(*figure).append(*figure ? unit : "") : "?";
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

static std::string shown(const Occupancy *occupancy) {
  if (!occupancy)
    return "?";
  std::string percent =
      std::to_string(100 * occupancy->waves / occupancy->maxWaves);
  return std::to_string(occupancy->waves) + "/" +
         std::to_string(occupancy->maxWaves) +
         std::string(4 - percent.size(), ' ') + percent + "%";
}

std::vector<std::string> figureCells(const KernelReport &kernel) {
  const char *orMore = kernel.isUnlinked ? "+" : "";
  return {shown(kernel.registers) + orMore, spillsOf(kernel),
          shown(kernel.sharedBytes, " B") + orMore,
          shown(kernel.stackBytes, " B") +
              (kernel.dynamicStack == true ? "+" : orMore),
          (kernel.isUnlinked && kernel.occupancy ? "<=" : "") +
              shown(kernel.occupancy ? &*kernel.occupancy : nullptr)};
}

/// What the column "module" shows.
static StringRef sourceOf(const ModuleReport &module) {
  return module.origin ? llvm::sys::path::filename(module.origin->file)
                       : StringRef(module.name);
}

static uint64_t imageOf(const ModuleReport &module) {
  return module.origin ? module.origin->number : 0;
}

static std::string adviceOf(const KernelReport &kernel, StringRef column) {
  if (!kernel.occupancy)
    return "";
  std::string advice = column == "next-step"
                           ? kernel.occupancy->nextStep
                           : describeLimits(*kernel.occupancy);
  return advice.empty() ? "-" : advice;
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

static bool goesBefore(const Row &left, const Row &right, StringRef column) {
  if (column == "kernel")
    return StringRef(*left.name).compare_numeric(*right.name) < 0;
  if (column == "target")
    return compareTargets(left.module->target, right.module->target) < 0;
  if (column == "module")
    return sourceOf(*left.module).compare_numeric(sourceOf(*right.module)) < 0;
  if (column == "image")
    return imageOf(*left.module) < imageOf(*right.module);
  if (column != "limited-by" && column != "next-step")
    return badness(*left.kernel, column) > badness(*right.kernel, column);
  // Kernels with nothing to gain go last.
  std::string first = adviceOf(*left.kernel, column);
  std::string second = adviceOf(*right.kernel, column);
  if (first.size() <= 1 || second.size() <= 1)
    return first.size() > second.size();
  return StringRef(first).compare_numeric(second) < 0;
}

void printKernelTable(llvm::raw_ostream &stream, const Report &report,
                      StringRef sort, size_t mostRows) {
  std::vector<Row> rows;
  KernelNames names;
  std::vector<std::string> targets;
  targets.reserve(report.modules.size());
  bool severalModules = false;
  bool severalImages = false;
  for (const ModuleReport &module : report.modules) {
    severalModules |= sourceOf(module) != sourceOf(report.modules[0]);
    severalImages |= imageOf(module) > 0;
    targets.push_back(printable(targetLabel(module)));
    for (const KernelReport &kernel : module.kernels)
      rows.push_back(
          {&module, &kernel, &names.add(kernel.name), &targets.back()});
  }
  names.tellApart();
  if (rows.empty())
    return;
  if (!sort.empty())
    llvm::stable_sort(rows, [&](const Row &left, const Row &right) {
      return goesBefore(left, right, sort);
    });

  std::vector<std::vector<std::string>> cells;
  auto start = [&](StringRef module, std::string image) -> auto & {
    std::vector<std::string> &line = cells.emplace_back();
    line.reserve(11);
    if (severalModules)
      line.push_back(printable(module));
    if (severalImages)
      line.push_back(std::move(image));
    return line;
  };
  llvm::append_values(start("module", "image"), "kernel", "target", "registers",
                      "spills", "shared", "stack", "occupancy", "limited by",
                      "next step");
  for (const auto &[module, kernel, name, target] :
       llvm::ArrayRef(rows).take_front(mostRows)) {
    auto &line = start(sourceOf(*module), std::to_string(imageOf(*module)));
    llvm::append_values(line, *name, *target);
    llvm::append_range(line, figureCells(*kernel));
    llvm::append_values(line, adviceOf(*kernel, "limited-by"),
                        adviceOf(*kernel, "next-step"));
  }
  printColumns(stream,
               text("{0}{1}llrrrrrll", severalModules ? "l" : "",
                    severalImages ? "r" : ""),
               cells);
}

void printSummary(llvm::raw_ostream &stream, const Report &report) {
  std::vector<std::vector<std::string>> rows = {
      {"target", "images", "kernels", "size", "spilling", "with stack",
       "worst occupancy", ""}};
  TargetSummary total;
  for (const TargetSummary &summary : summarize(report)) {
    std::string remark;
    if (summary.unreadable)
      remark = text("({0} unreadable)", summary.unreadable);
    else if (summary.unread)
      remark = text("({0} beside cubins: see --json)", summary.unread);
    rows.push_back({printable(summary.target), shown(summary.images),
                    shown(summary.kernels), humanSize(summary.bytes),
                    shown(summary.spilling), shown(summary.withStack),
                    shown(summary.worst), remark});
    total.images += summary.images;
    *total.kernels += summary.kernels.value_or(0);
    total.bytes += summary.bytes;
  }
  if (rows.size() > 2)
    rows.push_back({"all", shown(total.images), shown(total.kernels),
                    humanSize(total.bytes)});
  if (rows.size() > 1)
    printColumns(stream, "lrrrrrrl", rows);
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
  for (const ModuleReport &module : report.modules)
    for (const std::string &saving : module.savings)
      stream << text("{0} for {1}: {2}\n", printable(module.name),
                     module.target, printable(saving));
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
