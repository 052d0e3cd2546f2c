#include "JobRunner/Jobs.h"
#include "Support/Wire.h"

#include <gtest/gtest.h>

using namespace kiln;

namespace {
/// Changes the values inside an object one after the other, however deep they
/// lie, and calls `changed` after each.
struct Changer {
  std::function<void()> changed;

  template <wire::Scalar T>
  void visit(T &value) {
    value = static_cast<T>(static_cast<uint64_t>(value) == 0);
    changed();
  }
  void visit(std::string &value) {
    value += "x";
    changed();
  }
  void visit(Blob &value) {
    value = Blob(value.str().str() + "x");
    changed();
  }
  template <typename T>
  void visit(std::vector<T> &values) {
    values.emplace_back();
    changed();
    visit(values.back());
  }
  template <typename T>
  void visit(std::optional<T> &value) {
    value.emplace();
    changed();
    visit(*value);
  }
  template <typename T, size_t Size>
  void visit(std::array<T, Size> &values) {
    for (T &value : values)
      visit(value);
  }
  template <typename... Kinds>
  void visit(std::variant<Kinds...> &value) {
    ((value = Kinds(), changed(), visit(std::get<Kinds>(value))), ...);
  }
  template <wire::Record T>
  void visit(T &record) {
    std::apply([&](auto &...member) { (visit(member), ...); },
               membersOf(record));
  }
  /// These are in a key by their content.
  void visit(Tools &) {}
};
} // namespace

TEST(Job, HasEveryMemberInItsKey) {
  Job job{AnonymizeTask{"not the first task"}};
  std::set<std::string> keys = {describeJob(job, {}, "")};
  Changer{[&] {
    ASSERT_TRUE(keys.insert(describeJob(job, {}, "")).second)
        << "change " << keys.size() << " leaves the key as it was";
    std::optional<Job> received = wire::decode<Job>(Blob(wire::encode(job)));
    ASSERT_TRUE(received);
    EXPECT_EQ(describeJob(*received, {}, ""), describeJob(job, {}, ""));
  }}.visit(job);
  EXPECT_GT(keys.size(), 2 * optionCount + 50);
}

TEST(Job, HasToolsInItsKeyByContent) {
  Job job;
  std::string key = describeJob(job, {Digest::of("ptxas")}, "clang");
  EXPECT_NE(key, describeJob(job, {Digest::of("another")}, "clang"));
  EXPECT_NE(key, describeJob(job, {Digest::of("ptxas")}, "another"));
  job.tools.ptxas = "/elsewhere/ptxas";
  EXPECT_EQ(key, describeJob(job, {Digest::of("ptxas")}, "clang"));
}

TEST(Job, IsRefusedIfTruncatedOrOfAnUnknownTask) {
  std::string bytes = wire::encode(Job{
      CompileTask{.target = "gfx942", .replacement = Replacement{Stage::Asm}},
      {Format::LlvmText, Blob("text")}});
  EXPECT_TRUE(wire::decode<Job>(Blob(bytes)));
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_FALSE(wire::decode<Job>(Blob(bytes.substr(0, size)))) << size;
  bytes[0] = std::variant_size_v<Task>;
  EXPECT_FALSE(wire::decode<Job>(Blob(bytes)));
}
