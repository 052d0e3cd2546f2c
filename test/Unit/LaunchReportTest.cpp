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
  EXPECT_TRUE(launch("s_nop 0").profile.empty());
  LaunchReport report =
      launch("v_nop\\0Av_mov_b32 v1, 0", {.threads = 2, .profiles = true});
  EXPECT_TRUE(!report.fault && report.refusal.empty());
  Counts sum;
  for (const CountedInstruction &one : report.profile)
    sum += one.counts;
  // Each wave runs s_endpgm too, which has no lanes.
  EXPECT_EQ(sum.allInstructions(), 3U * 3);
  EXPECT_EQ(sum.activeLanes, 3U * 2 * 40);
}

TEST(LaunchReport, TellsFaultsApart) {
  auto kindOf = [](const char *instructions, const Launch &settings = {}) {
    std::optional<LaunchFinding> fault = launch(instructions, settings).fault;
    return fault ? std::optional(fault->kind) : std::nullopt;
  };
  EXPECT_EQ(kindOf("s_trap 2"), LaunchFinding::Trap);
  EXPECT_EQ(kindOf("ds_read_b32 v1, v0"), LaunchFinding::OutOfBounds);
  EXPECT_EQ(kindOf("ds_swizzle_b32 v1, v0\\0Av_mov_b32 v0, v1"),
            LaunchFinding::MissingWait);
  EXPECT_EQ(kindOf("s_sendmsg 2"), LaunchFinding::NotEmulated);
  EXPECT_EQ(kindOf("s_branch -1", {.timeoutSeconds = 0.01}),
            LaunchFinding::Stopped);
  EXPECT_EQ(launch("s_nop 0", {.kernel = "other"}).refusal,
            "the code object has no such kernel");
}
