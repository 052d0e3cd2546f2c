// Each function is followed from its entry along its branches, so that data
// among the code is never taken for instructions. A compiler makes a call by
// computing the callee's address, or loading it from the GOT, and may copy or
// spill it before it jumps there. So addresses are followed too, and where ways
// meet, a register holds all that it does on any of them.

#include "Rewrite/Routines.h"

namespace kiln::rewrite {

void Usage::add(const Usage &other) {
  for (RegisterFile file : {Vgprs, Agprs, Sgprs})
    if (other.counts[file] > counts[file]) {
      counts[file] = other.counts[file];
      places[file] = other.places[file];
    }
  topSgprs = std::max(topSgprs, other.topSgprs);
  if (!scratchAccess)
    scratchAccess = other.scratchAccess;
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

namespace {

/// The addresses that a register may hold.
struct Held {
  Destinations addresses;
  /// A write to any of these loses it.
  std::optional<isa::Registers> registers;
};
/// By `holderOf`.
using Holdings = std::map<uint16_t, Held>;

class Walk {
public:
  Walk(Routines &routines, size_t piece)
      : routines(routines), program(routines.program), index(piece),
        piece(program.pieces[piece]) {}
  Routine from(int64_t entry);

private:
  void arrive(Place place, const Holdings &held);
  Destinations addressesOf(const Instruction &instruction, int64_t offset,
                           const Holdings &held) const;
  void step(const Instruction &instruction, int64_t offset, Holdings &held);

  Routines &routines;
  const MovableCode &program;
  size_t index;
  const Piece &piece;
  Routine routine;
  /// What is held where ways may meet, by offset.
  std::map<int64_t, Holdings> meetings;
  std::set<int64_t> pending;
};

} // namespace

bool Destinations::add(const Destinations &other) {
  size_t before = known.size() + hasUnknown;
  known.insert(other.known.begin(), other.known.end());
  hasUnknown |= other.hasUnknown;
  return known.size() + hasUnknown != before;
}

void Walk::arrive(Place place, const Holdings &held) {
  if (place.piece != index) {
    routine.successors.insert(place);
    return;
  }
  if (!piece.hasInstructionAt(place.offset))
    return;
  auto [meeting, grows] = meetings.try_emplace(place.offset, held);
  Holdings &all = meeting->second;
  for (auto &[holder, known] : all)
    if (!held.contains(holder))
      grows |= known.addresses.add({.hasUnknown = true});
  for (const auto &[holder, more] : held)
    grows |= all.try_emplace(holder, Held{{.hasUnknown = true}, more.registers})
                 .first->second.addresses.add(more.addresses);
  if (grows)
    pending.insert(place.offset);
}

/// Those that it jumps to or passes on. Only code and the GOT are of interest:
/// other data may have changed by the time that it is read.
Destinations Walk::addressesOf(const Instruction &instruction, int64_t offset,
                               const Holdings &held) const {
  if (auto reference = piece.references.find(offset);
      reference != piece.references.end() &&
      reference->second.kind != Reference::High) {
    std::optional<Place> target = reference->second.target;
    if (target && (program.pieces[target->piece].isCode ||
                   program.pieces[target->piece].name == ".got"))
      return {{*target}};
  }
  bool takesAddress = llvm::is_contained(
      {Instruction::Jump, Instruction::ScalarLoad, Instruction::ScalarMove,
       Instruction::ReadLane, Instruction::WriteLane},
      instruction.kind);
  std::optional<uint16_t> source =
      takesAddress ? holderOf(instruction, Use::Read) : std::nullopt;
  auto from = source ? held.find(*source) : held.end();
  if (from == held.end())
    return {.hasUnknown = true};
  if (instruction.kind != Instruction::ScalarLoad)
    return from->second.addresses;
  Destinations loaded{.hasUnknown = from->second.addresses.hasUnknown};
  for (Place address : from->second.addresses.known) {
    const Piece &data = program.pieces[address.piece];
    auto entry = data.references.find(address.offset);
    if (!data.isCode && entry != data.references.end() && entry->second.target)
      loaded.known.insert(*entry->second.target);
    else
      loaded.hasUnknown = true;
  }
  return loaded;
}

void Walk::step(const Instruction &instruction, int64_t offset,
                Holdings &held) {
  Place place{index, offset};
  routine.usage.add({instruction.counts(),
                     {place, place, place},
                     topSgprsOf(instruction),
                     instruction.unit == isa::Unit::VectorMemory &&
                             instruction.opcode.starts_with("SCRATCH")
                         ? std::optional(place)
                         : std::nullopt});
  if (held.empty() && instruction.unit != isa::Unit::Scalar)
    return;
  Destinations addresses = addressesOf(instruction, offset, held);
  std::optional<uint16_t> destination = holderOf(instruction, Use::Write);
  if (destination)
    std::erase_if(held, [&](const auto &entry) {
      return entry.first == destination ||
             (entry.second.registers &&
              instruction.touches(Use::Write, *entry.second.registers));
    });
  auto isData = [&](Place address) {
    return !program.pieces[address.piece].isCode;
  };
  if (instruction.movesControl()) {
    addresses.hasUnknown |= std::erase_if(addresses.known, isData) > 0;
    for (Place address : addresses.known)
      arrive(address, held);
    routine.jumps[offset].add(addresses);
    routine.callsThroughPointer |=
        instruction.callsThroughRegisters() && addresses.known.empty();
    return;
  }
  for (Place address : addresses.known)
    if (!isData(address) && address.piece != index)
      routine.addressed.insert(address);
  // A lane outlasts writes to its VGPR: to other lanes, or from the stack.
  if (!addresses.known.empty() && destination)
    held[*destination] = {std::move(addresses),
                          instruction.kind == Instruction::WriteLane
                              ? std::nullopt
                              : instruction.first(Use::Write)};
}

Routine Walk::from(int64_t entry) {
  std::vector<bool> isNamed(piece.bytes.size() / 4);
  for (const auto &[offset, reference] : piece.references)
    if (reference.target && reference.target->piece == index &&
        piece.hasInstructionAt(reference.target->offset))
      isNamed[reference.target->offset / 4] = true;
  arrive({index, entry}, {});
  while (!pending.empty()) {
    int64_t offset = pending.extract(pending.begin()).value();
    Holdings held = meetings[offset];
    for (bool goesOn = true; goesOn;) {
      const Instruction &next = routines.instructionAt({index, offset});
      step(next, offset, held);
      offset += next.size;
      goesOn = next.fallsThrough && piece.hasInstructionAt(offset);
      if (goesOn && isNamed[offset / 4]) {
        arrive({index, offset}, held);
        break;
      }
    }
  }
  return std::move(routine);
}

std::string Routines::textAt(Place place) {
  const Piece &piece = program.pieces[place.piece];
  const Instruction &instruction = instructionAt(place);
  if (instruction.kind == Instruction::Unknown)
    return "";
  // The piece's own bytes lack the fields of references.
  std::string bytes = piece.bytes.substr(place.offset, instruction.size);
  for (size_t at = 0; at < std::min(bytes.size(), sizeof instruction.encoding);
       ++at)
    bytes[at] = static_cast<char>(instruction.field(8 * at, 8));
  llvm::StringRef printed = pools[piece.waveSize].decodeForText(bytes).text;
  if (instruction.kind != Instruction::Branch)
    return printed.str();
  int64_t distance = 4 + (4 * int64_t(int16_t(instruction.field(0, 16))));
  return text("{0} {1:x}", printed.rsplit(' ').first,
              piece.address + place.offset + distance);
}

const Routine &Routines::at(Place entry) {
  auto [found, isNew] = known.try_emplace(entry);
  if (isNew)
    found->second = Walk(*this, entry.piece).from(entry.offset);
  return found->second;
}

std::vector<Place> Routines::reachedFrom(std::vector<Place> entries) {
  std::set<Place> seen(entries.begin(), entries.end());
  for (size_t next = 0; next < entries.size(); ++next)
    for (Place successor : at(entries[next]).successors)
      if (seen.insert(successor).second)
        entries.push_back(successor);
  return entries;
}

Usage Routines::usageOf(const KernelEntry &kernel, bool throughPointers) {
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
    const Routine &routine = at(entry);
    usage.add(routine.usage);
    llvm::append_range(pending, routine.successors);
    if (!routine.callsThroughPointer || !throughPointers)
      continue;
    llvm::append_range(pending, routine.addressed);
    if (std::exchange(hasTakenData, true))
      continue;
    for (const Piece &data : program.pieces)
      for (const auto &[offset, reference] : data.references)
        if (reference.kind == Reference::Pointer && reference.target &&
            program.pieces[reference.target->piece].isCode)
          pending.push_back(*reference.target);
  }
  return usage;
}

} // namespace kiln::rewrite
