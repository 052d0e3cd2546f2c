#include "LastWords.h"

#include "Codegen/LlvmDiagnostics.h"
#include "MLIR/Progress.h"
#include "Support/Channel.h"
#include "Support/Wire.h"

#include "llvm/Support/ErrorHandling.h"

#include <csignal>
#include <unistd.h>

namespace kiln {

static RunningJob *running = nullptr;

RunningJob::RunningJob(const Job &job, JobResult &result)
    : job(job), result(result) {
  running = this;
}

RunningJob::~RunningJob() { running = nullptr; }

[[noreturn]] static void reportAndExit(llvm::StringRef reason) {
  RunningJob *interrupted = std::exchange(running, nullptr);
  if (!interrupted)
    ::_exit(1);
  // After a crash, nothing below is sure to work; the alarm bounds the try.
  ::alarm(5);
  const Job &job = interrupted->job;
  JobResult &result = interrupted->result;
  if (std::optional<Diagnostic> inMlir = MlirProgress::interrupted()) {
    inMlir->message += text(" ({0})", reason.trim());
    result.diagnostics.push_back(std::move(*inMlir));
  } else if (!result.failed()) {
    Diagnostic diagnostic = (result.crashed ? explainCrash : explainFatalError)(
        reason, job.task == Task::Compile ? job.targets[0] : "");
    diagnostic.file = result.replaced ? replacementLabel : inputLabel;
    result.diagnostics.push_back(std::move(diagnostic));
  }
  result.retireWorker = true;
  llvm::consumeError(
      sendMessage(workerSocket, wire::encode(result)).takeError());
  ::_exit(1);
}

void installLastWords() {
  llvm::install_fatal_error_handler(
      [](void *, const char *reason, bool) { reportAndExit(reason); });
  llvm::install_bad_alloc_error_handler(
      [](void *, const char *, bool) { reportAndExit("out of memory"); });

  // A stack overflow needs another stack to be reported on.
  static std::array<char, 1 << 18> spareStack;
  stack_t stack = {.ss_sp = spareStack.data(), .ss_size = spareStack.size()};
  ::sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_flags = SA_ONSTACK | SA_RESETHAND;
  action.sa_handler = [](int signal) {
    if (running)
      running->result.crashed = true;
    reportAndExit(::strsignal(signal));
  };
  for (int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP})
    ::sigaction(signal, &action, nullptr);
}

} // namespace kiln
