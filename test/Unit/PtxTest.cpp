#include "Binary/Nvidia/Ptx.h"
#include "Binary/Nvidia/PtxasLog.h"

#include <gtest/gtest.h>

using namespace kiln;

TEST(PtxasLog, SkipsWhatItDoesNotKnow) {
  std::vector<KernelReport> kernels = {{"a"}, {"b"}, {"unmentioned"}};
  addSpillsFromLog(
      "ptxas info    : Function properties for a\n"
      "    8 bytes stack frame, 3 quanta, 16 bytes spill stores, 24 bytes "
      "spill loads, 99 bytes spill stores to the moon\n"
      "ptxas info    : Function properties for callee\n"
      "    0 bytes stack frame, 77 bytes spill stores, 77 bytes spill loads\n"
      "ptxas novelty : something else\n"
      "ptxas info    : Function properties for b\r\n"
      "ptxas         .     0 bytes spill loads, 0 bytes spill stores\r\n",
      kernels);
  EXPECT_EQ(kernels[0].spillStoreBytes, 16U);
  EXPECT_EQ(kernels[0].spillLoadBytes, 24U);
  EXPECT_EQ(kernels[1].spillStoreBytes, 0U);
  EXPECT_EQ(kernels[2].spillStoreBytes, std::nullopt);
}

TEST(Ptx, SignaturesAreSizes) {
  auto signatures = ptxSignatures(R"(
    // .entry commented()
    .extern .entry declared(.param .u32 x);
    .visible .entry k(.param .u64 .ptr .global .align 16 p, /* ) */
                      .param .align 8 .b8 s[24], .param .f32 x) .maxntid 64 {}
    .entry bare {})");
  ASSERT_EQ(signatures.size(), 2U);
  EXPECT_EQ(
      signatures[0].arguments,
      (std::vector<KernelArgument>{{"8 bytes"}, {"24 bytes"}, {"4 bytes"}}));
  EXPECT_TRUE(signatures[0].arguments[0].isPointer);
  EXPECT_EQ(signatures[0].block, (std::array<uint32_t, 3>{64, 1, 1}));
  EXPECT_EQ(signatures[1].name, "bare");
}
