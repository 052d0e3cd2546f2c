#include "Emulator/Checks/Findings.h"

namespace kiln::emulator {

CodePlace Findings::placeOf(Site site) const {
  CodePlace place = dispatch.object.placeOf(*site.instruction);
  for (const Site *call = site.call; call; call = call->call)
    place.calls.push_back(call->instruction->address);
  return place;
}

LaunchFinding Findings::make(LaunchFinding::Kind kind,
                             const Witness &witness) const {
  return {.kind = kind,
          .place = placeOf(witness.site),
          .workgroup = dispatch.idOf(witness.group),
          .wave = witness.wave,
          .lane = witness.lane};
}

std::string Findings::nameOf(const Witness &witness, U64 own) const {
  if (witness.group == own)
    return text("wave {0}", witness.wave);
  auto [x, y, z] = dispatch.idOf(witness.group);
  return text("workgroup ({0}, {1}, {2})", x, y, z);
}

void Findings::add(
    LaunchFinding::Kind kind, const Witness &witness, Site other,
    llvm::function_ref<std::string(const std::string &)> describe) {
  auto [found, isNew] = entries.try_emplace({kind, witness.site, other});
  auto &[finding, countedAt] = found->second;
  if (isNew) {
    finding = make(kind, witness);
    if (other.instruction)
      finding.related.push_back(placeOf(other));
    finding.message =
        describe(other.instruction ? finding.related[0].name() : "");
  } else if (countedAt != now) {
    ++finding.count;
  }
  countedAt = now;
}

void Findings::addTo(LaunchReport &report) {
  entries.remove_if([&](const auto &entry) {
    const auto &[kind, site, other] = entry.first;
    return guesses.contains(other) &&
           (kind == LaunchFinding::Uninitialized || atomics.contains(site));
  });
  std::set<Site> racing;
  for (const auto &[kind, site, other] : llvm::make_first_range(entries))
    if (kind == LaunchFinding::Race)
      racing.insert({site, other});
  for (auto &[key, entry] : entries) {
    const auto &[kind, site, other] = key;
    // A read that races finds nothing written only if it happens to run first.
    if (kind != LaunchFinding::Uninitialized ||
        !racing.contains(other.instruction ? other : site))
      report.findings.push_back(std::move(entry.finding));
  }
}

} // namespace kiln::emulator
