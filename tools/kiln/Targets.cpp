// `kiln targets`.

#include "Commands.h"
#include "Console.h"

#include "Binary/Nvidia/Ptx.h"

#include "llvm/ADT/StringExtras.h"

namespace kiln {

static std::vector<std::string> rowOf(const AmdChip &chip) {
  const AmdFamily &family = chip.family;
  std::vector<llvm::StringRef> features;
  if (chip.hasSramEcc())
    features.emplace_back("sramecc");
  if (chip.hasXnack())
    features.emplace_back("xnack");
  return {chip.name.str(),
          family.name.str(),
          text("{0}{1}", family.waveSize, family.hasWgp ? ", 64" : ""),
          std::to_string(family.wavesPerSimd),
          std::to_string(family.vgprsPerSimd),
          text("{0} KiB", family.ldsPerComputeUnit / 1024),
          llvm::join(features, ", ")};
}

static std::vector<std::string> rowOf(const Target &target) {
  const NvidiaChip &chip = *target.nvidia;
  return {target.id(), chip.family.str(), std::to_string(chip.warpsPerSm),
          text("{0} KiB", chip.sharedKibPerSm),
          ptxVersionName(target.firstPtxVersion())};
}

int runTargets(const Invocation & /*invocation*/) {
  std::vector<std::vector<std::string>> amd = {{"AMD", "family", "wave size",
                                                "waves/SIMD", "VGPRs/SIMD",
                                                "LDS/CU", "features"}};
  std::vector<std::vector<std::string>> nvidia = {
      {"NVIDIA", "family", "warps/SM", "shared/SM", "first PTX"}};
  for (const Target &target : allTargets()) {
    if (target.amd)
      amd.push_back(rowOf(*target.amd));
    else
      nvidia.push_back(rowOf(target));
  }
  printColumns(llvm::outs(), "lllrrrl", amd);
  llvm::outs() << "\nA feature is set as in gfx90a:sramecc+:xnack-; without, "
                  "the code runs either way.\n\n";
  printColumns(llvm::outs(), "llrrr", nvidia);
  llvm::outs() << "\nkiln writes PTX for all of these, and cubins for those "
                  "that ptxas accepts (CUDA 13: from sm_75).\n";
  return 0;
}

} // namespace kiln
