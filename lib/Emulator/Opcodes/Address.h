#pragma once

#include "Emulator/Opcodes/Access.h"

namespace kiln::emulator {

struct BufferResource;

enum class Space : uint8_t { Flat, Global, Scratch, Buffer };

/// The operands that give the addresses of a flat, global, scratch or buffer
/// instruction.
class Address {
public:
  Address(Binder &binder, Space space)
      : space(space), dialect(&binder.config.dialect()) {}

  /// A buffer instruction has its data before these, and the others between.
  void takeVectorPart(Binder &binder);
  void takeScalarPart(Binder &binder);
  /// False after a fault.
  bool place(Access &access) const;
  /// Counts the instruction, and notes that it is loading `result`.
  void issue(const Access &access, const Operand &result) const;

  Space space;
  I64 offset = 0;

private:
  bool placeInScratch(Access &access) const;
  bool placeInBuffer(Access &access) const;
  bool placeAllInBuffer(Access &access, const BufferResource &buffer,
                        U64 base) const;
  U32 rangeCheckOf(const BufferResource &buffer) const;
  unsigned bytesInRange(const BufferResource &buffer, U32 index, U32 start,
                        unsigned size) const;

  const isa::Dialect *dialect;
  Operand vector;
  Operand scalar;
  Operand resource;
  bool hasIndex = false;
  bool hasOffset = false;
  /// "addtid": each lane has the next dword.
  bool addsLane = false;
};

} // namespace kiln::emulator
