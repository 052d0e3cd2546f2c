#include "Target/Occupancy.h"

#include <gtest/gtest.h>
#include <random>

#if __has_include(<cuda_occupancy.h>)
#include <cuda_occupancy.h>
#endif

using namespace kiln;

static Demand randomDemand(std::mt19937 &random, const Target &target) {
  auto upTo = [&](unsigned most) -> unsigned { return random() % (most + 1); };
  return {.registers = 1 + upTo(upTo(1) ? 254 : 63),
          .sgprs = upTo(102),
          .sharedBytes = upTo(2) ? upTo(upTo(3) ? 48 << 10 : 240 << 10) : 0,
          .barriers = upTo(3) ? upTo(1) : upTo(16),
          .waveSize = target.amd ? target.amd->family.waveSize : 32,
          .wgpMode = upTo(1) == 1,
          .blockSize = upTo(1) ? 1 + upTo(1023) : 32 * (1 + upTo(7))};
}

TEST(Occupancy, EqualsNvidiasCalculator) {
#if __has_include(<cuda_occupancy.h>)
  // From "Technical Specifications per Compute Capability" in NVIDIA's guide.
  struct Device {
    int sm, threads, sharedKib;
  };
  constexpr Device devices[] = {
      {52, 2048, 96},   {61, 2048, 96},   {70, 2048, 96},   {75, 1024, 64},
      {80, 2048, 164},  {86, 1536, 100},  {87, 1536, 164},  {88, 1536, 100},
      {89, 1536, 100},  {90, 2048, 228},  {100, 2048, 228}, {103, 2048, 228},
      {110, 1536, 228}, {120, 1536, 100}, {121, 1536, 100}};
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  for (const Device &device : devices) {
    Target target = llvm::cantFail(Target::parse(text("sm_{0}", device.sm)));
    cudaOccDeviceProp chip;
    chip.computeMajor = device.sm / 10;
    chip.computeMinor = device.sm % 10;
    chip.maxThreadsPerBlock = 1024;
    chip.maxThreadsPerMultiprocessor = device.threads;
    chip.regsPerBlock = chip.regsPerMultiprocessor = 65536;
    chip.warpSize = 32;
    chip.numSms = 1;
    chip.sharedMemPerBlock = 48 << 10;
    chip.sharedMemPerMultiprocessor = size_t(device.sharedKib) << 10;
    chip.reservedSharedMemPerBlock = device.sm >= 80 ? 1024 : 0;
    chip.sharedMemPerBlockOptin =
        chip.sharedMemPerMultiprocessor - chip.reservedSharedMemPerBlock;

    for (int trial = 0; trial < 5000; ++trial) {
      Demand demand = randomDemand(random, target);
      cudaOccFuncAttributes kernel;
      kernel.maxThreadsPerBlock = 1024;
      kernel.numRegs = static_cast<int>(demand.registers);
      kernel.numBlockBarriers = static_cast<int>(demand.barriers);
      kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
      kernel.maxDynamicSharedSizeBytes = demand.sharedBytes;
      cudaOccDeviceState state;
      cudaOccResult theirs;
      ASSERT_EQ(cudaOccMaxActiveBlocksPerMultiprocessor(
                    &theirs, &chip, &kernel, &state,
                    static_cast<int>(demand.blockSize), demand.sharedBytes),
                CUDA_OCC_SUCCESS);
      ASSERT_EQ(computeOccupancy(target, demand).waves,
                theirs.activeBlocksPerMultiprocessor *
                    ((demand.blockSize + 31) / 32))
          << target.id() << " trial " << trial;
    }
  }
#else
  ASSERT_EQ(std::getenv("CI"), nullptr) << "cuda_occupancy.h is missing";
  GTEST_SKIP() << "cuda_occupancy.h is missing";
#endif
}

/// The number that comes before `words` in `advice`, or 0.
static unsigned numberBefore(llvm::StringRef advice, llvm::StringRef words) {
  size_t end = advice.find(words);
  unsigned number = 0;
  if (end != llvm::StringRef::npos)
    advice.slice(advice.rfind(' ', end) + 1, end).getAsInteger(10, number);
  return number;
}

TEST(Occupancy, TheNextStepGivesWhatItPromises) {
  std::mt19937 random(2); // NOLINT(bugprone-random-generator-seed)
  for (const Target &target : allTargets()) {
    for (int trial = 0; trial < 300; ++trial) {
      Demand demand = randomDemand(random, target);
      Occupancy before = computeOccupancy(target, demand);
      ASSERT_EQ(before.limitedBy.empty(), before.waves == before.maxWaves);
      if (before.nextStep.empty())
        continue;
      demand.registers -= numberBefore(before.nextStep, " fewer register");
      demand.sgprs -= numberBefore(before.nextStep, " fewer SGPR");
      demand.sharedBytes -= numberBefore(before.nextStep, " fewer shared");
      if (unsigned threads = numberBefore(before.nextStep, " threads"))
        demand.blockSize = threads;
      unsigned after = computeOccupancy(target, demand).waves;
      ASSERT_GT(after, before.waves) << target.id() << ": " << before.nextStep;
      ASSERT_EQ(after,
                numberBefore(before.nextStep, target.amd ? " wave" : " warp"));
    }
  }
}
