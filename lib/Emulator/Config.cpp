#include "Emulator/Config.h"

#include "Isa/ChipTables.h"
#include "Support/Diagnostic.h"

namespace kiln::emulator {

llvm::Expected<Config> Config::of(const Target &target) {
  constexpr unsigned lastGeneration = 11;
  isa::ChipTables tables(target, "");
  const isa::ChipRules *chip = isa::ChipRules::of(target);
  if (!chip || tables.generation > lastGeneration)
    return fail("{0} is not emulated; the emulator covers gfx9, gfx10 and "
                "gfx11",
                target.chip());
  return Config{.chip = chip,
                .loadsWholeRegisters =
                    target.amd->hasSramEcc() && target.sramEcc.value_or(true),
                .architectedScratch = tables.has("architected-flat-scratch"),
                .packedWorkItemIds = tables.has("packed-tid"),
                .standardFloat8 = tables.has("gfx950-insts")};
}

} // namespace kiln::emulator
