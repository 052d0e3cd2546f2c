// The process that holds LLVM, MLIR and lld. It takes one job at a time from
// its socket. Its arguments are the --mllvm options of all those jobs.

#include "LastWords.h"

#include "Codegen/IrFiles.h"
#include "Codegen/Machine.h"
#include "Codegen/StageLoop.h"
#include "Disassembly/Disassemble.h"
#include "MLIR/Embed.h"
#include "MLIR/Import.h"
#include "Support/Channel.h"
#include "Support/Files.h"
#include "Support/Leftovers.h"
#include "Support/Wire.h"

#include "llvm/Support/CommandLine.h"

#include <csignal>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

using namespace kiln;

/// A compile can take minutes, and its driver may be killed meanwhile.
static bool exitWithDriver() {
  struct sigaction action = {};
  action.sa_flags = SA_RESTART;
  action.sa_handler = [](int) {
    int saved = errno;
    pollfd socket = {workerSocket, POLLRDHUP, 0};
    // The group includes any ptxas.
    if (::poll(&socket, 1, 0) > 0)
      ::kill(-::getpid(), SIGKILL);
    errno = saved;
  };
  return ::sigaction(SIGIO, &action, nullptr) == 0 &&
         ::fcntl(workerSocket, F_SETOWN, ::getpid()) == 0 &&
         ::fcntl(workerSocket, F_SETFL, O_ASYNC) == 0;
}

static void tuneProcess() {
  // Keep freed memory for the next job, rather than fault it in again.
  ::mallopt(M_TRIM_THRESHOLD, 64 << 20);
  ::mallopt(M_MMAP_THRESHOLD, 8 << 20);
  ::mallopt(M_TOP_PAD, 4 << 20);
  // Linking a split module takes a descriptor for each part.
  if (rlimit limit = {}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
}

static bool hasGrown() {
  constexpr uint64_t limit = uint64_t(400) << 20;
  static Descriptor usage(::open("/proc/self/statm", O_RDONLY | O_CLOEXEC));
  std::string figures = readAll(usage.get()).value_or("");
  uint64_t residentPages = 0;
  llvm::StringRef(figures).split(' ').second.consumeInteger(10, residentPages);
  return residentPages * ::getpagesize() > limit;
}

/// Linking resets all of LLVM's options, so each job sets them again.
static llvm::Error applyLlvmOptions(llvm::ArrayRef<const char *> arguments) {
  if (arguments.size() == 1)
    return llvm::Error::success();
  // Some options exist only once their back end is registered.
  llvmTarget(Vendor::Amd);
  llvmTarget(Vendor::Nvidia);
  llvm::cl::ResetAllOptionOccurrences();
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (llvm::cl::ParseCommandLineOptions(static_cast<int>(arguments.size()),
                                        arguments.data(), "", &stream))
    return llvm::Error::success();
  llvm::StringRef cause = llvm::StringRef(problems).split(": ").second;
  return fail("invalid --mllvm option{0}{1}", cause.empty() ? "" : ": ",
              cause.split("  Try").first.split('\n').first);
}

static llvm::Error perform(const Job &job, JobResult &result) {
  if (job.task == Task::Compile)
    return runStages(job, result);
  if (job.task == Task::Disassemble)
    return inFile(inputLabel, disassembleCodeObject(job, result));
  if (job.task == Task::Embed)
    return inFile(inputLabel, embedObjects(job, result));
  auto serialize = [](const llvm::Module &module) {
    return writeBitcode(module, /*exact=*/false);
  };
  return inFile(inputLabel, isMlir(job.input.format)
                                ? importMlir(job, result, serialize)
                                : importLlvm(job, result));
}

int main(int argc, const char **argv) {
  // lld deletes a file named like its output, "-", from the current folder.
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
      llvm::Error error = applyLlvmOptions({argv, argv + argc});
      takeDiagnostics(error ? std::move(error) : perform(*job, result),
                      result.diagnostics);
    }
    result.retireWorker |= hasGrown();
    llvm::outs().flush();
    llvm::consumeError(
        sendMessage(workerSocket, wire::encode(result)).takeError());
    // After an import, the next job is about to arrive.
    if (job->task != Task::Import || std::exchange(freeingIsOverdue, true)) {
      freeLeftovers();
      freeingIsOverdue = false;
    }
  }
}
