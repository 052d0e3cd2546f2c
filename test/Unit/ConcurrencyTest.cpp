// Many threads on one session. scripts/check-threads runs this under TSan.

#include "Session/Session.h"
#include "Support/Files.h"

#include "llvm/Support/FileSystem.h"

#include <gtest/gtest.h>
#include <thread>

using namespace kiln;

static Request compileOf(unsigned variant) {
  Request request{.action = "compile"};
  request.inputs.push_back(
      {"k.ll", Blob(text("define amdgpu_kernel void @a(ptr %p) {{ store i32 "
                         "{0}, ptr %p ret void }\n"
                         "define amdgpu_kernel void @b(ptr %p) {{ store i8 1, "
                         "ptr %p ret void }",
                         variant))});
  request.options.set(Option::Target, "gfx90a,gfx1100");
  if (variant % 3 == 1)
    request.options.set(Option::Split);
  if (variant % 4 == 2)
    request.options.set(Option::Mllvm, "-enable-misched=0");
  return request;
}

static std::string bytesOf(const Result &result) {
  EXPECT_EQ(result.status, Status::Success) << toJson(result.report);
  std::string bytes;
  for (const NamedArtifact &artifact : result.artifacts)
    bytes += artifact.bytes.str();
  return bytes;
}

static void inThreads(unsigned count, llvm::function_ref<void(unsigned)> work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (unsigned thread = 0; thread < count; ++thread)
    threads.emplace_back(work, thread);
}

namespace {
struct Concurrency : testing::Test {
  static constexpr unsigned variants = 8;

  void SetUp() override {
    llvm::SmallString<64> folder;
    ASSERT_FALSE(llvm::sys::fs::createUniqueDirectory("kiln-test", folder));
    options.set(Option::CacheDir, folder.str().str());
    options.set(Option::Jobs, "3");
    Options uncached;
    uncached.set(Option::NoCache);
    Session serial(uncached);
    for (unsigned variant = 0; variant < variants; ++variant)
      expected.push_back(bytesOf(serial.run(compileOf(variant))));
  }
  void TearDown() override {
    EXPECT_FALSE(
        llvm::sys::fs::remove_directories(options.text(Option::CacheDir)));
  }

  Options options;
  std::vector<std::string> expected;
};
} // namespace

TEST_F(Concurrency, SessionsShareAFolderThatKeepsOverflowing) {
  options.set(Option::CacheSize, "30000");
  std::array sessions = {Session(options), Session(options)};
  inThreads(8, [&](unsigned thread) {
    for (unsigned step = 0; step < 2 * variants; ++step) {
      unsigned variant = (step + thread / 4) % variants;
      EXPECT_EQ(bytesOf(sessions[thread % 2].run(compileOf(variant))),
                expected[variant]);
    }
  });
}

TEST_F(Concurrency, CancellingOneRequestSparesItsTwins) {
  Session session(options);
  for (unsigned variant = 0; variant < variants; ++variant) {
    std::atomic<bool> cancelled = false;
    inThreads(5, [&](unsigned thread) {
      Request request = compileOf(variant);
      if (thread == 0) {
        request.cancelled = &cancelled;
        session.run(request);
      } else if (thread == 1) {
        std::this_thread::sleep_for(std::chrono::milliseconds(variant));
        cancelled = true;
      } else {
        EXPECT_EQ(bytesOf(session.run(request)), expected[variant]);
      }
    });
  }
}
