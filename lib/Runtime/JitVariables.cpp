#include "Runtime/JitVariables.h"

#include "Support/Text.h"

using llvm::StringRef;

namespace kiln {

llvm::Expected<JitVariables> JitVariables::read(const Environment &environment,
                                                bool forOpenMp) {
  auto nameOf = [&](StringRef suffix) {
    std::string own = ("KILN_JIT_" + suffix).str();
    return forOpenMp && environment.get(own).empty()
               ? ("LIBOMPTARGET_JIT_" + suffix).str()
               : own;
  };
  JitVariables variables;
  auto readOption = [&](StringRef suffix, Option option,
                        StringRef wanted) -> llvm::Error {
    StringRef value = environment.get(nameOf(suffix));
    if (!value.empty() &&
        llvm::errorToBool(variables.options.parse(infoOf(option).key, value)))
      return wrongUsage("{0} takes {1}, not '{2}'", nameOf(suffix), wanted,
                        printable(value));
    return llvm::Error::success();
  };
  KILN_TRY(readOption("OPT_LEVEL", Option::OptLevel, "0, 1, 2 or 3"));
  KILN_TRY(readOption("SKIP_OPT", Option::SkipOpt, "TRUE, FALSE, 1 or 0"));
  LoadSettings &settings = variables.settings;
  settings.replacementModule = environment.get(nameOf("REPLACEMENT_MODULE"));
  settings.replacementObject = environment.get(nameOf("REPLACEMENT_OBJECT"));
  settings.preOptIr = environment.get(nameOf("PRE_OPT_IR_MODULE"));
  settings.postOptIr = environment.get(nameOf("POST_OPT_IR_MODULE"));
  return variables;
}

} // namespace kiln
