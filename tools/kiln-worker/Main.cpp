// The process that holds LLVM, MLIR and lld. It takes one job at a time from
// its socket.

#include "LastWords.h"
#include "Perform.h"

#include "Codegen/MemoryBudget.h"
#include "Support/Channel.h"
#include "Support/Files.h"
#include "Support/Leftovers.h"
#include "Support/Wire.h"

#include <csignal>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

using namespace kiln;

static void dieIfDriverIsGone(int /*signal*/) {
  int saved = errno;
  pollfd socket = {workerSocket, POLLRDHUP, 0};
  // The group includes any ptxas.
  if (::poll(&socket, 1, 0) > 0)
    ::kill(-::getpid(), SIGKILL);
  errno = saved;
}

/// A compile can take minutes, and its driver may be killed meanwhile.
static bool exitWithDriver() {
  struct sigaction action = {};
  action.sa_flags = SA_RESTART;
  action.sa_handler = dieIfDriverIsGone;
  if (::sigaction(SIGIO, &action, nullptr) != 0 ||
      ::fcntl(workerSocket, F_SETOWN, ::getpid()) != 0 ||
      ::fcntl(workerSocket, F_SETFL, O_ASYNC) != 0)
    return false;
  // No signal tells of a driver that sent its job and died before now.
  dieIfDriverIsGone(SIGIO);
  return true;
}

/// Starts the heap at a huge page, before LLVM's initialisers allocate.
[[gnu::constructor(101)]] static void alignHeap() {
  constexpr uintptr_t hugePage = 2 << 20;
  ::sbrk(static_cast<intptr_t>(-reinterpret_cast<uintptr_t>(::sbrk(0)) %
                               hugePage));
}

static void tuneProcess() {
  // Keep freed memory for the next job, rather than fault it in again.
  ::mallopt(M_TRIM_THRESHOLD, 64 << 20);
  ::mallopt(M_MMAP_THRESHOLD, 8 << 20);

  // Linking a split module takes a descriptor for each part.
  if (rlimit limit = {}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
}

static bool shouldRetire() {
  // lld never frees its input sections, and a target machine's string pools
  // only grow: about 2 KB a job. A new start costs as much as four small jobs.
  constexpr unsigned jobLimit = 1000;
  static unsigned jobs = 0;
  if (++jobs >= jobLimit)
    return true;
  constexpr uint64_t limit = uint64_t(400) << 20;
  return memoryInUse().resident > limit;
}

/// Runs a saved job with no handlers, so that a debugger sees its crash.
static int replay(const char *path) {
  std::optional<Blob> saved = llvm::expectedToOptional(readFile(path));
  std::optional<Job> job = saved ? wire::decode<Job>(*saved) : std::nullopt;
  if (!job || ::chdir("/") != 0) {
    llvm::errs() << path
                 << ": error: not a job that this build of kiln saved\n";
    return 2;
  }
  JobResult result;
  perform(*job, result);
  for (const Diagnostic &diagnostic : result.diagnostics)
    llvm::errs() << diagnostic.headline() << "\n";
  llvm::errs() << "the job ended without a crash\n";
  return result.failed() ? 1 : 0;
}

int main(int argc, const char **argv) {
  if (argc == 3 && llvm::StringRef(argv[1]) == "--replay")
    return replay(argv[2]);
  // The worker may outlive the folder that it was started in.
  if (!exitWithDriver() || ::chdir("/") != 0) {
    llvm::errs() << "kiln-worker is started by kiln, not by hand\n";
    return 2;
  }
  tuneProcess();
  installLastWords();
  bool freeingIsOverdue = false;
  while (true) {
    std::optional<Blob> message =
        llvm::expectedToOptional(receiveMessage(workerSocket))
            .value_or(std::nullopt);
    std::optional<Job> job =
        message ? wire::decode<Job>(*message) : std::nullopt;
    if (!job)
      ::_exit(message ? 1 : 0);

    JobResult result;
    {
      RunningJob running(*job, result);
      perform(*job, result);
    }
    result.retireWorker |= shouldRetire();
    llvm::outs().flush();
    llvm::consumeError(
        sendMessage(workerSocket, wire::encode(result)).takeError());
    // After an import, the next job is about to arrive.
    if (!std::holds_alternative<ImportTask>(job->task) ||
        std::exchange(freeingIsOverdue, true)) {
      freeLeftovers();
      freeingIsOverdue = false;
    }
  }
}
