// Myers, "An O(ND) Difference Algorithm and Its Variations", 1986.

#include "Support/LineDiff.h"

#include "Support/Diagnostic.h"

using Lines = llvm::ArrayRef<std::string>;

namespace kiln {

/// Steps are ' ' to keep a line, '-' to drop one and '+' to add one. To bound
/// time and memory, this stops after a number of changes, and then returns the
/// steps that got furthest.
static std::string nextSteps(Lines before, Lines after) {
  constexpr int64_t mostChanges = 2000;
  auto width = static_cast<int64_t>(before.size());
  auto height = static_cast<int64_t>(after.size());
  // reach[d][i] is how far into `before` d changes get, if i of them are drops;
  // -1 if they cannot be made.
  std::vector<std::vector<int32_t>> reach;
  auto entry = [&](int64_t changes, int64_t drops) -> std::pair<int64_t, char> {
    int64_t dropped = drops > 0 ? reach[changes - 1][drops - 1] : -1;
    int64_t added = drops < changes ? reach[changes - 1][drops] : -1;
    dropped = dropped >= 0 && dropped < width ? dropped + 1 : -1;
    if (added + changes - (2 * drops) > height)
      added = -1;
    return dropped > added ? std::pair(dropped, '-') : std::pair(added, '+');
  };
  int64_t furthest = -1;
  int64_t drops = 0;
  for (int64_t changes = 0; changes <= mostChanges && furthest < width + height;
       ++changes) {
    reach.emplace_back(changes + 1);
    for (int64_t trial = 0; trial <= changes; ++trial) {
      int64_t x = changes ? entry(changes, trial).first : 0;
      int64_t y = x + changes - (2 * trial);
      for (; x >= 0 && x < width && y < height && before[x] == after[y]; ++y)
        ++x;
      reach[changes][trial] = static_cast<int32_t>(x);
      if (x >= 0 && x + y > furthest)
        std::tie(furthest, drops) = std::pair(x + y, trial);
    }
  }
  std::string steps;
  for (auto changes = static_cast<int64_t>(reach.size()) - 1; changes > 0;
       --changes) {
    auto [start, step] = entry(changes, drops);
    steps.append(reach[changes][drops] - start, ' ');
    steps += step;
    drops -= step == '-' ? 1 : 0;
  }
  steps.append(reach[0][0], ' ');
  std::ranges::reverse(steps);
  return steps;
}

static size_t linesBefore(llvm::StringRef steps) {
  return steps.size() - steps.count('+');
}
static size_t linesAfter(llvm::StringRef steps) {
  return steps.size() - steps.count('-');
}

static std::string allSteps(Lines before, Lines after) {
  std::string steps;
  while (!before.empty() || !after.empty()) {
    std::string more = nextSteps(before, after);
    before = before.drop_front(linesBefore(more));
    after = after.drop_front(linesAfter(more));
    steps += more;
  }
  // Within a run of changes, the dropped lines go first.
  for (auto run = steps.begin(); run != steps.end();) {
    auto end = std::find(run, steps.end(), ' ');
    std::sort(run, end, std::greater());
    run = std::find_if(end, steps.end(), [](char step) { return step != ' '; });
  }
  return steps;
}

std::string diffLines(Lines before, Lines after) {
  constexpr size_t context = 3;
  const std::string gap((2 * context) + 1, ' ');
  std::string steps = allSteps(before, after);
  std::string hunks;
  size_t x = 0;
  size_t y = 0;
  for (llvm::StringRef rest = steps; !rest.ltrim(' ').empty();) {
    size_t kept = rest.find_first_not_of(' ');
    size_t skipped = kept - std::min(kept, context);
    x += skipped;
    y += skipped;
    size_t end = std::min(rest.find(gap, kept), rest.rtrim(' ').size());
    llvm::StringRef hunk = rest.slice(skipped, end + context);
    hunks += text("@@ -{0},{1} +{2},{3} @@\n", x + (linesBefore(hunk) ? 1 : 0),
                  linesBefore(hunk), y + (linesAfter(hunk) ? 1 : 0),
                  linesAfter(hunk));
    for (char step : hunk) {
      hunks += step + (step == '+' ? after[y] : before[x]) + "\n";
      x += step == '+' ? 0 : 1;
      y += step == '-' ? 0 : 1;
    }
    rest = rest.drop_front(skipped + hunk.size());
  }
  return hunks;
}

} // namespace kiln
