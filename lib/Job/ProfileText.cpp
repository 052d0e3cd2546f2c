#include "Job/ProfileText.h"

#include "Support/Demangle.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

#include <set>

namespace kiln {

using Row = std::vector<std::string>;

constexpr const char *caveat =
    "These are counts from the emulator, not times.\n";

static Row cellsOf(const Counts &counts) {
  auto number = [](uint64_t count) { return text("{0:N}", count); };
  return {number(counts.allInstructions()),
          number(counts.ldsConflicts),
          number(counts.globalBytesUsed),
          number(counts.globalBytesMoved),
          number(counts.scratchBytes),
          counts.lanes ? text("{0}%", 100 * counts.activeLanes / counts.lanes)
                       : "-"};
}

static Row labelled(const std::string &label, Row cells) {
  cells.insert(cells.begin(), printable(label));
  return cells;
}

static std::string tableOf(std::vector<Row> rows) {
  rows.insert(rows.begin(),
              {"", "instructions", "LDS conflicts", "global bytes used",
               "moved", "scratch bytes", "active lanes"});
  return llvm::join(alignColumns("lrrrrrr", rows), "\n") + "\n";
}

/// What makes a line bad.
static std::array<uint64_t, 5> costsOf(const Counts &counts) {
  return {counts.allInstructions(), counts.ldsConflicts,
          counts.globalBytesMoved - counts.globalBytesUsed, counts.scratchBytes,
          counts.lanes - counts.activeLanes};
}
using Costs = decltype(costsOf({}));

/// The two highest of each cost, in order.
static std::set<size_t> worstOf(llvm::ArrayRef<Costs> lines) {
  std::set<size_t> worst;
  std::vector<size_t> order(lines.size());
  for (size_t cost = 0; cost < Costs().size(); ++cost) {
    std::iota(order.begin(), order.end(), 0);
    llvm::stable_sort(order, [&](size_t left, size_t right) {
      return lines[left][cost] > lines[right][cost];
    });
    for (size_t index : llvm::ArrayRef(order).take_front(cost ? 2 : 3))
      if (lines[index][cost])
        worst.insert(index);
  }
  return worst;
}

static std::string titleOf(const KernelCounts &kernel) {
  return printable(text("{0} for {1}, {2} launch{3}", functionName(kernel.name),
                        kernel.target, kernel.launches,
                        kernel.launches == 1 ? "" : "es"));
}

static std::string describeKernel(const KernelCounts &kernel) {
  std::vector<Row> rows = {labelled("all", cellsOf(kernel.counts))};
  std::vector<Costs> costs;
  costs.reserve(kernel.lines.size());
  for (const LineCounts &line : kernel.lines)
    costs.push_back(costsOf(line.counts));
  for (size_t index : worstOf(costs))
    rows.push_back(labelled(kernel.lines[index].describe(),
                            cellsOf(kernel.lines[index].counts)));
  Row classes;
  for (auto [name, count] :
       llvm::zip(Counts::classNames, kernel.counts.instructions))
    if (count)
      classes.push_back(text("{0:N} {1}", count, replaceAll(name, "_", " ")));
  return text("{0}: {1}\n{2}\n", titleOf(kernel), llvm::join(classes, ", "),
              tableOf(rows));
}

std::string describeProfile(const Profile &profile) {
  constexpr size_t mostKernels = 10;
  if (profile.kernels.empty())
    return "No kernel was launched, so there is no profile.\n";
  std::vector<const KernelCounts *> kernels;
  llvm::append_range(kernels, llvm::make_pointer_range(profile.kernels));
  std::ranges::stable_sort(kernels, std::greater(), [](const auto *kernel) {
    return kernel->counts.allInstructions();
  });
  std::string all;
  for (const KernelCounts *kernel :
       llvm::ArrayRef(kernels).take_front(mostKernels))
    all += describeKernel(*kernel);
  if (kernels.size() > mostKernels)
    all += text("The report has {0} that ran fewer instructions.\n",
                countOf(kernels.size() - mostKernels, "more kernel"));
  return all + caveat;
}

static Row changedCells(const Counts &before, const Counts &after) {
  Row cells = cellsOf(after);
  for (auto [cell, old] : llvm::zip(cells, cellsOf(before)))
    if (cell != old)
      cell = text("{0} -> {1}", old, cell);
  return cells;
}

static std::string describeChange(const KernelCounts &before,
                                  const KernelCounts &after) {
  // Addresses move with each edit, and a file may have a new name.
  bool haveOneFile = true;
  for (const KernelCounts *side : {&before, &after}) {
    std::set<llvm::StringRef> files;
    for (const LineCounts &line : side->lines)
      if (line.place.line)
        files.insert(line.place.file);
    haveOneFile &= files.size() == 1;
  }
  struct Line {
    std::string label;
    std::array<Counts, 2> sides;
  };
  std::map<std::pair<llvm::StringRef, uint32_t>, Line> byPlace;
  for (auto [index, side] : llvm::enumerate(std::array{&before, &after}))
    for (const LineCounts &line : side->lines)
      if (const Finding::Place &place = line.place; place.line) {
        Line &both = byPlace[{haveOneFile ? "" : llvm::StringRef(place.file),
                              place.line}];
        both.label = line.describe();
        both.sides[index] = line.counts;
      }
  auto lines = llvm::to_vector_of<Line>(llvm::make_second_range(byPlace));
  std::vector<Costs> distances(lines.size());
  for (auto [line, distance] : llvm::zip(lines, distances))
    std::ranges::transform(costsOf(line.sides[0]), costsOf(line.sides[1]),
                           distance.begin(),
                           llvm::AbsoluteDifference<uint64_t, uint64_t>);
  std::vector<Row> rows = {
      labelled("all", changedCells(before.counts, after.counts))};
  for (size_t index : worstOf(distances))
    rows.push_back(
        labelled(lines[index].label,
                 changedCells(lines[index].sides[0], lines[index].sides[1])));
  bool isAlike =
      before.target == after.target && before.launches == after.launches;
  return text("{0}{1}\n{2}\n", isAlike ? "" : titleOf(before) + " -> ",
              titleOf(after), tableOf(rows));
}

std::string describeChanges(llvm::ArrayRef<ProfileChange> changes) {
  std::string all;
  size_t unchanged = 0;
  for (const auto &[before, after] : changes)
    if (!before || !after)
      all += text("{0}: only in the {1} profile\n\n",
                  titleOf(before ? *before : *after), before ? "old" : "new");
    else if (before->counts == after->counts)
      ++unchanged;
    else
      all += describeChange(*before, *after);
  return text("{0}{1} with the same counts. {2}", all,
              countOf(unchanged, "kernel"), caveat);
}

} // namespace kiln
