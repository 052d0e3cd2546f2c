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

static Action bindLoad(Binder &binder, unsigned size, bool fromBuffer) {
  Operand result = binder.writeScalar();
  Operand base = binder.readScalar(Type::U64);
  // The offset is a register, a signed number, or both.
  Operand added = binder.readScalar(Type::U64);
  I64 immediate = binder.number("offset").value_or(0);
  ignoreCachePolicy(binder);
  if (base.count != (fromBuffer ? 4 : 2) ||
      (result.count * 4 != size && result.index != sgpr::discard))
    binder.refuse("this form of " + binder.mnemonic());
  return [=](Wave &wave) {
    U64 offset = wave.read(added) + immediate;
    Access access(wave, Access::Load, size);
    U64 address = 0;
    unsigned bytes = 0;
    if (fromBuffer) {
      BufferResource buffer(wave, base);
      U64 end = U64(buffer.records) * std::max(1U, buffer.stride);
      address = (buffer.base + offset) & ~U64(3);
      bytes = std::min<U64>(size, end - std::min(end, offset)) & ~3U;
    } else {
      address = (wave.read(base) + offset) & ~U64(3);
      bytes = bytesToRead(wave, address, size);
    }
    if (!access.placeGlobalPart(0, address, bytes)) {
      wave.faultLane.reset();
      return;
    }
    access.read(0, &wave.scalars[result.index]);
    wave.readGlobal = true;
    wave.pending.expect(*wave.instruction, result, wave.allLanes(),
                        isa::ScalarAccess);
  };
}

void addScalarLoads(Opcodes &opcodes) {
  for (unsigned dwords : {1, 2, 4, 8, 16})
    for (bool fromBuffer : {false, true})
      opcodes.addPrefixed(fromBuffer ? "s_buffer_load_" : "s_load_",
                          text("dword{0} b{1}",
                               dwords > 1 ? text("x{0}", dwords) : "",
                               32 * dwords),
                          [=](Binder &binder) {
                            return bindLoad(binder, 4 * dwords, fromBuffer);
                          });
}

} // namespace kiln::emulator
