// Each function is followed from its entry along its branches, so that data
// among the code is never taken for instructions. A compiler makes a call by
// computing the callee's address, or loading it from the GOT, and may copy or
// spill it before it jumps there. So addresses are followed too, along the
// first way found to each instruction. A function whose address is only stored
// is not called.

#include "Rewrite/RegisterReach.h"

namespace kiln::disassembly {

void Usage::add(const Usage &other) {
  for (RegisterFile file : {Vgprs, Agprs, Sgprs})
    if (other.counts[file] > counts[file]) {
      counts[file] = other.counts[file];
      places[file] = other.places[file];
    }
  topSgprs = std::max(topSgprs, other.topSgprs);
}

/// Other data may have changed by the time that it is read.
std::optional<Place> RegisterReach::loadFrom(Place address) const {
  const Piece &data = program.pieces[address.piece];
  auto entry = data.references.find(address.offset);
  if (data.name != ".got" || entry == data.references.end())
    return std::nullopt;
  return entry->second.target;
}

void RegisterReach::step(Path path, Summary &summary,
                         std::vector<Path> &pending) {
  auto &[place, held] = path;
  const Piece &piece = program.pieces[place.piece];
  Decoder &decoder = decoders[piece.waveSize];
  const Instruction &next =
      decoder.decode(llvm::StringRef(piece.bytes).substr(place.offset));
  summary.usage.add({next.registers, {place, place, place}, next.topSgprs});

  std::optional<Place> address;
  if (auto from = next.source ? held.find(*next.source) : held.end();
      from != held.end())
    address =
        next.loads ? loadFrom(from->second.address) : from->second.address;
  if (auto reference = piece.references.find(place.offset);
      reference != piece.references.end() &&
      reference->second.kind != Reference::High)
    address = reference->second.target;
  std::erase_if(held, [&](const auto &entry) {
    return entry.first == next.destination ||
           (entry.second.reg && decoder.overwrites(next, entry.second.reg));
  });

  bool jumps = next.calls || next.kind == Instruction::Branch ||
               next.kind == Instruction::AddToPc;
  bool isOfCode = address && isCode(*address);
  summary.callsThroughPointer |= next.calls && !isOfCode;
  if (jumps && isOfCode)
    pending.push_back({*address, held});
  if (!jumps && isOfCode && address->piece != place.piece)
    summary.addressed.insert(*address);
  // A lane outlasts writes to its VGPR: to other lanes, or from the stack.
  if (!jumps && address && next.destination)
    held[*next.destination] = {*address,
                               *next.destination >= Instruction::firstLane
                                   ? llvm::MCRegister()
                                   : next.written[0]};
  place.offset += next.size;
  if (next.fallsThrough)
    pending.push_back(std::move(path));
}

const RegisterReach::Summary &RegisterReach::summaryOf(Place entry) {
  auto [known, isNew] = summaries.try_emplace(entry);
  Summary &summary = known->second;
  if (!isNew)
    return summary;
  std::vector<bool> seen(program.pieces[entry.piece].bytes.size() / 4);
  std::vector<Path> pending = {{entry}};
  while (!pending.empty()) {
    Path path = std::move(pending.back());
    pending.pop_back();
    auto word = static_cast<uint64_t>(path.place.offset) / 4;
    if (path.place.piece != entry.piece) {
      summary.successors.insert(path.place);
    } else if (word < seen.size() && !seen[word] &&
               path.place.offset % 4 == 0) {
      seen[word] = true;
      step(std::move(path), summary, pending);
    }
  }
  return summary;
}

Usage RegisterReach::of(const Kernel &kernel, bool throughPointers) {
  const Piece &own = program.pieces[kernel.entry.piece];
  std::vector<Place> pending = {
      kernel.entry,
      {kernel.entry.piece, static_cast<int64_t>(own.secondEntry)}};
  std::set<Place> reached;
  Usage usage;
  bool hasTakenData = false;
  while (!pending.empty()) {
    Place entry = pending.back();
    pending.pop_back();
    // A kernel's address may be taken, but nothing calls one.
    if ((entry.piece != kernel.entry.piece && entry.offset == 0 &&
         program.pieces[entry.piece].isKernel) ||
        !reached.insert(entry).second)
      continue;
    const Summary &summary = summaryOf(entry);
    usage.add(summary.usage);
    llvm::append_range(pending, summary.successors);
    if (!summary.callsThroughPointer || !throughPointers)
      continue;
    llvm::append_range(pending, summary.addressed);
    if (std::exchange(hasTakenData, true))
      continue;
    for (const Piece &data : program.pieces)
      for (const auto &[offset, reference] : data.references)
        if (reference.kind == Reference::Pointer && reference.target &&
            isCode(*reference.target))
          pending.push_back(*reference.target);
  }
  return usage;
}

} // namespace kiln::disassembly
