// The small parts that info, diff and the page are made of.

#include "Binary/Functions.h"
#include "Binary/Nvidia/Ptx.h"
#include "Binary/Nvidia/PtxKernels.h"
#include "Support/Demangle.h"
#include "Support/LineDiff.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"

#include <gtest/gtest.h>
#include <random>

using namespace kiln;
using llvm::StringRef;
using Lines = std::vector<std::string>;

TEST(Demangle, AgreesWithLlvm) {
  const char *symbol = "_ZN4blas4axpyIfLi4EEEvPT_PKS1_";
  EXPECT_EQ(demangled(symbol), llvm::demangle(symbol));
  EXPECT_EQ(functionName(symbol), "blas::axpy<float, 4>");
  EXPECT_EQ(demangled("_Zbad"), "_Zbad");
}

TEST(Demangle, TakesParametersApart) {
  auto types = [](StringRef symbol) {
    return functionParts(symbol)
        .value_or(FunctionParts{"", {"none"}})
        .parameterTypes;
  };
  EXPECT_EQ(types("_ZN4blas4axpyIfLi4EEEvPT_PKS1_"),
            (Lines{"float*", "float const*"}));
  EXPECT_EQ(types("_Z1fIJif1PIiiEEEvDpT_"),
            (Lines{"int", "float", "P<int, int>"}));
  EXPECT_EQ(types("_Z1fv"), Lines());
  EXPECT_EQ(types("plain"), Lines{"none"});
}

TEST(Demangle, GivesUpOnEndlessNames) {
  // Each parameter is a pair of the one before.
  std::string doubling = "_Z1f1PIiiE";
  for (char index : StringRef("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
    doubling += text("S_IS{0}_S{0}_E", index);
  EXPECT_EQ(demangled(doubling), doubling);
  EXPECT_EQ(functionName(doubling), "f");
  EXPECT_FALSE(functionParts(doubling));
  std::string deep = "_Z1f" + std::string(1'000'000, 'P') + "i";
  EXPECT_EQ(demangled(deep), deep);
  EXPECT_EQ(demangled("_Z1f" + std::string(11'000, 'P') + "i"),
            "f(int" + std::string(11'000, '*') + ")");
}

static Lines applyHunks(const Lines &before, StringRef hunks, size_t &changes) {
  Lines after;
  size_t next = 0;
  for (StringRef line : llvm::split(hunks, '\n')) {
    if (line.consume_front("@@ -")) {
      size_t start = 0;
      line.consumeInteger(10, start);
      while (next + 1 < start)
        after.push_back(before[next++]);
    } else if (!line.empty()) {
      if (line[0] != '+')
        EXPECT_EQ(line.drop_front(), before[next++]);
      if (line[0] != '-')
        after.push_back(line.drop_front().str());
      changes += line[0] == ' ' ? 0 : 1;
    }
  }
  llvm::append_range(after, llvm::drop_begin(before, next));
  return after;
}

static size_t fewestChanges(const Lines &before, const Lines &after) {
  std::vector common(before.size() + 1, std::vector<size_t>(after.size() + 1));
  for (size_t x = 0; x < before.size(); ++x)
    for (size_t y = 0; y < after.size(); ++y)
      common[x + 1][y + 1] = before[x] == after[y]
                                 ? common[x][y] + 1
                                 : std::max(common[x][y + 1], common[x + 1][y]);
  return before.size() + after.size() - (2 * common.back().back());
}

TEST(LineDiff, IsShortestAndGivesTheNewLines) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    std::mt19937 random(seed);
    bool large = seed < 2;
    Lines before(large ? 6000 : random() % 60);
    for (std::string &line : before)
      line = std::to_string(random() % 9);
    Lines after = before;
    for (size_t edits = large ? 9000 : random() % 12; edits > 0; --edits)
      if (random() % 2 && !after.empty())
        after.erase(after.begin() + (random() % after.size()));
      else
        after.insert(after.begin() + (random() % (after.size() + 1)),
                     std::to_string(random() % 12));
    size_t changes = 0;
    ASSERT_EQ(applyHunks(before, diffLines(before, after), changes), after)
        << seed;
    ASSERT_TRUE(large || changes == fewestChanges(before, after)) << seed;
  }
}

TEST(OccupancyCurve, AgreesWithEachLaunch) {
  for (const Target &target : allTargets()) {
    Demand demand{.registers = 40,
                  .sgprs = 90,
                  .sharedBytes = 5000,
                  .waveSize = target.amd ? target.amd->family.waveSize : 32,
                  .wgpMode = true};
    for (Limit limit : {Limit::Registers, Limit::Shared, Limit::BlockSize}) {
      uint64_t first = 1;
      for (auto [last, waves] : occupancyCurve(target, demand, limit)) {
        for (uint64_t amount : {first, (first + last) / 2, last}) {
          Demand launch = demand;
          if (limit == Limit::Shared)
            launch.sharedBytes = amount;
          else
            (limit == Limit::Registers ? launch.registers : launch.blockSize) =
                amount;
          EXPECT_EQ(computeOccupancy(target, launch).waves, waves)
              << target.id();
        }
        first = last + 1;
      }
      EXPECT_GT(first, 255U);
    }
  }
}

TEST(PtxFunctions, PassOverCommentsAndDeclarations) {
  StringRef ptx = R"(// .entry inComment() {}
    .file 1 "a .entry inString() {}"
    .extern .func (.param .b32 r) declared(.param .b32 x);
    .func (.param .b32 r) helper() { { ret; } }
    .visible .entry first() .pragma "nounroll"; { ret; } /* over
    .entry inBlock() {}
    lines */ .entry second(.param .u64 p) { ret; })";
  Lines kernels;
  for (const KernelSignature &kernel : ptxSignatures(ptx))
    kernels.push_back(kernel.name);
  EXPECT_EQ(kernels, (Lines{"first", "second"}));
  auto functions = ptxFunctions(ptx);
  EXPECT_EQ(functions.size(), 3U);
  EXPECT_EQ(functions["helper"], ".func (.param .b32 r) helper() { { ret; } }");
}
