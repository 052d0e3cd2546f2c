#include "Emulator/Opcodes/Access.h"
#include "Emulator/Opcodes/BufferResource.h"

#include "Support/Diagnostic.h"

namespace kiln::emulator {

/// How many of `size` bytes at `address` to read. LLVM rounds a load up to a
/// size that exists where its alignment keeps that within a page, so the end of
/// such a load may lie outside of its buffer.
static unsigned bytesToRead(const Wave &wave, U64 address, unsigned size) {
  if (wave.recentRange.holds(address, size) || address % size)
    return size;
  const AddressSpace::Range *range = wave.global->find(address);
  U64 room = range ? range->start + range->size - address : size;
  return room < size && (size == 4 || room > size / 2) ? room : size;
}

static Action bindLoad(Binder &binder, unsigned size, bool isSigned,
                       bool fromBuffer) {
  Operand result = binder.writeScalar();
  Operand base = binder.readScalar(Type::U64);
  // The offset is a register, a signed number, or both.
  Operand added = binder.readScalar(Type::U64);
  I64 immediate = binder.number("offset").value_or(0);
  ignoreCachePolicy(binder);
  if (base.count != (fromBuffer ? 4 : 2) ||
      (result.count != (size + 3) / 4 && result.index != sgpr::discard))
    binder.refuse("this form of " + binder.mnemonic());
  U64 aligned = ~U64(std::min(size, 4U) - 1);
  return [=](Wave &wave) {
    U64 offset = wave.read(added) + immediate;
    Access access(wave, Access::Load, size);
    U64 address = 0;
    unsigned bytes = 0;
    if (fromBuffer) {
      BufferResource buffer(wave, base);
      U64 end = U64(buffer.records) * std::max(1U, buffer.stride);
      address = (buffer.base + offset) & aligned;
      bytes = std::min<U64>(size, end - std::min(end, offset)) & aligned;
    } else {
      address = (wave.read(base) + offset) & aligned;
      bytes = bytesToRead(wave, address, size);
    }
    if (!access.placeGlobalPart(0, address, bytes)) {
      wave.faultLane.reset();
      return;
    }
    perform(access, 1, result, [&](const Access &own) {
      U32 &first = own.wave.scalars[result.index];
      own.read(0, &first);
      if (size < 4)
        first = isSigned ? bitField(I32(first), 0, 8 * size)
                         : bitField(first, 0, 8 * size);
    });
    wave.readGlobal = true;
    wave.pending.expect(*wave.instruction, result, wave.allLanes());
  };
}

void addScalarLoads(Opcodes &opcodes) {
  auto add = [&](const std::string &names, unsigned size, bool isSigned) {
    for (bool fromBuffer : {false, true})
      opcodes.addPrefixed(fromBuffer ? "s_buffer_load_" : "s_load_", names,
                          [=](Binder &binder) {
                            return bindLoad(binder, size, isSigned, fromBuffer);
                          });
  };
  for (unsigned dwords : {1, 2, 3, 4, 8, 16})
    add(text("dword{0} b{1}", dwords > 1 ? text("x{0}", dwords) : "",
             32 * dwords),
        4 * dwords, false);
  for (unsigned size : {1, 2}) {
    add(text("u{0}", 8 * size), size, false);
    add(text("i{0}", 8 * size), size, true);
  }
}

} // namespace kiln::emulator
