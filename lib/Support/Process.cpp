#include "Support/Process.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Errno.h"

#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace kiln {

static std::vector<char *> toPointers(const std::vector<std::string> &strings) {
  std::vector<char *> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string &string : strings)
    pointers.push_back(const_cast<char *>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

static void arrangeDescriptors(posix_spawn_file_actions_t &actions,
                               llvm::ArrayRef<int> descriptors) {
  // A source may have the number of another's destination, so all move out of
  // the way first.
  int count = static_cast<int>(descriptors.size());
  int spare = count;
  std::vector<int> parked;
  for (int source : descriptors) {
    while (llvm::is_contained(descriptors, spare))
      ++spare;
    if (source >= 0)
      posix_spawn_file_actions_adddup2(&actions, source, spare);
    else
      posix_spawn_file_actions_addopen(&actions, spare, "/dev/null", O_RDWR, 0);
    parked.push_back(spare++);
  }
  for (int index = 0; index < count; ++index)
    posix_spawn_file_actions_adddup2(&actions, parked[index], index);
  posix_spawn_file_actions_addclosefrom_np(&actions, count);
}

llvm::Expected<Process> Process::start(const Command &command,
                                       llvm::ArrayRef<int> descriptors) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  llvm::scope_exit destroy([&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  });
  std::vector<int> inherited = descriptors;
  std::vector<std::string> environment = command.environment;
  if (command.watch)
    command.watch->attach(inherited, environment);
  arrangeDescriptors(actions, inherited);

  // The host program's ignored and blocked signals are its own business.
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                               (command.ownGroup ? POSIX_SPAWN_SETPGROUP : 0));

  pid_t id = 0;
  if (int error = ::posix_spawn(
          &id, command.arguments[0].c_str(), &actions, &attributes,
          toPointers(command.arguments).data(), toPointers(environment).data()))
    return fail("cannot start {0}: {1}", command.arguments[0],
                llvm::sys::StrError(error));
  // posix_spawn sets no limits, but a program takes a while to grow.
  if (rlimit limit = {};
      command.memoryLimit && ::getrlimit(RLIMIT_DATA, &limit) == 0) {
    limit.rlim_cur = std::min<uint64_t>(limit.rlim_cur, command.memoryLimit);
    ::prlimit(id, RLIMIT_DATA, &limit, nullptr);
  }
  return Process(id, command.ownGroup);
}

Process::~Process() {
  // A host that reaps all its children may have freed the id for another.
  siginfo_t info = {};
  if (id == 0 || ::waitid(P_PID, id, &info, WEXITED | WNOHANG | WNOWAIT) != 0)
    return;
  ::kill(ownGroup ? -id : id, SIGKILL);
  wait();
}

std::string Process::wait() {
  int status = 0;
  // A host that ignores SIGCHLD leaves no status; callers check the output.
  if (llvm::sys::RetryAfterSignal(-1, ::waitpid, std::exchange(id, 0), &status,
                                  0) < 0)
    return "";
  if (WIFSIGNALED(status))
    return text("was killed by signal {0} ({1})", WTERMSIG(status),
                ::strsignal(WTERMSIG(status)));
  return WEXITSTATUS(status)
             ? text("exited with status {0}", WEXITSTATUS(status))
             : "";
}

llvm::Expected<ProgramOutput>
runProgram(const Command &command, llvm::ArrayRef<int> files,
           const Deadline &deadline, int standardInput, int standardOutput) {
  int ends[2];
  if (::pipe2(ends, O_CLOEXEC) != 0)
    return fail("cannot create a pipe: {0}", lastError());
  Descriptor readEnd(ends[0]);
  Descriptor writeEnd(ends[1]);
  std::vector<int> descriptors = {
      standardInput, standardOutput < 0 ? ends[1] : standardOutput, ends[1]};
  llvm::append_range(descriptors, files);
  KILN_ASSIGN(Process process, Process::start(command, descriptors));
  writeEnd = Descriptor();

  ProgramOutput output;
  while (true) {
    KILN_TRY(deadline.waitFor(readEnd.get(), POLLIN));
    char buffer[4096];
    ssize_t count = llvm::sys::RetryAfterSignal(-1, ::read, readEnd.get(),
                                                &buffer[0], sizeof buffer);
    if (count <= 0)
      break;
    output.printed.append(buffer, count);
  }
  output.failure = process.wait();
  return output;
}

llvm::Expected<MemoryRun> runInMemory(const Command &command,
                                      const Blob &standardInput,
                                      llvm::ArrayRef<Blob> files,
                                      const Deadline &deadline) {
  KILN_ASSIGN(Descriptor input, createMemoryFile(standardInput.str()));
  KILN_ASSIGN(Descriptor output, createMemoryFile());
  MemoryRun run;
  std::vector<int> numbers;
  for (const Blob &content : files) {
    KILN_ASSIGN(run.files.emplace_back(), createMemoryFile(content.str()));
    numbers.push_back(run.files.back().get());
  }
  KILN_ASSIGN(
      static_cast<ProgramOutput &>(run),
      runProgram(command, numbers, deadline, input.get(), output.get()));
  run.standardOutput = Blob(readAll(output.get()).value_or(""));
  return run;
}

} // namespace kiln
