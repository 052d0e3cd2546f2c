#include "Emulator/Config.h"

#include "Isa/ChipTables.h"
#include "Support/Diagnostic.h"

namespace kiln::emulator {

llvm::Expected<Config> Config::of(const Target &target) {
  isa::ChipTables tables(target, "");
  const isa::ChipRules *chip = isa::ChipRules::of(target);
  if (!chip)
    return fail("{0} is not emulated; the emulator covers gfx9, gfx10, "
                "gfx11 and gfx120x",
                target.chip());
  return Config{.chip = chip,
                .loadsWholeRegisters =
                    target.amd->hasSramEcc() && target.sramEcc.value_or(true),
                .architectedScratch = tables.has("architected-flat-scratch"),
                .packedWorkItemIds = tables.has("packed-tid"),
                .standardFloat8 =
                    tables.has("gfx950-insts") || tables.generation >= 12};
}

std::string Config::features(const Target &target) const {
  // Without true16, "v1.h" would be decoded as "v129".
  bool hasTrue16 = isa::ChipTables(target, "").has("true16");
  return text("+wavefrontsize{0}{1}", waveSize,
              hasTrue16 ? ",+real-true16" : "");
}

} // namespace kiln::emulator
