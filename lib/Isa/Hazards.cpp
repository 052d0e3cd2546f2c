#include "Isa/Hazards.h"

namespace kiln::isa {

constexpr Spacing waitStates{
    "", [](const Instruction &between) -> unsigned {
      return 1 + (between.kind == Instruction::Nop ? between.field(0, 4) : 0);
    }};

llvm::StringRef Hazard::citation() const {
  constexpr llvm::StringRef citations[] = {
      "ISA manual, Manually Inserted Wait States",
      "ISA manual, Dependency Resolution for matrices",
      "ISA manual, Scalar Memory Operations, and LLVM for other memory",
      "LLVM's GCNHazardRecognizer",
      "LLVM asks for this, but the ISA manual does not"};
  return citations[source];
}

} // namespace kiln::isa
