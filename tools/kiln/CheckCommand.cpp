#include "RunRequest.h"

#include "Support/Text.h"

namespace kiln {

static void printVerdict(llvm::raw_ostream &stream, const Result &result,
                         const Options &) {
  if (result.status != Status::Success &&
      result.status != Status::LimitExceeded)
    return;
  size_t kernels = 0;
  for (const ModuleReport &module : result.report.modules)
    kernels += module.kernels.size();
  std::map<Finding::Kind, size_t> counts;
  bool canFix = false;
  for (const Finding &finding : result.report.findings) {
    ++counts[finding.kind];
    canFix |= !finding.insert.empty();
  }
  constexpr std::pair<Finding::Kind, llvm::StringRef> nouns[] = {
      {Finding::Wait, "missing wait"},
      {Finding::Hazard, "hazard"},
      {Finding::Descriptor, "fault in loading or resources"},
      {Finding::Uninitialized, "unwritten register"}};
  std::vector<std::string> found;
  for (auto [kind, noun] : nouns)
    if (auto [head, tail] = noun.split(" in "); counts[kind])
      found.push_back(countOf(counts[kind], head) +
                      (tail.empty() ? "" : " in " + tail.str()));
  printOutputs(stream, result.written);
  stream << countOf(kernels, "kernel") << ": "
         << (found.empty() ? "nothing found" : listWith("and", found));
  if (size_t unchecked = counts[Finding::Unchecked])
    stream << text(", but {0} could not be checked",
                   countOf(unchecked, "part"));
  if (canFix && result.written.empty())
    stream << "; --fix -o FILE inserts the missing lines";
  stream << "\n";
}

int runCheck(const Invocation &invocation) {
  return runRequest("check", invocation, printVerdict);
}

} // namespace kiln
