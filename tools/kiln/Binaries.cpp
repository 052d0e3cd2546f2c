#include "RunRequest.h"
#include "Tables.h"

namespace kiln {

int runInfo(const Invocation &invocation) {
  return runRequest("info", invocation,
                    [](llvm::raw_ostream &stream, const Result &result,
                       const Options &options) {
                      printKernelTable(stream, result.report,
                                       options.text(Option::Sort));
                    });
}

int runDiff(const Invocation &) { return 1; }
int runExtract(const Invocation &) { return 1; }

} // namespace kiln
