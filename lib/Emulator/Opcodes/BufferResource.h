#pragma once

#include "Emulator/Wave.h"

namespace kiln::emulator {

/// The four scalar registers that describe a buffer ("V#").
struct BufferResource {
  BufferResource(const Wave &wave, const Operand &registers) {
    U64 low = wave.pair(registers.index);
    flags = wave.scalars[registers.index + 3];
    base = low & lowBits(48);
    stride = bitField(low, 48, 14);
    swizzled = low >> 63;
    records = wave.scalars[registers.index + 2];
    indexStride = 8 << bitField(flags, 21, 2);
    addsLane = bitField(flags, 23, 1);
    rangeCheck = bitField(flags, 28, 2);
  }

  U64 base;
  U32 stride;
  bool swizzled;
  U32 records;
  U32 flags;
  U32 indexStride;
  bool addsLane;
  /// OOB_SELECT, from gfx10 on.
  U32 rangeCheck;
};

} // namespace kiln::emulator
