#include "LlvmOptions.h"

#include "Codegen/Machine.h"

#include "llvm/Support/CommandLine.h"

namespace kiln {

// On each link, lld resets LLVM's thousands of options in case it has to set
// some. It never has to here, so the linker's --wrap spares it that.
// NOLINTBEGIN(misc-use-internal-linkage): the linker refers to them.
void resetOptions() asm("__real__ZN4llvm2cl25ResetAllOptionOccurrencesEv");
void keepOptions() asm("__wrap__ZN4llvm2cl25ResetAllOptionOccurrencesEv");
void keepOptions() {}
// NOLINTEND(misc-use-internal-linkage)

llvm::Error applyLlvmOptions(const Options &options) {
  if (!options.has(Option::Mllvm))
    return llvm::Error::success();
  // Some options exist only once their back end is registered.
  llvmTarget(Vendor::Amd);
  llvmTarget(Vendor::Nvidia);
  // Each job starts afresh, since some options count.
  resetOptions();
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

} // namespace kiln
