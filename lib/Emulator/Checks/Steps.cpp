#include "Emulator/Checks/Steps.h"

namespace kiln::emulator {

void Steps::followJump(const Step &step) {
  const isa::Instruction &decoded = step.site.instruction->decoded;
  const Site *&call = calls[step.slot];
  if (decoded.isCall()) {
    // Recursion would make ever more sites, so it leads back to its first.
    const Site *earlier = call;
    while (earlier && earlier->instruction != step.site.instruction)
      earlier = earlier->call;
    call = earlier ? earlier : &*known.insert(step.site).first;
    return;
  }
  std::optional<isa::Registers> target = decoded.first(isa::Use::Read);
  if (decoded.kind != isa::Instruction::Jump || !target)
    return;
  U64 address = step.wave.pair(target->first) - step.wave.loadAddress;
  for (const Site *made = call; made; made = made->call)
    if (made->instruction->end == address) {
      call = made->call;
      return;
    }
}

} // namespace kiln::emulator
