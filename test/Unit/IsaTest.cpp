// The encodings are those that llvm-mc gives for the text beside them.

#include "Isa/ChipRules.h"
#include "Isa/Decoder.h"

#include "llvm/ADT/StringExtras.h"

#include <gtest/gtest.h>

using namespace kiln;
using namespace kiln::isa;

static Target chipNamed(llvm::StringRef name) {
  return llvm::cantFail(Target::parse(name));
}

static Instruction decode(llvm::StringRef chip,
                          llvm::ArrayRef<uint32_t> words) {
  ChipTables tables(chipNamed(chip), chip.starts_with("gfx9")
                                         ? "+wavefrontsize64"
                                         : "+wavefrontsize32");
  return Decoder(tables).decode(
      {reinterpret_cast<const char *>(words.data()), 4 * words.size()});
}

static std::string waitsOf(llvm::StringRef chip, uint32_t word) {
  const ChipRules &rules = *ChipRules::of(chipNamed(chip));
  std::vector<std::string> parts;
  for (auto [counter, count] :
       llvm::zip(rules.counters, rules.waitsOf(decode(chip, word))))
    if (count < counter.max)
      parts.push_back(counter.name.str() + "=" + std::to_string(count));
  return llvm::join(parts, " ");
}

static std::string usesOf(const Instruction &instruction) {
  std::vector<std::string> parts;
  for (const Use &use : instruction.uses)
    parts.push_back("rwk"[use.access] + (":" + use.registers.name()));
  return llvm::join(parts, " ");
}

TEST(Isa, ReadsEachChipsWaits) {
  EXPECT_EQ(waitsOf("gfx942", 0xbf8c8373), "vmcnt=35 lgkmcnt=3");
  EXPECT_EQ(waitsOf("gfx942", 0xbf8ccf2f), "expcnt=2");
  EXPECT_EQ(waitsOf("gfx1030", 0xbf8ca173), "vmcnt=35 lgkmcnt=33");
  EXPECT_EQ(waitsOf("gfx1030", 0xbbfd0005), "vscnt=5");
  EXPECT_EQ(waitsOf("gfx1100", 0xbf898e11), "vmcnt=35 lgkmcnt=33 expcnt=1");
  EXPECT_EQ(waitsOf("gfx1100", 0xbf8a0000),
            "vmcnt=0 lgkmcnt=0 expcnt=0 vscnt=0");
  EXPECT_EQ(waitsOf("gfx1201", 0xbfc80203), "loadcnt=2 dscnt=3");
  EXPECT_EQ(waitsOf("gfx1201", 0xbfc90405), "storecnt=4 dscnt=5");
  EXPECT_EQ(waitsOf("gfx1201", 0xbfc70000), "kmcnt=0");
  // s_wait_alu 0xfffe
  EXPECT_EQ(waitsOf("gfx1201", 0xbf88fffe), "");
}

TEST(Isa, HasARowForEachChipFromGfx9ToGfx120) {
  for (const AmdChip &chip : amdChips()) {
    const ChipRules *rules = ChipRules::of(chipNamed(chip.name));
    bool isCovered =
        !chip.name.starts_with("gfx8") && !chip.name.starts_with("gfx125");
    ASSERT_EQ(rules != nullptr, isCovered) << chip.name.str();
    for (unsigned event = VectorLoad; rules && event <= Exported; event *= 2)
      EXPECT_EQ(llvm::count_if(rules->counters,
                               [&](const Counter &counter) {
                                 return counter.events & event;
                               }),
                1)
          << chip.name.str();
  }
}

TEST(Isa, KnowsImplicitAndTiedOperands) {
  // v_addc_co_u32 v0, vcc, v1, v2, vcc
  EXPECT_EQ(usesOf(decode("gfx942", 0x38000501)),
            "w:v0 r:v1 r:v2 r:vcc r:exec w:vcc");
  // v_dual_fmac_f32 v4, v26, v26 :: v_dual_fmac_f32 v5, v29, v29
  EXPECT_EQ(usesOf(decode("gfx1100", {0xc800351a, 0x04043b1d})),
            "w:v4 w:v5 r:v26 r:v26 r:v4 r:v29 r:v29 r:v5 r:mode r:exec_lo");
}
