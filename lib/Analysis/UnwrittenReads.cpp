// Finds operands that nothing has written on any path. Compilers read such
// registers on purpose where the bits do not matter: they move and spill
// undefined values, merge lanes into them, and leave part of a wide operand
// undefined. So an operand counts only if all of it is unwritten, and only in
// an instruction whose result depends on all of it. A move passes the lack on.

#include "Analysis/Checks.h"
#include "Analysis/RegisterSet.h"

namespace kiln::analysis {
namespace {
enum class Need : uint8_t { All, Nothing, Address, Copy };
} // namespace

static Need needOf(const Instruction &instruction) {
  auto isAny = [&](std::initializer_list<llvm::StringRef> parts) {
    return llvm::any_of(
        parts, [&](llvm::StringRef part) { return instruction.isNamed(part); });
  };
  if (isAny({"S_MOV_B", "V_MOV_B", "V_ACCVGPR", "READFIRSTLANE"}) &&
      !instruction.hasDpp)
    return Need::Copy;
  if (isAny({"_MOV_B", "MOVREL", "LANE", "_AND", "_OR", "CNDMASK", "CSELECT",
             "_PERM", "V_BFI", "V_PACK", "S_PACK", "V_DUAL", "V_SWAP", "BITOP",
             "SCRATCH_STORE"}))
    return Need::Nothing;
  return isAny({"BUFFER_STORE"}) ? Need::Address : Need::All;
}

static RegisterSet writtenAtStart(const CheckedCode &code,
                                  const CheckedKernel *kernel) {
  RegisterSet written;
  if (!kernel) {
    for (RegisterFile file : {Vgprs, Agprs, Sgprs})
      written.addFile(file);
    return written;
  }
  const isa::ChipTables &tables = code.routines.tables();
  const KernelDescriptor &descriptor = kernel->descriptor;
  written.add({.file = Sgprs,
               .count = uint16_t(descriptor.initialSgprs -
                                 (descriptor.hasScratch &&
                                  tables.has("architected-flat-scratch")))});
  written.add({.file = Vgprs,
               .count = uint16_t(
                   tables.has("packed-tid") ? 1 : descriptor.numberedAxes)});
  // The hardware sets these, or they are no concern of the kernel's.
  written.add({.file = Sgprs,
               .first = isa::sgpr::firstTrapTemporary,
               .count = isa::sgpr::end - isa::sgpr::firstTrapTemporary});
  return written;
}

void checkUnwrittenReads(const CheckedCode &code, Problems &problems) {
  const FlowGraph &graph = code.graph;
  std::vector<RegisterSet> states(graph.blocks.size());
  for (auto [entry, kernel] : llvm::zip(graph.entries, code.kernels))
    if (entry)
      states[*entry].join(writtenAtStart(code, kernel));
  auto advance = [&](const Step &step, RegisterSet &written, Problems &found) {
    const Instruction &instruction = *step.instruction;
    for (const Use &use : instruction.uses) {
      if (use.access != Use::Read || written.hasAny(use.registers))
        continue;
      Need need = needOf(instruction);
      if (need == Need::Copy)
        return;
      bool isData = &use == instruction.uses.begin();
      if (need == Need::Nothing || (need == Need::Address && isData))
        continue;
      found.push_back({Finding::Uninitialized, &step,
                       text(" reads {0}, which has been given no value on any "
                            "path from the kernel's start",
                            use.registers.name())});
      written.add(use.registers);
      break;
    }
    for (const Use &use : instruction.uses)
      if (use.access == Use::Write)
        written.add(use.registers);
    if (isOpaqueCall(graph, step) || instruction.indexesRegisters ||
        instruction.kind == Instruction::Unknown)
      written = writtenAtStart(code, nullptr);
  };
  followPaths(graph, std::move(states), problems, advance);
}

} // namespace kiln::analysis
