#include "Session/Session.h"
#include "Target/Emulator.h"

#include <gtest/gtest.h>

using namespace kiln;
using namespace kiln::emulator;

extern "C" Open kilnOpenEmulator;

/// Launches three workgroups of 40 threads.
static LaunchReport launch(const std::string &instructions,
                           Launch settings = {}) {
  Request request{.action = "compile"};
  request.inputs.push_back(
      {"k.ll",
       Blob("define amdgpu_kernel void @k() { call void asm sideeffect \"" +
            instructions + "\", \"~{v1},~{s4}\"() ret void }")});
  request.options.set(Option::Target, "gfx942");
  request.options.set(Option::NoCache);
  Result result = Session().run(request);
  std::string problem;
  std::unique_ptr<Gpu> gpu(kilnOpenEmulator("gfx942", problem));
  settings.kernel = settings.kernel.empty() ? "k" : settings.kernel;
  settings.grid = {3, 1, 1};
  settings.block = {40, 1, 1};
  return gpu->load(result.artifacts.at(0).bytes.str(), problem)
      ->launch(settings);
}

TEST(LaunchReport, CountsOnlyWhenAsked) {
  EXPECT_EQ(launch("s_nop 0").counts.instructions, 0U);
  LaunchReport report = launch("s_nop 0", {.threads = 2, .counts = true});
  EXPECT_TRUE(report.findings.empty() && report.refusal.empty());
  // Each wave runs the nop and s_endpgm.
  EXPECT_EQ(report.counts.instructions, 3U * 2);
  EXPECT_EQ(report.counts.activeLanes, 3U * 2 * 40);
}

TEST(LaunchReport, TellsFaultsApart) {
  auto kindOf = [](const char *instructions) {
    return launch(instructions).findings.at(0).kind;
  };
  EXPECT_EQ(kindOf("s_trap 2"), LaunchFinding::Trap);
  EXPECT_EQ(kindOf("ds_read_b32 v1, v0"), LaunchFinding::OutOfBounds);
  EXPECT_EQ(kindOf("ds_swizzle_b32 v1, v0\\0Av_mov_b32 v0, v1"),
            LaunchFinding::MissingWait);
  EXPECT_EQ(kindOf("s_sendmsg 2"), LaunchFinding::NotEmulated);
  EXPECT_EQ(launch("s_branch -1", {.timeoutSeconds = 0.01}).findings.at(0).kind,
            LaunchFinding::Stopped);
  EXPECT_EQ(launch("s_nop 0", {.kernel = "other"}).refusal,
            "the code object has no such kernel");
}
