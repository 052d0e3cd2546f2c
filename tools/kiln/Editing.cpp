#include "RunRequest.h"

#include "Support/Demangle.h"
#include "Support/Text.h"

namespace kiln {

static void printDisassembled(llvm::raw_ostream &stream, const Result &result,
                              const Options &) {
  printOutputs(stream, result.written);
}

static void printPatched(llvm::raw_ostream &stream, const Result &result,
                         const Options &) {
  constexpr size_t longestList = 3;
  if (result.status != Status::Success)
    return;
  for (const ModuleReport &module : result.report.modules) {
    std::vector<std::string> names;
    names.reserve(module.kernels.size());
    for (const KernelReport &kernel : module.kernels)
      names.push_back(printable(functionName(kernel.name)));
    stream << text("replaced {0} in the {1} for {2}\n",
                   names.empty() || names.size() > longestList
                       ? countOf(names.size(), "kernel")
                       : listWith("and", names),
                   infoOf(module.format).name, printable(module.target));
  }
  printOutputs(stream, result.written);
}

int runDisasm(const Invocation &invocation) {
  return runRequest("disasm", invocation, printDisassembled);
}

int runPatch(const Invocation &invocation) {
  return runRequest("patch", invocation, printPatched);
}

} // namespace kiln
