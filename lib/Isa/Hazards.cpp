// The distances are those of "Manually Inserted Wait States" and of the matrix
// chapters' "Dependency Resolution" in AMD's CDNA manuals, and of LLVM's
// GCNHazardRecognizer.cpp, which is the only source for RDNA. They differ on
// gfx942, whose manual lets a carry follow its comparison at once; the table
// has the two wait states that LLVM puts there.

#include "Isa/Hazards.h"

#include "Isa/Statement.h"

namespace kiln::isa {
namespace {

using In = const Instruction &;

bool isNamed(In in, llvm::StringRef part) { return in.opcode.contains(part); }
bool isScalar(In in) { return in.unit == Unit::Scalar; }
bool isScalarMemory(In in) { return in.unit == Unit::ScalarMemory; }
bool isPlainVector(In in) { return in.unit == Unit::Vector; }
bool isMatrix(In in) { return in.unit == Unit::Matrix; }
bool isVector(In in) { return isPlainVector(in) || isMatrix(in); }
bool isVectorMemory(In in) {
  return in.unit == Unit::VectorMemory || in.unit == Unit::Flat;
}
bool isMemory(In in) {
  return isVectorMemory(in) || in.unit == Unit::SharedMemory;
}
bool hasDpp(In in) { return in.hasDpp; }
bool isTranscendental(In in) { return in.isTranscendental; }
bool isDotProduct(In in) { return in.isDotProduct && isPlainVector(in); }
bool isPermute(In in) { return isNamed(in, "V_PERMLANE"); }
bool readsLane(In in) { return isNamed(in, "V_READ"); }
bool isSingleLane(In in) {
  return readsLane(in) || in.kind == Instruction::WriteLane;
}
bool isDoubleMatrix(In in) { return isMatrix(in) && isNamed(in, "_F64"); }
bool isLargeDoubleMatrix(In in) {
  return isDoubleMatrix(in) && isNamed(in, "16X16");
}
bool isOtherMatrix(In in) { return isMatrix(in) && !isDoubleMatrix(in); }
/// From gfx942 on, products of f32 and f64 run outside of the matrix core.
bool isInMatrixCore(In in) {
  return isOtherMatrix(in) &&
         !parseStatement(in.text).mnemonic.ends_with("_f32");
}
bool writesPart(In in) {
  for (auto [name, value] : parseStatement(in.text).modifiers)
    if ((name == "dst_sel" && value != "DWORD") ||
        (name == "op_sel" && value.ends_with("1]") && !isNamed(in, "V_PK_") &&
         !isNamed(in, "_MIX")))
      return isPlainVector(in);
  return false;
}

template <typename Filter>
bool meets(In first, Use::Access before, In second, Use::Access after,
           Filter filter) {
  return llvm::any_of(first.uses, [&](const Use &use) {
    return use.access == before && filter(use.registers) &&
           second.touches(after, use.registers);
  });
}
bool inVectors(const Registers &registers) { return registers.file != Sgprs; }
bool inScalars(const Registers &registers) {
  return registers.file == Sgprs && !registers.is(sgpr::exec) &&
         !registers.is(sgpr::mode);
}
bool passesVgpr(In a, In b) {
  return meets(a, Use::Write, b, Use::Read, inVectors);
}
bool passesSgpr(In a, In b) {
  return meets(a, Use::Write, b, Use::Read, inScalars);
}
bool overwritesSgpr(In a, In b) {
  return meets(a, Use::Read, b, Use::Write, inScalars);
}
bool passesOrRewrites(In a, In b) {
  return passesVgpr(a, b) || meets(a, Use::Write, b, Use::Write, inVectors);
}
template <unsigned Special>
bool sets(In first, In) {
  return llvm::any_of(first.uses, [](const Use &use) {
    return use.access == Use::Write && use.registers.is(Special);
  });
}
/// The registers of the `index`th explicit source that has some.
std::optional<Registers> source(In in, unsigned index) {
  for (const Use &use : in.uses)
    if (use.access == Use::Read && !use.isImplicit && index-- == 0)
      return use.registers;
  return std::nullopt;
}
bool writesSource(In first, In second, unsigned index) {
  std::optional<Registers> registers = source(second, index);
  return registers && first.touches(Use::Write, *registers);
}
bool passesLaneNumber(In a, In b) {
  // With a number among the operands, that or the value is a constant.
  return !b.immediate && writesSource(a, b, 1);
}
bool passesFactor(In a, In b) {
  return writesSource(a, b, 0) || writesSource(a, b, 1);
}
bool passesOtherAddend(In a, In b) {
  return writesSource(a, b, 2) && source(b, 2) != a.first(Use::Write);
}
bool overwritesAddend(In a, In b) { return writesSource(b, a, 2); }
bool overwritesWideData(In store, In second) {
  // A buffer store whose offset is an SGPR has read its data in time.
  bool hasOffsetRegister =
      isNamed(store, "BUFFER") && llvm::any_of(store.uses, [](const Use &use) {
        return !use.isImplicit && use.registers.file == Sgprs &&
               use.registers.count == 1;
      });
  return !hasOffsetRegister &&
         meets(store, Use::Read, second, Use::Write, [](const Registers &data) {
           return inVectors(data) && data.count > 2;
         });
}
bool shareHardwareRegister(In a, In b) {
  constexpr int32_t id = 63;
  return ((a.immediate.value_or(0) ^ b.immediate.value_or(0)) & id) == 0;
}

constexpr unsigned enough = 1000;
/// Whether `s_waitcnt_depctr` waits until the count in the bits `field` is 0.
bool drains(In in, int32_t field) {
  return isNamed(in, "S_WAITCNT_DEPCTR") && !(in.immediate.value_or(0) & field);
}
constexpr Spacing vectorInstructions{
    "v_nop", [](In in) -> unsigned { return isVector(in); }};
// The hardware discards `v_nop` too early for this.
constexpr Spacing vectorWork{"v_mov_b32 v0, v0", [](In in) -> unsigned {
                               return isVector(in) && !isNamed(in, "V_NOP");
                             }};
constexpr Spacing sourcesRead{"s_waitcnt_depctr 0xffe3", [](In in) -> unsigned {
                                return isVector(in) || drains(in, 0x1c) ||
                                       (isNamed(in, "S_WAITCNT_gfx") &&
                                        in.immediate == 0);
                              }};
constexpr Spacing scalarWork{
    "s_mov_b32 null, 0", [](In in) -> unsigned {
      return isScalar(in) && (in.first(Use::Write) || in.first(Use::Read) ||
                              in.kind == Instruction::ScalarMove ||
                              in.text.find("lgkmcnt(0)") != std::string::npos);
    }};
// Two more transcendentals are as good as six vector instructions.
constexpr Spacing resultsWritten{
    "s_waitcnt_depctr 0xfff", [](In in) -> unsigned {
      return isMemory(in) || drains(in, 0xf000) ? enough
             : in.isTranscendental              ? 3
                                                : isVector(in);
    }};

constexpr Hazard gfx9Rows[] = {
    {"a vector result in an SGPR, for memory", isVector, passesSgpr,
     isVectorMemory, 5},
    {"a vector result as a lane's number", isVector, passesLaneNumber,
     isSingleLane, 4},
    {"VCC for v_div_fmas", isVector, sets<sgpr::vcc>,
     [](In in) { return isNamed(in, "V_DIV_FMAS"); }, 4},
    {"a vector result for DPP", isVector, passesVgpr, hasDpp, 2},
    {"EXEC for DPP", isVector, sets<sgpr::exec>, hasDpp, 5},
    {"a hardware register just set",
     [](In in) { return isNamed(in, "S_SETREG"); }, shareHardwareRegister,
     [](In in) { return isNamed(in, "ETREG_"); }, 2},
    {"M0 for an indexed move, a message or a load into LDS", isScalar,
     sets<sgpr::m0>,
     [](In in) {
       return isNamed(in, "S_MOVREL") || in.events & Message ||
              (isVectorMemory(in) && isNamed(in, "_LDS"));
     },
     1},
    {"a wide store's data overwritten", isVectorMemory, overwritesWideData,
     isVector, 1}};

constexpr Hazard gfx908Rows[] = {
    {"a vector result for a matrix",
     [](In in) { return isPlainVector(in) && !isNamed(in, "V_ACCVGPR_WRITE"); },
     passesVgpr,
     [](In in) { return isMatrix(in) || isNamed(in, "V_ACCVGPR_WRITE"); }, 2},
    {"EXEC for a matrix", isVector, sets<sgpr::exec>, isMatrix, 4},
    {"a matrix result read", isMatrix, passesVgpr, isPlainVector, 2, true}};

bool usesResult(In in) { return isPlainVector(in) || isMemory(in); }
constexpr Hazard fromGfx90aRows[] = {
    {"a vector result for a matrix", isPlainVector, passesVgpr, isMatrix, 2},
    {"EXEC for a matrix", isPlainVector, sets<sgpr::exec>, isMatrix, 4},
    {"a dot product for another instruction", isDotProduct,
     [](In a, In b) { return a.opcode != b.opcode && passesOrRewrites(a, b); },
     usesResult, 3},
    {"an f64 matrix result used", isDoubleMatrix, passesOrRewrites, usesResult,
     2, true},
    {"an f64 matrix result as a factor", isDoubleMatrix, passesFactor, isMatrix,
     2, true},
    {"an f64 matrix result stored", isDoubleMatrix, passesVgpr, isMemory, 9},
    {"a large f64 matrix result used", isLargeDoubleMatrix, passesOrRewrites,
     usesResult, 3, true},
    {"a large f64 matrix result as a factor", isLargeDoubleMatrix, passesFactor,
     isMatrix, 3, true},
    {"a large f64 matrix result stored", isLargeDoubleMatrix, passesVgpr,
     isMemory, 18},
    {"a matrix result as part of an addend", isMatrix, passesOtherAddend,
     isMatrix, 0, true}};

constexpr Hazard gfx90aRows[] = {{"a matrix result used", isOtherMatrix,
                                  passesOrRewrites, usesResult, 3, true},
                                 {"a matrix result as a factor", isOtherMatrix,
                                  passesFactor, isMatrix, 3, true},
                                 {"a matrix's addend overwritten",
                                  isOtherMatrix, overwritesAddend, usesResult,
                                  -1, true}};

constexpr Hazard fromGfx942Rows[] = {
    {"a transcendental's result", isTranscendental, passesVgpr,
     [](In in) { return isVector(in) && !in.isTranscendental; }, 1},
    {"a partly written register", writesPart, passesVgpr, isVector, 1},
    {"a vector result in an SGPR", isVector, passesSgpr, isVector, 2},
    {"a vector result for v_readlane", isVector, passesVgpr, readsLane, 1},
    {"EXEC for a single lane", isVector, sets<sgpr::exec>, isSingleLane, 4},
    {"a wide store's data overwritten", isVectorMemory, overwritesWideData,
     isVector, 2},
    {"a matrix result used", isOtherMatrix, passesOrRewrites, usesResult, 2,
     true},
    {"a matrix result as a factor", isOtherMatrix, passesFactor, isMatrix, 2,
     true},
    {"a matrix core's result used", isInMatrixCore, passesOrRewrites,
     usesResult, 3, true},
    {"a matrix core's result as a factor", isInMatrixCore, passesFactor,
     isMatrix, 3, true},
    {"a matrix core's result as part of an addend", isInMatrixCore,
     passesOtherAddend, isMatrix, 1, true},
    {"a matrix core's addend overwritten", isInMatrixCore, overwritesAddend,
     usesResult, -1, true}};

bool isLongInMatrixCore(In in) { return isInMatrixCore(in) && in.passes > 2; }
constexpr Hazard gfx950Rows[] = {
    {"a matrix core's result used", isLongInMatrixCore, passesOrRewrites,
     usesResult, 4, true},
    {"a matrix core's result as a factor", isLongInMatrixCore, passesFactor,
     isMatrix, 4, true},
    {"EXEC for v_permlane", isVector, sets<sgpr::exec>, isPermute, 4},
    {"a vector result for v_permlane", isVector, passesVgpr, isPermute, 2}};

constexpr Hazard gfx101Rows[] = {
    {"an SGPR that memory is reading, overwritten", isMemory, overwritesSgpr,
     [](In in) { return isScalar(in) || isScalarMemory(in); }, 1, false,
     &sourcesRead},
    {"an SGPR that a scalar load is reading, overwritten", isScalarMemory,
     overwritesSgpr, isVector, 1, false, &scalarWork}};

constexpr Hazard gfx110Rows[] = {{"a transcendental's result", isTranscendental,
                                  passesVgpr, isVector, 6, false,
                                  &resultsWritten}};

constexpr Hazard permuteRows[] = {{"EXEC for v_permlane", isVector,
                                   sets<sgpr::exec>, isPermute, 1, false,
                                   &vectorWork}};

constexpr Hazard wmmaRows[] = {{"a matrix result as a factor", isMatrix,
                                passesFactor, isMatrix, 1, false,
                                &vectorInstructions}};

} // namespace

constexpr Spacing waitStates{
    "s_nop 0", [](In in) -> unsigned {
      return 1 + (isNamed(in, "S_NOP") ? in.immediate.value_or(0) & 15 : 0);
    }};

namespace hazards {
constexpr llvm::ArrayRef<Hazard> gfx9 = gfx9Rows, gfx908 = gfx908Rows,
                                 gfx90a = gfx90aRows,
                                 fromGfx90a = fromGfx90aRows,
                                 fromGfx942 = fromGfx942Rows,
                                 gfx950 = gfx950Rows, gfx101 = gfx101Rows,
                                 gfx110 = gfx110Rows, permutes = permuteRows,
                                 wmma = wmmaRows;
} // namespace hazards

} // namespace kiln::isa
