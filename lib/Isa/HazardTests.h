// The words in which the tables of hazards are written.
#pragma once

#include "Isa/Hazards.h"

namespace kiln::isa::tests {

using Op = const OpcodeFacts &;
using In = const Instruction &;

inline bool isScalar(Op op) { return op.unit == Unit::Scalar; }
inline bool isScalarMemory(Op op) { return op.unit == Unit::ScalarMemory; }
inline bool isPlainVector(Op op) { return op.unit == Unit::Vector; }
inline bool isMatrix(Op op) { return op.unit == Unit::Matrix; }
inline bool isVector(Op op) { return op.isVector(); }
inline bool isShared(Op op) { return op.unit == Unit::SharedMemory; }
inline bool isVectorMemory(Op op) {
  return op.unit == Unit::VectorMemory || op.unit == Unit::Flat;
}
inline bool isMemory(Op op) { return isVectorMemory(op) || isShared(op); }
inline bool isTranscendental(Op op) { return op.isTranscendental; }
inline bool isPermute(Op op) { return op.isNamed("V_PERMLANE"); }
/// The only vector instructions that write EXEC as a matter of course.
inline bool isComparisonForExec(Op op) { return op.isNamed("V_CMPX"); }

inline bool inVectors(const Registers &registers) {
  return registers.file != Sgprs;
}
inline bool inScalars(const Registers &registers) {
  return registers.file == Sgprs && registers.first != sgpr::mode &&
         registers.first != sgpr::scc;
}

/// Whether registers that pass `filter` are used `before` by the one, and
/// `after` by the other.
template <typename Filter>
bool meets(In first, Use::Access before, In second, Use::Access after,
           Filter filter) {
  return llvm::any_of(first.uses, [&](const Use &use) {
    return use.access == before && filter(use.registers) &&
           second.touches(after, use.registers);
  });
}
inline bool always(In, In) { return true; }
inline bool passesVgpr(In a, In b) {
  return meets(a, Use::Write, b, Use::Read, inVectors);
}
inline bool rewritesVgpr(In a, In b) {
  return meets(a, Use::Write, b, Use::Write, inVectors);
}
inline bool passesOrRewrites(In a, In b) {
  return passesVgpr(a, b) || rewritesVgpr(a, b);
}
inline bool uses(In in, Use::Access access, uint16_t special) {
  return in.touches(access, {.file = Sgprs,
                             .first = special,
                             .count = uint16_t(special == sgpr::m0 ? 1 : 2)});
}
template <uint16_t Special>
bool sets(In first, In) {
  return uses(first, Use::Write, Special);
}

inline auto sourcesOf(In in) {
  return llvm::make_filter_range(in.uses, [](const Use &use) {
    return use.access == Use::Read && !use.isImplicit;
  });
}
/// The operand with a bit for each lane, if `in` takes one.
inline const Use *maskOf(In in) {
  if (!in.isNamed("V_CNDMASK") && !in.isNamed("V_ADDC") &&
      !in.isNamed("V_SUBB"))
    return nullptr;
  const Use *mask = nullptr;
  for (const Use &use : in.uses)
    if (use.access == Use::Read && inScalars(use.registers) &&
        (!use.isImplicit || use.registers.is(sgpr::vcc)))
      mask = &use;
  return mask;
}
/// What a matrix instruction or a dot product adds to; null for a constant.
inline const Use *addendOf(In in) {
  std::optional<Registers> result = in.first(Use::Write);
  const Use *addend = nullptr;
  for (auto [index, use] : llvm::enumerate(sourcesOf(in)))
    if (result && index >= 2 && use.registers.count == result->count)
      addend = &use;
  return addend;
}
/// The index of a sparse matrix and the scales count as factors too.
inline bool passesFactor(In a, In b) {
  return llvm::any_of(sourcesOf(b), [&](const Use &use) {
    return a.touches(Use::Write, use.registers) && &use != addendOf(b);
  });
}

} // namespace kiln::isa::tests
