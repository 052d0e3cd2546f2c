#include "RunRequest.h"

#include "Console.h"

#include "Session/Session.h"
#include "Support/Files.h"
#include "Support/Text.h"

#include <unistd.h>

namespace kiln {

static bool takesStandardOutput(const Options &options) {
  return options.text(Option::Output) == "-" ||
         options.text(Option::Html) == "-";
}

llvm::Expected<Request> makeRequest(llvm::StringRef action,
                                    const Invocation &invocation) {
  const Options &options = invocation.options;
  if (options.flag(Option::Json) && takesStandardOutput(options))
    return wrongUsage("--json and '{0} -' cannot share standard output",
                      options.has(Option::Html) ? "--html" : "-o");
  Request request{.action = action.str(),
                  .options = options,
                  .scope = Scope::Whole,
                  .writeByDefault = true,
                  .files = FileLedger()};
  for (const std::string &operand : invocation.operands) {
    if (operand != "-") {
      request.inputs.push_back({operand});
      continue;
    }
    KILN_ASSIGN(Blob bytes, readOpenFile(STDIN_FILENO, "<stdin>"));
    request.inputs.push_back({"<stdin>", std::move(bytes)});
    request.files->noteRead("/dev/stdin", ReadAs::Input);
  }
  if (options.flag(Option::Json))
    KILN_TRY(request.files->claim("/dev/stdout", WrittenAs::Report));
  request.cancelled = catchInterrupts();
  return request;
}

void printOutputs(llvm::raw_ostream &stream, std::vector<std::string> files) {
  constexpr size_t longestList = 4;
  if (files.size() > longestList)
    files = {files[0], text("{0} more files", files.size() - 1)};
  if (!files.empty())
    stream << "wrote " << printable(listWith("and", files)) << "\n";
}

int runRequest(llvm::StringRef action, const Invocation &invocation,
               Printer printer) {
  llvm::Expected<Request> request = makeRequest(action, invocation);
  if (!request)
    return printFailure(request.takeError(),
                        invocation.options.flag(Option::Json));
  Session session;
  Result result = session.run(*request);
  for (const Diagnostic &diagnostic : result.report.diagnostics)
    printDiagnostic(diagnostic);
  if (invocation.options.flag(Option::Json)) {
    printJson(llvm::outs(), result.report);
  } else {
    if (result.standardOutput)
      llvm::outs() << result.standardOutput->str();
    llvm::outs().flush();
    bool isTaken = takesStandardOutput(invocation.options) ||
                   request->files->takesStandardOutput();
    printer(isTaken ? llvm::errs() : llvm::outs(), result, invocation.options);
  }
  return static_cast<int>(result.status);
}

} // namespace kiln
