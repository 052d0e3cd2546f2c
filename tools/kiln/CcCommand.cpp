// The `cc` command, and `kiln-hipcc`.

#include "Commands.h"
#include "Console.h"

#include "Launcher/Launcher.h"

namespace kiln {

static llvm::Expected<int> launchAndPrint(const Options &options, Words words) {
  Result result;
  KILN_ASSIGN(int status, launchCompiler(options, std::move(words), result));
  for (const Diagnostic &diagnostic : result.report.diagnostics)
    printDiagnostic(diagnostic);
  return result.status == Status::Success ? status
                                          : static_cast<int>(result.status);
}

int runCc(const Invocation &invocation) {
  llvm::Expected<Options> options = optionsOfBuild(invocation.options);
  llvm::Expected<int> status =
      options ? launchAndPrint(*options, invocation.operands)
              : options.takeError();
  return status ? *status : printFailure(status.takeError(), /*json=*/false);
}

llvm::Expected<int> runHipcc(llvm::ArrayRef<std::string> arguments) {
  KILN_ASSIGN(Options options, optionsOfBuild({}));
  KILN_TRY(options.readVariables(Environment()));
  KILN_ASSIGN(Words words, commandForHipcc(options, arguments));
  return launchAndPrint(options, std::move(words));
}

} // namespace kiln
