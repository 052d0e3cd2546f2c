#include "Analysis/Descriptors.h"

namespace kiln::analysis {

std::optional<Excess> findExcess(const AmdFamily &family,
                                 const rewrite::Usage &usage,
                                 const KernelDescriptor &descriptor) {
  const RegisterCounts &used = usage.counts;
  // The descriptor counts SGPRs in eights, and a wave gets them in sixteens.
  unsigned sgprs = llvm::alignTo(descriptor.sgprs, 16);
  if (family.allocatesSgprs() && used[Sgprs] <= sgprs &&
      used[Sgprs] + usage.topSgprs > sgprs)
    return Excess{Sgprs,
                  text("{0} SGPRs, of which the highest {1} are {2}", sgprs,
                       usage.topSgprs,
                       usage.topSgprs == 2 ? "VCC" : "special registers"),
                  ".amdhsa_next_free_sgpr", true};
  if (family.allocatesSgprs() && used[Sgprs] > sgprs)
    return Excess{Sgprs, text("{0} SGPRs", sgprs), ".amdhsa_next_free_sgpr"};
  bool sharesFile = family.accumulators == Accumulators::SharedFile;
  unsigned firstAgpr = sharesFile ? descriptor.accumulatorOffset : 0;
  if (used[Vgprs] > descriptor.vgprs && !sharesFile)
    return Excess{Vgprs, text("{0} VGPRs", descriptor.vgprs),
                  ".amdhsa_next_free_vgpr"};
  if (unsigned vgprs = std::min(firstAgpr, descriptor.vgprs);
      sharesFile && used[Vgprs] > vgprs)
    return Excess{Vgprs, text("{0} VGPRs", vgprs), ".amdhsa_accum_offset"};
  if (unsigned agprs = descriptor.vgprs - std::min(firstAgpr, descriptor.vgprs);
      used[Agprs] > agprs)
    return Excess{Agprs, text("{0} AGPRs", agprs), ".amdhsa_next_free_vgpr"};
  return std::nullopt;
}

} // namespace kiln::analysis
