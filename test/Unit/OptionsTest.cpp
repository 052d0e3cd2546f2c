#include "Job/Options.h"
#include "Support/Text.h"

#include <gtest/gtest.h>

using namespace kiln;

static std::string canonical(Option option, llvm::StringRef value) {
  Options options;
  if (llvm::errorToBool(options.parse(infoOf(option).key, value)))
    return "refused";
  return options.text(option).str();
}

TEST(Options, HaveOneSpellingEach) {
  EXPECT_EQ(canonical(Option::CacheSize, "1.5 GiB"), "1610612736");
  EXPECT_EQ(canonical(Option::DynamicShared, "48k"), "49152");
  EXPECT_EQ(canonical(Option::PtxVersion, "8.7"), "87");
  EXPECT_EQ(canonical(Option::PtxVersion, "87"), "87");
  EXPECT_EQ(canonical(Option::SkipOpt, "TRUE"), "1");
  EXPECT_EQ(canonical(Option::Emit, "ASM"), "asm");
}

TEST(Options, RefuseWhatIsUnclear) {
  for (const char *size : {"", "-1", "1.5", "1,000", "nan", "1e99", "k"})
    EXPECT_EQ(canonical(Option::CacheSize, size), "refused") << size;
  EXPECT_EQ(canonical(Option::MinOccupancy, "50"), "refused");
  EXPECT_EQ(canonical(Option::Jobs, "0"), "refused");
  EXPECT_EQ(canonical(Option::Features, "+cumode"), "refused");
}

TEST(Text, NamesFromFilesStayText) {
  EXPECT_EQ(safeFileName("../../etc/x"), "_.._.._etc_x");
  EXPECT_EQ(printable("a\033[2Jb\n"), "a\\x1b[2Jb\\x0a");
}
