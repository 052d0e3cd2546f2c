#include "Emulator/Opcodes/Address.h"

#include "Emulator/Opcodes/BufferResource.h"

namespace kiln::emulator {

void Address::takeVectorPart(Binder &binder) {
  addsLane = binder.mnemonic().contains("_addtid");
  if (!addsLane)
    vector = binder.read();
}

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
  if (registers > 0 && !addsLane)
    binder.requireVector(vector, registers);
}

/// As OOB_SELECT numbers them.
U32 Address::rangeCheckOf(const BufferResource &buffer) const {
  return dialect->choosesRangeCheck  ? buffer.rangeCheck
         : hasIndex && buffer.stride ? 1
                                     : 3;
}

/// The hardware checks each dword, and drops those that are out of range.
unsigned Address::bytesInRange(const BufferResource &buffer, U32 index,
                               U32 start, unsigned size) const {
  auto before = [&](U32 end) -> unsigned {
    U32 room = end - std::min(start, end);
    return room >= size ? size : room & ~3U;
  };
  U32 check = rangeCheckOf(buffer);
  if (check == 3)
    return before(buffer.records);
  if ((check == 2 ? 0 : index) >= buffer.records)
    return 0;
  return check == 0 ? before(buffer.stride) : size;
}

bool Address::placeAllInBuffer(Access &access, const BufferResource &buffer,
                               U64 base) const {
  Wave &wave = access.wave;
  U32 check = rangeCheckOf(buffer);
  if (hasIndex || !hasOffset || check < 2 || buffer.records < access.size)
    return false;
  U32 last = check == 2 ? ~0U : buffer.records - access.size;
  Row starts, isInside;
  U32 straddles = 0;
  const Row &added = wave.vectors[vector.index];
  for (size_t lane = 0, count = wave.laneCount; lane < count; ++lane) {
    starts[lane] = added[lane] + U32(offset);
    isInside[lane] = starts[lane] <= last;
    straddles |= starts[lane] > last && starts[lane] < buffer.records;
  }
  return !straddles && access.placeAllGlobal(
                           base, starts, nullptr,
                           collectMask(isInside, wave.laneCount) & wave.exec());
}

bool Address::placeInBuffer(Access &access) const {
  Wave &wave = access.wave;
  BufferResource buffer(wave, resource);
  U32 added = wave.read(scalar);
  U64 base = buffer.base + added;
  bool isScratch = buffer.swizzled && buffer.addsLane && buffer.stride == 0 &&
                   buffer.indexStride == wave.laneCount && !hasIndex;
  // A resource without a format is unbound, and so has nothing in range.
  if (!buffer.addsLane && !(buffer.flags & dialect->formatBits)) {
    buffer.records = 0;
  } else if (!isScratch && (buffer.swizzled || buffer.addsLane) &&
             wave.exec()) {
    wave.fail(LaunchFinding::NotEmulated,
              "a buffer that is swizzled or adds the lane's number, other than "
              "scratch, is not emulated");
    return false;
  }
  if (dialect->choosesRangeCheck && buffer.rangeCheck == 3)
    buffer.records -= std::min(buffer.records, added);
  const Row *offsets =
      hasOffset ? &wave.vectors[vector.index + hasIndex] : nullptr;
  if (isScratch ? access.placeAllScratch(base, offsets, offset)
                : placeAllInBuffer(access, buffer, base))
    return true;
  for (unsigned lane : LanesOf(wave.exec())) {
    U32 index = hasIndex ? wave.vectors[vector.index][lane] : 0;
    U32 start = offset + (offsets ? (*offsets)[lane] : 0);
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

bool Address::placeInScratch(Access &access) const {
  Wave &wave = access.wave;
  U64 base = wave.pair(sgpr::flatScratch);
  U32 start = wave.read(scalar) + offset;
  if (access.placeAllScratch(base,
                             vector.kind == Operand::Vector
                                 ? &wave.vectors[vector.index]
                                 : nullptr,
                             start))
    return true;
  for (unsigned lane : LanesOf(wave.exec()))
    if (!access.placeScratch(lane, base, start + wave.readLane(vector, lane)))
      return false;
  return true;
}

bool Address::place(Access &access) const {
  if (space == Space::Buffer)
    return placeInBuffer(access);
  if (space == Space::Scratch)
    return placeInScratch(access);
  Wave &wave = access.wave;
  U64 base = wave.read(scalar) + offset;
  static const Row dwords = laneNumbers(4);
  const Row *rows = addsLane ? &dwords : &wave.vectors[vector.index];
  bool isWide = vector.count == 2;
  if (access.placeAllGlobal(base, rows[0], isWide ? &rows[1] : nullptr,
                            wave.exec()))
    return true;
  for (unsigned lane : LanesOf(wave.exec())) {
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
  wave.pending.count(*wave.instruction);
  if (result.kind != Operand::Vector)
    return;
  // A flat access needs the counter of the memory that each lane went to.
  wave.pending.expect(*wave.instruction, result,
                      wave.exec() & ~access.inShared);
  if (access.inShared)
    wave.pending.expect(*wave.instruction, result, access.inShared,
                        isa::FlatSharedAccess);
}

} // namespace kiln::emulator
