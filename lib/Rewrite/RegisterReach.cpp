// Each function is followed from its entry along its branches, so that data
// among the code is never taken for instructions. A compiler makes a call by
// computing the callee's address, or loading it from the GOT, and may copy or
// spill it before it jumps there. So addresses are followed too, along the
// first way found to each instruction. A function whose address is only stored
// is not called.

#include "Rewrite/RegisterReach.h"

namespace kiln::rewrite {

void Usage::add(const Usage &other) {
  for (RegisterFile file : {Vgprs, Agprs, Sgprs})
    if (other.counts[file] > counts[file]) {
      counts[file] = other.counts[file];
      places[file] = other.places[file];
    }
  topSgprs = std::max(topSgprs, other.topSgprs);
}

static unsigned topSgprsOf(const Instruction &instruction) {
  unsigned count = 0;
  for (const auto &[registers, access, isImplicit] : instruction.uses)
    if (registers.is(isa::sgpr::vcc))
      count = std::max(count, 2U);
    else if (registers.is(isa::sgpr::xnackMask))
      count = std::max(count, 4U);
    // Flat instructions imply it whether or not they touch the stack.
    else if (registers.is(isa::sgpr::flatScratch) && !isImplicit)
      count = 6;
  return count;
}

/// A number that stands for the SGPR, or the lane of a VGPR, that `instruction`
/// reads or writes first.
static std::optional<uint16_t> holderOf(const Instruction &instruction,
                                        Use::Access access) {
  constexpr unsigned lanes = 64;
  std::optional<isa::Registers> registers = instruction.first(access);
  if (registers && registers->file == Sgprs && !registers->isSpecial())
    return registers->first;
  auto laneKind =
      access == Use::Read ? Instruction::ReadLane : Instruction::WriteLane;
  if (registers && instruction.kind == laneKind && instruction.immediate)
    return isa::sgpr::end + (registers->first * lanes) +
           (*instruction.immediate & (lanes - 1));
  return std::nullopt;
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
  InstructionPool &pool = pools[piece.waveSize];
  const Instruction &next =
      pool.decode(llvm::StringRef(piece.bytes).substr(place.offset));
  summary.usage.add({next.counts(), {place, place, place}, topSgprsOf(next)});

  bool calls = next.callsThroughRegisters();
  bool loads = next.kind == Instruction::ScalarLoad;
  bool copies = llvm::is_contained(
      {Instruction::ScalarMove, Instruction::ReadLane, Instruction::WriteLane},
      next.kind);
  std::optional<uint16_t> source =
      calls || loads || copies ? holderOf(next, Use::Read) : std::nullopt;
  std::optional<uint16_t> destination = holderOf(next, Use::Write);
  std::optional<Place> address;
  if (auto from = source ? held.find(*source) : held.end(); from != held.end())
    address = loads ? loadFrom(from->second.address) : from->second.address;
  if (auto reference = piece.references.find(place.offset);
      reference != piece.references.end() &&
      reference->second.kind != Reference::High)
    address = reference->second.target;
  std::erase_if(held, [&](const auto &entry) {
    return entry.first == destination ||
           (entry.second.registers &&
            next.touches(Use::Write, *entry.second.registers));
  });

  bool jumps = calls || next.kind == Instruction::Branch ||
               next.kind == Instruction::AddToPc;
  bool isOfCode = address && isCode(*address);
  summary.callsThroughPointer |= calls && !isOfCode;
  if (jumps && isOfCode)
    pending.push_back({*address, held});
  if (!jumps && isOfCode && address->piece != place.piece)
    summary.addressed.insert(*address);
  // A lane outlasts writes to its VGPR: to other lanes, or from the stack.
  if (!jumps && address && destination)
    held[*destination] = {*address, next.kind == Instruction::WriteLane
                                        ? std::nullopt
                                        : next.first(Use::Write)};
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

Usage RegisterReach::of(const KernelEntry &kernel, bool throughPointers) {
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

} // namespace kiln::rewrite
