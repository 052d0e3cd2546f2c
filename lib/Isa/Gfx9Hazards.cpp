// The hazards of Vega and CDNA. The matrix instructions' are in
// MatrixHazards.cpp.

#include "Isa/HazardTests.h"

namespace kiln::isa {
namespace {

using namespace tests;
using enum Hazard::Source;

bool hasDpp(Op op) { return op.hasDpp; }
bool readsLane(Op op) { return op.isNamed("V_READ"); }
bool namesLane(Op op) {
  return op.kind == Instruction::ReadLane || op.kind == Instruction::WriteLane;
}
bool isSingleLane(Op op) { return readsLane(op) || namesLane(op); }
bool setsHardwareRegister(Op op) { return op.isNamed("S_SETREG"); }
bool isWideStore(Op op) {
  return isVectorMemory(op) && (op.isNamed("STORE") || op.isNamed("CMPSWAP")) &&
         !op.isNamed("IMAGE");
}
bool usesM0Early(Op op) {
  return op.isNamed("S_MOVREL") || op.events & Message ||
         (op.loadsIntoLds && !op.isNamed("BUFFER")) || op.isNamed("ADDTID") ||
         op.isNamed("DS_GWS") || op.isNamed("STORE_LDS") ||
         op.isNamed("S_TTRACEDATA");
}

bool passesSgpr(In a, In b) {
  return meets(a, Use::Write, b, Use::Read, inScalars);
}
bool passesLaneNumber(In a, In b) {
  uint16_t selector = b.field(41, 9);
  return selector < sgpr::exec &&
         a.touches(Use::Write, {.file = Sgprs, .first = selector});
}
/// Only the first source goes across the lanes.
bool passesAcrossLanes(In a, In b) {
  return a.touches(Use::Write, {.first = uint16_t(b.field(32, 8))});
}
bool passesToDpp(In a, In b) {
  return passesVgpr(a, b) || meets(a, Use::Write, b, Use::Keep, inVectors);
}
bool passesZeroFlag(In a, In b) {
  constexpr unsigned vccIsZero = 251, execIsZero = 252;
  auto reads = [&](unsigned operand) {
    bool isLong = b.field(31, 1);
    return isLong ? b.field(32, 9) == operand || b.field(41, 9) == operand ||
                        b.field(50, 9) == operand
                  : b.field(0, 9) == operand;
  };
  return (reads(vccIsZero) && sets<sgpr::vcc>(a, b)) ||
         (reads(execIsZero) && sets<sgpr::exec>(a, b));
}
bool shareHardwareRegister(In a, In b) {
  return a.field(0, 6) == b.field(0, 6);
}

bool passesMask(In a, In b) {
  const Use *mask = passesSgpr(a, b) ? maskOf(b) : nullptr;
  return mask && a.touches(Use::Write, mask->registers);
}
bool passesConstant(In a, In b) {
  return llvm::any_of(sourcesOf(b), [&](const Use &use) {
    return use.registers.file == Sgprs &&
           a.touches(Use::Write, use.registers) && &use != maskOf(b);
  });
}

bool overwritesData(In store, In second) {
  return meets(store, Use::Read, second, Use::Write, [](const Registers &data) {
    return inVectors(data) && data.count > 2;
  });
}
/// A buffer store whose offset is an SGPR has read its data in time.
bool overwritesUnreadData(In store, In second) {
  return overwritesData(store, second) &&
         (store.field(56, 8) >= 128 || !store.isNamed("BUFFER"));
}

bool mayWritePart(Op op) {
  return isPlainVector(op) &&
         (op.hasSdwa || op.isNamed("16") || op.isNamed("V_CVT_") ||
          op.isNamed("_MIX") || op.isNamed("V_PK_"));
}
bool isPacked(In in) { return in.field(23, 9) == 0b110100111; }
/// Whether its result goes anywhere but to the low end of a register.
bool movesResult(In in) {
  constexpr unsigned wholeRegister = 6, longForm = 0b110100;
  if (in.hasSdwa)
    return in.field(40, 3) != wholeRegister;
  if (in.isNamed("MIXHI"))
    return true;
  if (in.field(26, 6) != longForm || isPacked(in))
    return false;
  bool makesByte =
      in.isNamed("_FP4_") || in.isNamed("_SR_FP8_") || in.isNamed("_SR_BF8_");
  return in.field(14, 1) || (makesByte && in.field(13, 1));
}
bool passesMovedResult(In a, In b) {
  return passesVgpr(a, b) && movesResult(a);
}
/// LLVM also counts a second write, any conversion to FP4, and a packed
/// instruction's `op_sel_hi`, which it keeps in the same bit as a result's
/// `op_sel`.
bool touchesSelectedResult(In a, In b) {
  return passesOrRewrites(a, b) && (movesResult(a) || a.isNamed("_FP4_") ||
                                    (isPacked(a) && a.field(59, 1)));
}

constexpr Hazard gfx9Rows[] = {
    {WaitStateTable, "an SGPR from a vector instruction, for memory",
     isPlainVector, passesSgpr, isVectorMemory, 5},
    {WaitStateTable, "an SGPR from a vector instruction, as a lane's number",
     isPlainVector, passesLaneNumber, namesLane, 4},
    {WaitStateTable, "VCC for v_div_fmas", isPlainVector, sets<sgpr::vcc>,
     [](Op op) { return op.isNamed("V_DIV_FMAS"); }, 4},
    {WaitStateTable, "VCCZ or EXECZ as data",
     [](Op op) { return op.isNamed("V_CMP"); }, passesZeroFlag, isPlainVector,
     5},
    {WaitStateTable, "a vector result for DPP", isVector, passesAcrossLanes,
     hasDpp, 2},
    {LlvmAlone, "any result for any operand of DPP",
     [](Op op) { return op.isVector() || isMemory(op); }, passesToDpp, hasDpp,
     2},
    {WaitStateTable, "EXEC for DPP", isPlainVector, sets<sgpr::exec>, hasDpp,
     5},
    {WaitStateTable, "a hardware register that was just set",
     setsHardwareRegister, shareHardwareRegister,
     [](Op op) { return op.isNamed("ETREG_"); }, 2},
    {WaitStateTable, "M0 for an indexed move, a message or LDS", isScalar,
     sets<sgpr::m0>, usesM0Early, 1},
    {LlvmAlone, "M0 for a buffer's load into LDS", isScalar, sets<sgpr::m0>,
     [](Op op) { return op.loadsIntoLds; }, 1},
    {WaitStateTable, "a wide store's data overwritten", isWideStore,
     overwritesUnreadData, isVector, 1}};

constexpr Hazard gfx942Rows[] = {
    {WaitStateTable, "a transcendental's result", isTranscendental, passesVgpr,
     [](Op op) { return op.isVector() && !op.isTranscendental; }, 1},
    {WaitStateTable, "a result in part of a register", mayWritePart,
     passesMovedResult, isVector, 1},
    {LlvmAlone, "a packed result, or one in part of a register", mayWritePart,
     touchesSelectedResult, isVector, 1},
    {WaitStateTable, "an SGPR from a vector instruction, as a constant",
     isPlainVector, passesConstant, isVector, 2},
    {LlvmAlone, "an SGPR from a vector instruction, as a mask or a carry",
     isPlainVector, passesMask, isPlainVector, 2},
    {WaitStateTable, "a vector result for v_readlane", isVector, passesVgpr,
     readsLane, 1},
    {WaitStateTable, "EXEC for a single lane", isPlainVector, sets<sgpr::exec>,
     isSingleLane, 4},
    {WaitStateTable, "a wide store's data overwritten", isWideStore,
     overwritesUnreadData, isVector, 2}};

constexpr Hazard gfx950Rows[] = {{WaitStateTable, "EXEC for v_permlane",
                                  isComparisonForExec, always, isPermute, 4},
                                 {WaitStateTable,
                                  "a vector result for v_permlane", isVector,
                                  passesVgpr, isPermute, 2}};

bool spoils(In writer, In reader) {
  return meets(writer, Use::Write, reader, Use::Read,
               [](const Registers &) { return true; });
}
/// Whether one of the two writes what one of them needs to be run again.
bool spoilsReplay(In a, In b) {
  return a.first(Use::Write) &&
         (spoils(a, a) || spoils(a, b) || spoils(b, a) || spoils(b, b));
}
bool isLoad(Op op) { return op.events & VectorLoad && !op.loadsIntoLds; }
bool isStore(Op op) { return op.events & VectorStore; }
template <Hazard::Test IsInClause>
constexpr Spacing endOfClause{"s_nop 0", [](In in) -> unsigned {
                                return IsInClause(in) ? 1 : Spacing::enough;
                              }};
constexpr llvm::StringLiteral replay =
    "with XNACK on, a clause that overwrites its own sources";
constexpr Hazard scalarReplayRows[] = {
    {Replay, replay, isScalarMemory, spoilsReplay, isScalarMemory,
     Spacing::enough, false, &endOfClause<isScalarMemory>}};
// These come from LLVM, which looks back no further.
constexpr int lookBack = 5;
constexpr Hazard vectorReplayRows[] = {
    {Replay, replay, isVectorMemory, spoilsReplay, isVectorMemory, lookBack,
     false, &endOfClause<isVectorMemory>},
    {Replay, replay, isStore, [](In a, In b) { return spoils(b, a); }, isLoad,
     lookBack, false, &endOfClause<isVectorMemory>, isLoad},
    {Replay, "with XNACK on, a store in a clause of loads", isLoad, always,
     isStore, lookBack, false, &endOfClause<isVectorMemory>}};

} // namespace

namespace hazards {
constexpr llvm::ArrayRef<Hazard> gfx9 = gfx9Rows, fromGfx942 = gfx942Rows,
                                 gfx950 = gfx950Rows,
                                 scalarReplay = scalarReplayRows,
                                 vectorReplay = vectorReplayRows;
} // namespace hazards

} // namespace kiln::isa
