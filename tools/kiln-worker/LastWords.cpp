#include "LastWords.h"

#include "Codegen/LlvmDiagnostics.h"
#include "Codegen/MemoryBudget.h"
#include "MLIR/Progress.h"
#include "Support/Channel.h"
#include "Support/Text.h"
#include "Support/Wire.h"

#include "llvm/Support/ErrorHandling.h"

#include <csignal>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

namespace kiln {

static RunningJob *running = nullptr;

RunningJob::RunningJob(const Job &job, JobResult &result)
    : job(job), result(result) {
  running = this;
}

RunningJob::~RunningJob() { running = nullptr; }

/// Takes the job over, so that a second fault ends the process.
static RunningJob &interrupt() {
  RunningJob *interrupted = std::exchange(running, nullptr);
  if (!interrupted)
    ::_exit(1);
  // After a crash, nothing more is sure to work; the alarm bounds the try.
  ::alarm(5);
  return *interrupted;
}

[[noreturn]] static void sendAndExit(JobResult &result) {
  result.retireWorker = true;
  llvm::consumeError(
      sendMessage(workerSocket, wire::encode(result)).takeError());
  ::_exit(1);
}

static std::string labelOfCode(const JobResult &result) {
  return (result.as<Compiled>().replaced ? replacementLabel : inputLabel).str();
}

[[noreturn]] static void reportAndExit(llvm::StringRef reason) {
  const auto &[job, result] = interrupt();
  if (std::optional<Diagnostic> inMlir = MlirProgress::interrupted()) {
    inMlir->message += text(" ({0})", reason.trim());
    result.diagnostics.push_back(std::move(*inMlir));
  } else if (!result.failed()) {
    const auto *compile = std::get_if<CompileTask>(&job.task);
    Diagnostic diagnostic = (result.crashed ? explainCrash : explainFatalError)(
        reason, compile ? compile->target : "");
    diagnostic.file = labelOfCode(result);
    result.diagnostics.push_back(std::move(diagnostic));
  }
  sendAndExit(result);
}

[[noreturn]] static void reportLimit(JobResult &result, std::string message) {
  result.diagnostics.push_back(
      {.message = std::move(message), .file = labelOfCode(result)});
  sendAndExit(result);
}

/// Address space that is given back for the report of having none.
constexpr size_t reserveSize = 16 << 20;
static void *reserve = nullptr;

[[noreturn]] static void reportOutOfMemory() {
  JobResult &result = interrupt().result;
  ::munmap(reserve, reserveSize);
  reportLimit(result, MemoryBudget::explainExhaustion());
}

/// LLVM and MLIR recurse once for each level of their input.
constexpr uint64_t stackLimit = 64 << 20;
static uint64_t stackSize = 0;
static uintptr_t stackStart = 0;

static void limitStack() {
  rlimit limit = {};
  ::getrlimit(RLIMIT_STACK, &limit);
  stackSize = limit.rlim_cur = std::min<uint64_t>(stackLimit, limit.rlim_max);
  ::setrlimit(RLIMIT_STACK, &limit);
  stackStart = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
}

static void onCrash(int signal, siginfo_t *fault, void * /*context*/) {
  constexpr uint64_t largestFrame = 1 << 20;
  uint64_t depth = stackStart - reinterpret_cast<uintptr_t>(fault->si_addr);
  if (signal == SIGSEGV && depth + largestFrame > stackSize &&
      depth < stackSize + largestFrame)
    reportLimit(interrupt().result,
                text("this is nested too deeply: the compiler's stack reached "
                     "its limit of {0}",
                     humanSize(stackSize)));
  if (running)
    running->result.crashed = true;
  reportAndExit(::strsignal(signal));
}

void installLastWords() {
  llvm::install_fatal_error_handler(
      [](void *, const char *reason, bool) { reportAndExit(reason); });
  llvm::install_bad_alloc_error_handler(
      [](void *, const char *, bool) { reportOutOfMemory(); });
  std::set_new_handler(reportOutOfMemory);
  reserve = ::mmap(nullptr, reserveSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
                   -1, 0);
  limitStack();

  // A stack overflow needs another stack to be reported on.
  static std::array<char, 1 << 18> spareStack;
  stack_t stack = {.ss_sp = spareStack.data(), .ss_size = spareStack.size()};
  ::sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_flags = SA_ONSTACK | SA_RESETHAND | SA_SIGINFO;
  action.sa_sigaction = onCrash;
  for (int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP})
    ::sigaction(signal, &action, nullptr);
}

} // namespace kiln
