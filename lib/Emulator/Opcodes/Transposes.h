#pragma once

#include "Emulator/Opcodes/Access.h"

namespace kiln::emulator {

/// A load that turns a matrix over. Each group of lanes reads the matrix's rows
/// in turn, a part for each lane, and each lane gets a column.
struct Transposition {
  const char *name;
  uint8_t bytes;
  void (*turn)(const Row *from, Row *to, unsigned lanes);
};
/// CDNA 4's, from LDS.
llvm::ArrayRef<Transposition> sharedTranspositions();
/// RDNA 4's, which reads only 32 lanes' addresses.
llvm::ArrayRef<Transposition> globalTranspositions();

} // namespace kiln::emulator
