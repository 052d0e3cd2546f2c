#pragma once

#include "Job/Job.h"
#include "Support/Process.h"
#include "Support/Threads.h"
#include "Workers/Server.h"

namespace kiln {

/// A kiln-worker process: this process's child, or on loan from a server.
class Worker {
public:
  using LlvmOptions = std::vector<std::string>;

  static llvm::Expected<std::unique_ptr<Worker>>
  start(const LlvmOptions &options);
  /// Starts the server if none is running.
  static llvm::Expected<std::unique_ptr<Worker>>
  borrow(const ServerAddress &server, const LlvmOptions &options);

  Worker(LlvmOptions options, Descriptor socket, Descriptor output)
      : options(std::move(options)), socket(std::move(socket)),
        output(std::move(output)) {}
  ~Worker();

  /// False if the worker is gone.
  llvm::Expected<bool> send(llvm::StringRef job, const Deadline &deadline);
  /// Nothing if the worker is gone.
  llvm::Expected<std::optional<JobResult>> receive(const Deadline &deadline);
  /// For a child that is gone: a result that says how it ended.
  JobResult explainEnd();
  /// Lets a child begin to exit.
  void hangUp();

  bool isBorrowed() const { return loan.has_value(); }
  /// What a borrower needs.
  std::array<int, 2> descriptors() const {
    return {socket.get(), output.get()};
  }

  /// LLVM's options are global, so a worker serves only one set of them.
  const LlvmOptions options;

private:
  std::string takeOutput();

  std::optional<Process> process;
  /// The connection to the server. Closing it ends the loan.
  std::optional<PrivateDescriptor> loan;
  PrivateDescriptor socket;
  /// What LLVM prints lands here, and so survives a crash.
  Descriptor output;
  bool isReady = true;
};

} // namespace kiln
