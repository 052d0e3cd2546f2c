// `kiln compile` and `kiln info`: one request, and its report.

#include "Commands.h"
#include "Console.h"
#include "Tables.h"

#include "Driver/Session.h"
#include "Support/Files.h"
#include "Support/Text.h"

#include <unistd.h>

namespace kiln {

static llvm::Expected<Request> makeRequest(llvm::StringRef action,
                                           const Invocation &invocation) {
  const Options &options = invocation.options;
  if (options.flag(Option::Json) && options.text(Option::Output) == "-")
    return wrongUsage("--json and '-o -' cannot share standard output");
  Request request{.action = action.str(),
                  .options = options,
                  .scope = Scope::Whole,
                  .writeByDefault = true};
  for (const std::string &operand : invocation.operands) {
    if (operand != "-") {
      request.inputs.push_back({operand});
      continue;
    }
    std::optional<std::string> bytes = readAll(STDIN_FILENO);
    if (!bytes)
      return failIn("<stdin>", "cannot read: {0}", lastError());
    request.inputs.push_back({"<stdin>", Blob(std::move(*bytes))});
  }
  request.cancelled = catchInterrupts();
  return request;
}

static void printOutputs(llvm::raw_ostream &stream,
                         std::vector<std::string> files) {
  constexpr size_t longestList = 4;
  if (files.size() > longestList)
    files = {files[0], text("{0} more files", files.size() - 1)};
  if (!files.empty())
    stream << "wrote " << printable(listWith("and", files)) << "\n";
}

static void print(const Result &result, const Options &options, bool isInfo) {
  const Report &report = result.report;
  for (const Diagnostic &diagnostic : report.diagnostics)
    printDiagnostic(diagnostic);
  if (options.flag(Option::Json)) {
    llvm::outs() << toJson(report);
    return;
  }
  if (result.standardOutput)
    llvm::outs() << result.standardOutput->str();
  llvm::outs().flush();
  llvm::raw_ostream &stream =
      options.text(Option::Output) == "-" ? llvm::errs() : llvm::outs();
  if (options.flag(Option::Log))
    printLogs(stream, report);
  if (result.status != Status::Success &&
      result.status != Status::LimitExceeded && !isInfo)
    return;
  printKernelTable(stream, report, options.text(Option::Sort));
  printOutputs(stream, result.written);
  if (options.flag(Option::Time))
    printTimings(stream, report);
}

static int runRequest(llvm::StringRef action, const Invocation &invocation) {
  llvm::Expected<Request> request = makeRequest(action, invocation);
  if (!request)
    return printFailure(request.takeError(),
                        invocation.options.flag(Option::Json));
  Session session;
  Result result = session.run(*request);
  print(result, invocation.options, action == "info");
  return static_cast<int>(result.status);
}

int runCompile(const Invocation &invocation) {
  return runRequest("compile", invocation);
}

int runInfo(const Invocation &invocation) {
  return runRequest("info", invocation);
}

} // namespace kiln
