#pragma once

#include "Support/Deadline.h"
#include "Support/FileWatch.h"

#include <sys/types.h>

namespace kiln {

struct Command {
  /// The first is the program's path. No shell reads them.
  std::vector<std::string> arguments;
  /// "NAME=value"; nothing else is inherited.
  std::vector<std::string> environment;
  /// Makes the child the leader of a process group, so that stopping it stops
  /// its children too, and a terminal's Ctrl-C reaches only the caller.
  bool ownGroup = true;
  /// In bytes; 0 leaves it the caller's limit.
  uint64_t memoryLimit = 0;
  /// Gets the files that the program uses.
  const FileWatch *watch = nullptr;
};

/// A child process, which is killed and reaped with this object.
class Process {
public:
  /// `descriptors[i]` becomes the child's descriptor `i`; -1 is /dev/null.
  static llvm::Expected<Process> start(const Command &command,
                                       llvm::ArrayRef<int> descriptors);
  Process(Process &&other) noexcept
      : id(std::exchange(other.id, 0)), ownGroup(other.ownGroup) {}
  Process &operator=(Process &&) = delete;
  ~Process();

  /// Waits for the end. Empty after success, else "exited with status 1" or
  /// "was killed by signal 9 (Killed)".
  std::string wait();

private:
  Process(pid_t id, bool ownGroup) : id(id), ownGroup(ownGroup) {}
  pid_t id;
  bool ownGroup;
};

struct ProgramOutput {
  /// As from `Process::wait`.
  std::string failure;
  /// Standard error, and standard output unless that was sent elsewhere.
  std::string printed;
};

/// Runs a program to its end. `files` become its descriptors from
/// `firstProgramFile` on; see `descriptorPath`.
llvm::Expected<ProgramOutput> runProgram(const Command &command,
                                         llvm::ArrayRef<int> files = {},
                                         const Deadline &deadline = Deadline(),
                                         int standardInput = -1,
                                         int standardOutput = -1);
constexpr int firstProgramFile = 3;

struct MemoryRun : ProgramOutput {
  Blob standardOutput;
  /// As the program left them.
  std::vector<Descriptor> files;
};
/// The same, with all that the program reads and writes in memory.
llvm::Expected<MemoryRun> runInMemory(const Command &command,
                                      const Blob &standardInput,
                                      llvm::ArrayRef<Blob> files,
                                      const Deadline &deadline = Deadline());

} // namespace kiln
