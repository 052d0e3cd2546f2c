// The hazards of CDNA's matrix instructions and dot products. Where a row adds
// passes, they are those of the first instruction.

#include "Isa/HazardTests.h"

namespace kiln::isa {
namespace {

using namespace tests;
using enum Hazard::Source;

constexpr bool plusPasses = true;

bool isDotProduct(Op op) { return op.isDotProduct && isPlainVector(op); }
bool isDouble(Op op) { return isMatrix(op) && op.isNamed("_F64"); }
bool isSmallDouble(Op op) { return isDouble(op) && op.isNamed("4X4X4"); }
bool isLargeDouble(Op op) { return isDouble(op) && !isSmallDouble(op); }
bool isNarrow(Op op) { return isMatrix(op) && !isDouble(op); }
/// From gfx942 on, products of f32 and f64 run outside of the matrix core.
bool isSingle(Op op) {
  llvm::StringRef factors = op.opcode.substr(op.opcode.find('X'));
  return isMatrix(op) && factors.contains("F32") && !factors.contains("XF32");
}
bool isInCore(Op op) { return isNarrow(op) && !isSingle(op); }
bool isOutsideCore(Op op) { return isMatrix(op) && !isInCore(op); }
bool usesResult(Op op) { return isPlainVector(op) || isMemory(op); }
bool readsAgpr(Op op) { return op.isNamed("V_ACCVGPR_READ"); }
bool writesAgpr(Op op) { return op.isNamed("V_ACCVGPR_WRITE"); }
bool fillsAgprs(Op op) { return isMatrix(op) || writesAgpr(op); }

bool passesAddend(In a, In b) {
  const Use *addend = addendOf(b);
  return addend && a.touches(Use::Write, addend->registers);
}
bool passesSameAddend(In a, In b) {
  return passesAddend(a, b) && addendOf(b)->registers == a.first(Use::Write);
}
bool passesOtherAddend(In a, In b) {
  return passesAddend(a, b) && !passesSameAddend(a, b);
}
bool overwritesAddend(In a, In b) { return passesAddend(b, a); }
template <bool (*Link)(In, In)>
bool ofTwoPasses(In a, In b) {
  return a.passes == 2 && Link(a, b);
}
template <bool (*Link)(In, In)>
bool ofMorePasses(In a, In b) {
  return a.passes > 2 && Link(a, b);
}

constexpr llvm::StringLiteral used = "a matrix result used",
                              asFactor = "a matrix result as a factor",
                              asAddend = "a matrix result as an addend",
                              asPartOfAddend =
                                  "a matrix result as part of an addend",
                              addendOverwritten =
                                  "a matrix's addend overwritten",
                              forMatrix = "a vector result for a matrix";

constexpr Hazard gfx908Rows[] = {
    {MatrixTable, forMatrix,
     [](Op op) { return isPlainVector(op) && !writesAgpr(op); }, passesVgpr,
     fillsAgprs, 2},
    {MatrixTable, "EXEC for a matrix", isPlainVector, sets<sgpr::exec>,
     fillsAgprs, 4},
    {MatrixTable, asFactor, isMatrix, passesFactor, isMatrix, 4},
    {MatrixTable, asPartOfAddend, isMatrix, passesOtherAddend, isMatrix, 2},
    {MatrixTable, used, isMatrix, passesVgpr, readsAgpr, 2, plusPasses},
    {MatrixTable, "a matrix result overwritten", isMatrix, rewritesVgpr,
     writesAgpr, -1, plusPasses},
    {MatrixTable, addendOverwritten, isMatrix, overwritesAddend, writesAgpr, -3,
     plusPasses},
    {MatrixTable, "an AGPR as an addend", writesAgpr, passesAddend, isMatrix,
     1},
    {MatrixTable, "an AGPR as a factor", writesAgpr, passesFactor, isMatrix, 3},
    {MatrixTable, "an AGPR read back", writesAgpr, passesVgpr, readsAgpr, 3},
    {Llvm, "an AGPR's value for memory", readsAgpr, passesVgpr, isMemory, 2},
    {Llvm, "a vector result for memory, past an AGPR's move", isPlainVector,
     passesVgpr, isMemory, 2, false, &waitStates,
     [](Op op) { return readsAgpr(op) || writesAgpr(op); }}};

constexpr Hazard fromGfx90aRows[] = {
    {MatrixTable, forMatrix, isPlainVector, passesVgpr, isMatrix, 2},
    {MatrixTable, "EXEC for a matrix", isPlainVector, sets<sgpr::exec>,
     isMatrix, 4},
    {MatrixTable, "a dot product's result", isDotProduct,
     [](In a, In b) {
       return a.opcode == b.opcode ? passesFactor(a, b)
                                   : passesOrRewrites(a, b);
     },
     usesResult, 3},
    {MatrixTable, used, isSmallDouble, passesOrRewrites, usesResult, 6},
    {MatrixTable, used, isSmallDouble, passesVgpr, isMemory, 9},
    {MatrixTable, asFactor, isSmallDouble, passesFactor, isMatrix, 6},
    {MatrixTable, asAddend, isSmallDouble, passesAddend, isSmallDouble, 4},
    {MatrixTable, asPartOfAddend, isSmallDouble, passesOtherAddend, isDouble,
     4},
    {MatrixTable, used, isLargeDouble, passesOrRewrites, usesResult, 11},
    {MatrixTable, used, isLargeDouble, passesVgpr, isMemory, 18},
    {MatrixTable, asFactor, isLargeDouble, passesFactor, isMatrix, 11},
    {MatrixTable, asPartOfAddend, isLargeDouble, passesOtherAddend, isDouble,
     9},
    {Llvm, "an f64 multiply-add after an f64 matrix", isDouble, always,
     [](Op op) { return op.isNamed("V_FMA_F64") || op.isNamed("V_FMAC_F64"); },
     2}};

constexpr Hazard gfx90aRows[] = {
    {MatrixTable, used, isNarrow, passesOrRewrites, usesResult, 3, plusPasses},
    {MatrixTable, asFactor, isNarrow, passesFactor, isMatrix, 3, plusPasses},
    {MatrixTable, asPartOfAddend, isNarrow, passesOtherAddend, isMatrix, 0,
     plusPasses},
    {MatrixTable, asPartOfAddend, isNarrow, passesOtherAddend, isDouble, 1,
     plusPasses},
    {MatrixTable, addendOverwritten, isNarrow, overwritesAddend, usesResult, -1,
     plusPasses},
    {Llvm, "a vector result for memory, past an f64 matrix", isPlainVector,
     passesVgpr, isMemory, 2, false, &waitStates, isDouble}};

constexpr Hazard fromGfx942Rows[] = {
    {MatrixTable, used, isSingle, passesOrRewrites, usesResult, 2, plusPasses},
    {MatrixTable, asFactor, isSingle, passesFactor, isMatrix, 2, plusPasses},
    {MatrixTable, asPartOfAddend, isSingle, passesOtherAddend, isOutsideCore, 0,
     plusPasses},
    {MatrixTable, asPartOfAddend, isSmallDouble, passesOtherAddend, isSingle,
     4},
    {MatrixTable, asPartOfAddend, isLargeDouble, passesOtherAddend, isSingle,
     9},
    {MatrixTable, used, isInCore, passesOrRewrites, usesResult, 3, plusPasses},
    {MatrixTable, asFactor, isInCore, passesFactor, isMatrix, 3, plusPasses},
    {MatrixTable, asPartOfAddend, isInCore, passesOtherAddend, isMatrix, 1,
     plusPasses},
    {MatrixTable, asAddend, isNarrow, ofTwoPasses<passesSameAddend>, isMatrix,
     2},
    {MatrixTable, addendOverwritten, isInCore, overwritesAddend, usesResult, -1,
     plusPasses}};

constexpr Hazard gfx950Rows[] = {
    {MatrixTable, used, isInCore, ofMorePasses<passesOrRewrites>, usesResult, 4,
     plusPasses},
    {MatrixTable, asFactor, isInCore, ofMorePasses<passesFactor>, isMatrix, 4,
     plusPasses},
    {MatrixTable, asPartOfAddend, isInCore, passesOtherAddend, isInCore, 2,
     plusPasses},
    {MatrixTable, asPartOfAddend, isInCore, ofMorePasses<passesOtherAddend>,
     isOutsideCore, 2, plusPasses},
    {MatrixTable, used, isLargeDouble, passesVgpr, isPlainVector, 19},
    {MatrixTable, asFactor, isLargeDouble, passesFactor, isMatrix, 19},
    {MatrixTable, asPartOfAddend, isLargeDouble, passesOtherAddend,
     isOutsideCore, 17}};

} // namespace

namespace hazards::matrices {
constexpr llvm::ArrayRef<Hazard> gfx908 = gfx908Rows, gfx90a = gfx90aRows,
                                 fromGfx90a = fromGfx90aRows,
                                 fromGfx942 = fromGfx942Rows,
                                 gfx950 = gfx950Rows;
} // namespace hazards::matrices

} // namespace kiln::isa
