#pragma once

#include "Analysis/Checks.h"

#include "llvm/IR/ConstantRange.h"

namespace kiln::analysis {

/// The bytes of LDS that an instruction may touch.
struct LdsRange {
  llvm::ConstantRange bytes;
  /// It is a load into LDS whose lanes fill just those.
  bool isExact = false;
};

/// For each access to LDS whose address has known bounds.
llvm::DenseMap<const Step *, LdsRange> findLdsRanges(const CheckedCode &code);

} // namespace kiln::analysis
