// The hazards of RDNA, which only LLVM's source describes. Those that `Quirk`
// names are not among them.

#include "Isa/HazardTests.h"

namespace kiln::isa {
namespace {

using namespace tests;
using enum Hazard::Source;

constexpr unsigned enough = Spacing::enough;

bool overwritesSgpr(In a, In b) {
  return llvm::any_of(b.uses, [&](const Use &use) {
    // What s_and_saveexec does to EXEC does not count.
    return use.access == Use::Write && inScalars(use.registers) &&
           (!use.isImplicit || b.isVector()) &&
           a.touches(Use::Read, use.registers);
  });
}
bool writesSgprOperand(In in) {
  return !in.isNamed("V_READ") && llvm::any_of(in.uses, [](const Use &use) {
    return use.access == Use::Write && inScalars(use.registers);
  });
}
bool readsExec(In in) {
  return !in.isVector() && uses(in, Use::Read, sgpr::exec);
}
bool isKnownMemory(Op op) { return op.unit == Unit::VectorMemory; }
bool isBranch(Op op) { return op.kind == Instruction::Branch; }
/// Scalar instructions without a register among their operands have this form.
bool onlyControls(In in) { return in.field(23, 9) == 0b101111111; }

constexpr Spacing vectorInstruction{
    "v_nop", [](In in) -> unsigned { return in.isVector(); }};
// The hardware discards `v_nop` too early for this.
constexpr Spacing vectorWork{"v_mov_b32 v0, v0", [](In in) -> unsigned {
                               return in.isVector() && !in.isNamed("V_NOP");
                             }};
// No more operations than a counter holds can be under way, so these two count
// them.
constexpr Spacing sourcesRead{
    "s_waitcnt_depctr 0xffe3", [](In in) -> unsigned {
      bool waitsForAll =
          in.kind == Instruction::Wait && onlyControls(in) && !in.field(0, 16);
      return in.isVector() || alu::drains(in, alu::memorySources) || waitsForAll
                 ? enough
                 : isMemory(in);
    }};
constexpr Spacing scalarWork{
    "s_mov_b32 null, 0", [](In in) -> unsigned {
      bool ends = in.kind != Instruction::Wait ? !onlyControls(in)
                  : onlyControls(in) ? !in.field(8, 6)
                                     : in.isNamed("LGKM") && !in.field(0, 16);
      return isScalar(in) && ends ? enough : isScalarMemory(in);
    }};
// A later reader of EXEC takes an earlier one's place.
constexpr Spacing execRead{"s_waitcnt_depctr 0xfffe", [](In in) -> unsigned {
                             return (in.isVector() && writesSgprOperand(in)) ||
                                    alu::drains(in, alu::scalarResults) ||
                                    readsExec(in);
                           }};
constexpr Spacing storesDone{"s_waitcnt_vscnt null, 0", [](In in) -> unsigned {
                               return isMemory(in) ||
                                      (in.kind == Instruction::Wait &&
                                       in.isNamed("VSCNT") && !in.field(0, 16));
                             }};
constexpr Spacing atomicStarted{"s_nop 2", [](In in) -> unsigned {
                                  return in.isVector() ||
                                                 in.kind == Instruction::Wait
                                             ? enough
                                             : waitStates.distanceOf(in);
                                }};
// Six vector instructions are enough, and so are two transcendentals. Each kind
// is counted in a part of the distance of its own.
constexpr Spacing resultsWritten{
    "s_waitcnt_depctr 0xfff",
    [](In in) -> unsigned {
      constexpr unsigned transcendental = 8;
      return alu::finishesVgprResults(in)
                 ? enough
                 : in.isVector() + (in.isTranscendental * transcendental);
    },
    [](unsigned distance) { return distance % 8 >= 6 || distance >= 16; }};

constexpr llvm::StringLiteral acrossBranch =
    "LDS and other memory on the two sides of a branch";
constexpr Hazard gfx101Rows[] = {
    {Llvm, "an SGPR that memory is reading, overwritten", isMemory,
     overwritesSgpr, [](Op op) { return isScalar(op) || isScalarMemory(op); },
     enough, false, &sourcesRead},
    {Llvm, "an SGPR that a scalar load is reading, overwritten", isScalarMemory,
     overwritesSgpr, isVector, enough, false, &scalarWork},
    {Llvm, "EXEC overwritten while it is being read",
     [](Op op) { return !op.isVector(); },
     [](In a, In b) { return uses(b, Use::Write, sgpr::exec) && readsExec(a); },
     isVector, 1, false, &execRead},
    {Llvm, acrossBranch, isShared, always, isKnownMemory, 1, false, &storesDone,
     isBranch},
    {Llvm, acrossBranch, isKnownMemory, always, isShared, 1, false, &storesDone,
     isBranch},
    {Llvm, "the mode for denormals changed under a floating-point atomic",
     [](Op op) { return isVectorMemory(op) && op.isNamed("ATOMIC_F"); }, always,
     [](Op op) { return op.isNamed("S_DENORM_MODE"); }, 3, false,
     &atomicStarted},
    {Llvm, "a buffer access after an image's long list of addresses",
     [](Op op) { return op.isNamed("_nsa_"); },
     [](In a, In b) { return a.size >= 16 && b.field(1, 2); },
     [](Op op) { return isKnownMemory(op) && op.isNamed("BUFFER"); }, 1}};

constexpr Hazard gfx110Rows[] = {{Llvm, "a transcendental's result",
                                  isTranscendental, passesVgpr, isVector,
                                  enough, false, &resultsWritten}};

constexpr Hazard fromGfx11Rows[] = {
    {Llvm, "a matrix result as a factor", isMatrix, passesFactor, isMatrix, 1,
     false, &vectorInstruction},
    {Llvm, "the VGPRs given back without a nop before",
     [](Op op) { return op.kind != Instruction::Nop; },
     [](In, In b) { return b.field(0, 8) == 3; },
     [](Op op) { return op.isNamed("S_SENDMSG_gfx"); }, 1}};

constexpr Hazard permuteRows[] = {{Llvm, "EXEC for v_permlane",
                                   isComparisonForExec, always, isPermute, 1,
                                   false, &vectorWork}};

} // namespace

namespace hazards {
constexpr llvm::ArrayRef<Hazard> gfx101 = gfx101Rows, gfx110 = gfx110Rows,
                                 fromGfx11 = fromGfx11Rows,
                                 permutes = permuteRows;
} // namespace hazards

} // namespace kiln::isa
