#include "Console.h"

#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

#include <csignal>

namespace kiln {

static std::atomic<bool> interrupted = false;
static volatile std::sig_atomic_t caughtSignal = 0;

bool wantsColour(llvm::raw_ostream &stream) {
  static const bool refused = [] {
    Environment environment;
    return !environment.get("NO_COLOR").empty() ||
           environment.get("TERM") == "dumb";
  }();
  return !refused && stream.is_displayed();
}

void printDiagnostic(const Diagnostic &diagnostic) {
  std::string headline = printable(diagnostic.headline(), /*keepLayout=*/true);
  if (wantsColour(llvm::errs())) {
    constexpr llvm::StringRef colours[] = {"36", "35", "31"};
    std::string word = (severityName(diagnostic.severity) + ":").str();
    auto [place, message] = llvm::StringRef(headline).split(" " + word);
    headline =
        text("\033[1m{0} \033[{1}m{2}\033[0m{3}", place,
             colours[static_cast<size_t>(diagnostic.severity)], word, message);
  }
  llvm::errs() << printable(diagnostic.before, true) + headline + "\n" +
                      printable(diagnostic.after, true);
}

int printFailure(llvm::Error error, bool json) {
  Result result;
  result.fail(std::move(error));
  for (const Diagnostic &diagnostic : result.report.diagnostics)
    printDiagnostic(diagnostic);
  if (json)
    llvm::outs() << toJson(result.report);
  return static_cast<int>(result.status);
}

int finishOutput(int status) {
  llvm::outs().flush();
  if (std::error_code error = llvm::outs().error()) {
    llvm::outs().clear_error();
    status = printFailure(
        fail("cannot write to standard output: {0}", error.message()), false);
  }
  llvm::errs().clear_error();
  // A shell stops a script only if the command died of the signal.
  if (caughtSignal)
    std::ignore = std::raise(caughtSignal);
  return status;
}

const std::atomic<bool> *catchInterrupts() {
  struct sigaction action = {};
  action.sa_flags = SA_RESETHAND;
  action.sa_handler = [](int signal) {
    caughtSignal = signal;
    interrupted = true;
  };
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
  return &interrupted;
}

void printColumns(llvm::raw_ostream &stream, llvm::StringRef alignment,
                  llvm::ArrayRef<std::vector<std::string>> rows) {
  for (auto [number, line] : llvm::enumerate(alignColumns(alignment, rows))) {
    bool bold = number == 0 && wantsColour(stream);
    stream << (bold ? "\033[1m" : "") << line << (bold ? "\033[0m\n" : "\n");
  }
}

} // namespace kiln
