#include "RunRequest.h"

#include "Explain/Answer.h"
#include "Support/Text.h"

namespace kiln {

static void printAnswers(llvm::raw_ostream &stream, const Result &result,
                         const Options &) {
  constexpr size_t most = 4;
  if (result.status != Status::Success)
    return;
  std::vector<ExplainedKernel> all = worstFirst(result.report);
  llvm::ListSeparator gap("\n");
  for (auto [module, kernel] : llvm::ArrayRef(all).take_front(most)) {
    stream << gap << printable(headlineOf(*module, *kernel)) << "\n";
    for (const auto &[topic, words] : answerFor(*kernel, module->vendor))
      stream << text("  {0,-7} {1}\n", topic, printable(words));
  }
  if (all.size() > most)
    stream << text("\nand {0}, none worse; choose with --kernel or -t, or see "
                   "all with --html or --json\n",
                   countOf(all.size() - most, "more kernel"));
  printOutputs(stream, result.written);
}

int runExplain(const Invocation &invocation) {
  return runRequest("explain", invocation, printAnswers);
}

} // namespace kiln
