#include "LlvmOptions.h"
#include "Shortcuts/Shortcut.h"

#include "Codegen/CodeGenerator.h"

#include "llvm/IR/PassTimingInfo.h"
#include "llvm/Pass.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Timer.h"

namespace kiln {

llvm::Error applyLlvmOptions(const Options &options) {
  if (!options.has(Option::Mllvm))
    return llvm::Error::success();
  // Some options exist only once their back end is registered.
  llvmTarget(Vendor::Amd);
  llvmTarget(Vendor::Nvidia);
  // Each job starts afresh, since some options count.
  resetLlvmOptions();
  std::vector<const char *> arguments = {"kiln"};
  for (const std::string &option : options.list(Option::Mllvm))
    arguments.push_back(option.c_str());
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (llvm::cl::ParseCommandLineOptions(static_cast<int>(arguments.size()),
                                        arguments.data(), "", &stream))
    return llvm::Error::success();
  llvm::StringRef cause = llvm::StringRef(problems).split(": ").second;
  return fail("invalid --mllvm option{0}{1}", cause.empty() ? "" : ": ",
              cause.split("  Try").first.split('\n').first);
}

void printLlvmTimers(JobResult &result) {
  if (!llvm::TimePassesIsEnabled)
    return;
  // LLVM prints these when its process ends, which a worker does not.
  llvm::reportAndResetTimings(&llvm::errs());
  llvm::TimerGroup::printAll(llvm::errs());
  llvm::TimerGroup::clearAll();
  result.sightings.obstacle = "-time-passes measures this compile";
}

} // namespace kiln
