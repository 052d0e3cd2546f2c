#include "RunRequest.h"
#include "Tables.h"

namespace kiln {

static void print(llvm::raw_ostream &stream, const Result &result,
                  const Options &options) {
  if (options.flag(Option::Log))
    printLogs(stream, result.report);
  if (result.status != Status::Success &&
      result.status != Status::LimitExceeded)
    return;
  printKernelTable(stream, result.report, options.text(Option::Sort));
  printOutputs(stream, result.written);
  if (options.flag(Option::Time))
    printTimings(stream, result.report);
}

int runCompile(const Invocation &invocation) {
  return runRequest("compile", invocation, print);
}

} // namespace kiln
