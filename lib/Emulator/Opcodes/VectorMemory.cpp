// The flat, global, scratch and buffer instructions.
#include "Emulator/Opcodes/Access.h"
#include "Emulator/Opcodes/BufferResource.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln::emulator {
namespace {

enum class Space : uint8_t { Flat, Global, Scratch, Buffer };

/// The operands that give an instruction's addresses.
class Address {
public:
  Address(Binder &binder, Space space)
      : space(space),
        choosesRangeCheck(binder.config.dialect().choosesRangeCheck) {}

  /// A buffer instruction has its data before these, and the others between.
  void takeVectorPart(Binder &binder) { vector = binder.read(); }
  void takeScalarPart(Binder &binder);
  /// False after a fault.
  bool place(Access &access) const;
  /// Counts the instruction, and notes that it is loading `result`.
  void issue(const Access &access, const Operand &result) const;

  const Space space;
  I64 offset = 0;

private:
  bool placeInBuffer(Access &access) const;
  unsigned bytesInRange(const BufferResource &buffer, U32 index, U32 start,
                        unsigned size) const;

  bool choosesRangeCheck;
  Operand vector;
  Operand scalar;
  Operand resource;
  bool hasIndex = false;
  bool hasOffset = false;
};

void Address::takeScalarPart(Binder &binder) {
  if (space == Space::Buffer) {
    resource = binder.readScalar();
    if (resource.count != 4)
      binder.refuse("a buffer resource that is not in registers");
    hasIndex = binder.flag("idxen");
    hasOffset = binder.flag("offen");
  }
  if (space != Space::Flat)
    scalar = binder.readScalar();
  offset = binder.number("offset").value_or(0);
  ignoreCachePolicy(binder);

  unsigned registers = space == Space::Buffer ? hasIndex + hasOffset
                       : space == Space::Scratch
                           ? vector.kind != Operand::Absent
                       : scalar.kind == Operand::Absent ? 2
                                                        : 1;
  if (registers > 0)
    binder.requireVector(vector, registers);
}

/// The hardware checks each dword, and drops those that are out of range.
unsigned Address::bytesInRange(const BufferResource &buffer, U32 index,
                               U32 start, unsigned size) const {
  auto before = [&](U32 end) -> unsigned {
    U32 room = end - std::min(start, end);
    return room >= size ? size : room & ~3U;
  };
  U32 check = choosesRangeCheck           ? buffer.rangeCheck
              : hasIndex && buffer.stride ? 1
                                          : 3;
  if (check == 3)
    return before(buffer.records);
  if ((check == 2 ? 0 : index) >= buffer.records)
    return 0;
  return check == 0 ? before(buffer.stride) : size;
}

bool Address::placeInBuffer(Access &access) const {
  Wave &wave = access.wave;
  BufferResource buffer(wave, resource);
  U64 base = buffer.base + U32(wave.read(scalar));
  bool isScratch = buffer.swizzled && buffer.addsLane && buffer.stride == 0 &&
                   buffer.indexStride == wave.laneCount && !hasIndex;
  if (!isScratch && (buffer.swizzled || buffer.addsLane) && wave.exec()) {
    wave.fail(LaunchFinding::NotEmulated,
              "a buffer that is swizzled or adds the lane's number, other than "
              "scratch, is not emulated");
    return false;
  }
  for (unsigned lane : LanesOf(wave.exec())) {
    U32 index = hasIndex ? wave.vectors[vector.index][lane] : 0;
    U32 start =
        offset + (hasOffset ? wave.vectors[vector.index + hasIndex][lane] : 0);
    if (isScratch) {
      if (!access.placeScratch(lane, base, start))
        return false;
      continue;
    }
    unsigned bytes = bytesInRange(buffer, index, start, access.size);
    if (access.kind == Access::Atomic && bytes < access.size)
      bytes = 0;
    if (!access.placeGlobalPart(lane, base + U64(index) * buffer.stride + start,
                                bytes))
      return false;
  }
  return true;
}

bool Address::place(Access &access) const {
  if (space == Space::Buffer)
    return placeInBuffer(access);
  Wave &wave = access.wave;
  U64 base = wave.read(scalar) + offset;
  LanesOf lanes(wave.exec());
  if (space == Space::Scratch) {
    for (unsigned lane : lanes)
      if (!access.placeScratch(lane, wave.pair(sgpr::flatScratch),
                               base + wave.readLane(vector, lane)))
        return false;
    return true;
  }
  const Row *rows = &wave.vectors[vector.index];
  bool isWide = vector.count == 2;
  if (access.placeConsecutive(base, rows[0], isWide ? &rows[1] : nullptr))
    return true;
  for (unsigned lane : lanes) {
    U64 address =
        base + (rows[0][lane] | (isWide ? U64(rows[1][lane]) << 32 : 0));
    if (!(space == Space::Flat ? access.placeFlat(lane, address)
                               : access.placeGlobal(lane, address)))
      return false;
  }
  return true;
}

void Address::issue(const Access &access, const Operand &result) const {
  Wave &wave = access.wave;
  if (wave.exec() & ~(access.inShared | access.inScratch))
    (access.kind == Access::Store ? wave.hadEffect : wave.readGlobal) = true;
  wave.pending.count(wave.instruction->decoded.events);
  if (result.kind != Operand::Vector)
    return;
  // A flat access needs the counter of the memory that each lane went to.
  wave.pending.expect(*wave.instruction, result, wave.exec() & ~access.inShared,
                      isa::VectorLoad);
  if (access.inShared)
    wave.pending.expect(*wave.instruction, result, access.inShared,
                        isa::FlatSharedAccess);
}

/// Each lane's data goes to its own dword of LDS, counted from M0.
Action bindLoadToShared(Binder &binder, Space space, const Layout &layout) {
  if (layout.part != isa::Whole || layout.bytes > 4 || space == Space::Flat)
    binder.refuse("this load into LDS");
  Address address(binder, space);
  address.takeVectorPart(binder);
  address.takeScalarPart(binder);
  return [=](Wave &wave) {
    Access from(wave, Access::Load, layout.bytes);
    Access to(wave, Access::Store, 4);
    if (!address.place(from))
      return;
    for (unsigned lane : LanesOf(wave.exec())) {
      U32 value = 0;
      from.read(lane, &value);
      if (layout.isSigned)
        value = bitField(I32(value), 0, 8 * layout.bytes);
      if (!to.placeShared(lane, (wave.scalars[sgpr::m0] & lowBits(18)) +
                                    address.offset + 4 * lane))
        return;
      to.write(lane, &value);
    }
    address.issue(from, Operand());
  };
}

Action bindLoad(Binder &binder, Space space, const Layout &layout) {
  if (binder.flag("lds"))
    return bindLoadToShared(binder, space, layout);
  Address address(binder, space);
  Operand result = takeLoaded(binder, layout);
  address.takeVectorPart(binder);
  address.takeScalarPart(binder);
  return [=](Wave &wave) {
    Access access(wave, Access::Load, layout.bytes);
    if (!address.place(access))
      return;
    load(access, layout, result);
    address.issue(access, result);
  };
}

Action bindStore(Binder &binder, Space space, const Layout &layout) {
  Address address(binder, space);
  if (space != Space::Buffer)
    address.takeVectorPart(binder);
  Operand data = takeStored(binder, layout);
  if (space == Space::Buffer)
    address.takeVectorPart(binder);
  address.takeScalarPart(binder);
  return [=](Wave &wave) {
    Access access(wave, Access::Store, layout.bytes);
    if (!address.place(access))
      return;
    store(access, layout, data);
    address.issue(access, Operand());
  };
}

Action bindAtomic(Binder &binder, Space space,
                  const AtomicOperation &operation) {
  Address address(binder, space);
  unsigned registers = operation.bytes / 4;
  bool returns = binder.flag("glc") || binder.flag("sc0");
  Operand result;
  if (space != Space::Buffer) {
    if (returns)
      result = binder.writeVector(registers);
    address.takeVectorPart(binder);
  }
  Operand data =
      binder.readVector(operation.hasSecond ? 2 * registers : registers);
  Operand tuple = data;
  data.count = registers;
  Operand second = operation.hasSecond ? data : Operand();
  second.index += registers;
  if (space == Space::Buffer) {
    if (returns)
      result = binder.narrow({tuple, true}, data);
    address.takeVectorPart(binder);
  }
  address.takeScalarPart(binder);
  return [=](Wave &wave) {
    Access access(wave, Access::Atomic, operation.bytes);
    if (!address.place(access))
      return;
    update(access, operation, data, second, result);
    address.issue(access, result);
  };
}

} // namespace

void addVectorMemory(Opcodes &opcodes) {
  constexpr std::pair<StringRef, Space> spaces[] = {{"flat", Space::Flat},
                                                    {"global", Space::Global},
                                                    {"scratch", Space::Scratch},
                                                    {"buffer", Space::Buffer}};
  for (auto [prefix, space] : spaces) {
    auto add = [&](const char *verb, const auto &entries, auto *binding) {
      for (const auto &entry : entries)
        opcodes.addPrefixed(prefix + verb, entry.names,
                            [=, &entry](Binder &binder) {
                              return binding(binder, space, entry);
                            });
    };
    add("_load_", loadLayouts(), bindLoad);
    add("_load_lds_", loadLayouts().take_front(5), bindLoadToShared);
    add("_store_", storeLayouts(), bindStore);
    add("_atomic_", atomicOperations(), bindAtomic);
  }
}

} // namespace kiln::emulator
