#include "Runtime/Checks/Outcome.h"

#include "llvm/Support/xxhash.h"

using llvm::StringRef;

namespace kiln {

static StringRef bytesOf(Span span) {
  return {static_cast<const char *>(pointerTo(span.start)), span.size};
}

static Span spanOf(emulator::Region region) {
  return {addressOf(region.start), region.size};
}

std::vector<Variable> variablesOf(emulator::Executable &executable) {
  std::vector<Variable> variables;
  for (const std::string &name : executable.variableNames())
    if (auto region = executable.findVariable(name); region && region->size)
      variables.push_back(
          {name, spanOf(*region), llvm::xxh3_64bits(bytesOf(spanOf(*region)))});
  return variables;
}

void exchange(std::vector<emulator::Overwritten> &journal) {
  for (auto &[address, bytes] : journal)
    std::swap_ranges(bytes.begin(), bytes.end(),
                     static_cast<char *>(pointerTo(address)));
}

Understudy::Understudy(emulator::Executable &executable,
                       llvm::ArrayRef<Variable> variables)
    : executable(executable) {
  for (const Variable &variable : variables) {
    std::optional<emulator::Region> twin =
        executable.findVariable(variable.name);
    pairs.push_back({variable, twin && twin->size == variable.span.size
                                   ? addressOf(twin->start)
                                   : 0});
  }
}

/// What is still as it was loaded stays this code's own. It may be a table that
/// the edit has changed, or hold addresses.
void Understudy::copyVariables() {
  for (auto &[variable, twin, wasCopied] : pairs) {
    if (!twin || twin == variable.span.start)
      continue;
    StringRef bytes = bytesOf(variable.span);
    wasCopied = wasCopied || llvm::xxh3_64bits(bytes) != variable.initialHash;
    if (wasCopied)
      std::memcpy(pointerTo(twin), bytes.data(), bytes.size());
  }
}

Outcome Understudy::outcomeOf(llvm::ArrayRef<emulator::Overwritten> journal) {
  Outcome outcome{.image = spanOf(executable.image())};
  for (const auto &[address, after] : journal) {
    StringRef before = bytesOf({address, after.size()});
    if (before == after)
      continue;
    bool isOfVariables = outcome.image.holds(address);
    std::string unclaimed = after;
    auto claim = [&](const Variable &variable, Address start) {
      Address end =
          std::min(start + variable.span.size, address + after.size());
      for (Address at = std::max(start, address); at < end; ++at) {
        isOfVariables = true;
        size_t index = at - address;
        if (unclaimed[index] != before[index])
          outcome.pieces
              .try_emplace(variable.span.start, bytesOf(variable.span))
              .first->second[at - start] =
              std::exchange(unclaimed[index], before[index]);
      }
    };
    // An argument may point to the other code's variable.
    for (const Pair &pair : pairs)
      for (Address start : {pair.twin, pair.variable.span.start})
        claim(pair.variable, start);
    if (isOfVariables)
      hasHiddenState |= unclaimed != before;
    else
      outcome.pieces[address] = std::move(unclaimed);
  }
  return outcome;
}

Outcome Understudy::rehearse(emulator::Launch launch, emulator::Order order,
                             Address watched) {
  copyVariables();
  std::vector<emulator::Region> borrowed;
  for (const auto &[variable, twin, wasCopied] : pairs) {
    if (twin != variable.span.start)
      borrowed.push_back({pointerTo(variable.span.start), variable.span.size});
    if (twin && variable.span.holds(watched))
      watched += twin - variable.span.start;
  }
  launch.order = order;
  launch.sanitizes = launch.profiles = false;
  launch.keepsJournal = launch.isRehearsal = true;
  launch.watched = watched;
  launch.borrowed = borrowed;
  launch.print = [](emulator::Stream, std::string_view) {};
  emulator::LaunchReport report = executable.launch(launch);
  exchange(report.journal);
  Outcome outcome = outcomeOf(report.journal);
  outcome.failure = report.fault ? report.fault->message : report.refusal;
  outcome.watchedStore = std::move(report.watchedStore);
  return outcome;
}

} // namespace kiln
