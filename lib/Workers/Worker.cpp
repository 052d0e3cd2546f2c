#include "Workers/Worker.h"

#include "Support/Channel.h"
#include "Support/Wire.h"
#include "Workers/Installation.h"
#include "Workers/MallocTuning.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

namespace kiln {

llvm::Expected<std::unique_ptr<Worker>>
Worker::start(const LlvmOptions &options) {
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return fail("cannot create a socket: {0}", lastError());
  Descriptor ours(ends[0]);
  Descriptor theirs(ends[1]);
  KILN_ASSIGN(Descriptor output, createMemoryFile());
  ::fcntl(output.get(), F_SETFL, O_APPEND);

  Command command{{workerPath()}, {mallocTuningForLlvm}};
  static_assert(workerSocket == 3);
  KILN_ASSIGN(
      Process process,
      Process::start(command, {-1, output.get(), output.get(), theirs.get()}));
  auto worker =
      std::make_unique<Worker>(options, std::move(ours), std::move(output));
  worker->process.emplace(std::move(process));
  return worker;
}

llvm::Expected<std::unique_ptr<Worker>>
Worker::borrow(const ServerAddress &server, const LlvmOptions &options) {
  KILN_ASSIGN(Descriptor connection, server.connectOrStart());
  Deadline patience(serverPatienceSeconds);
  KILN_TRY(
      sendMessage(connection.get(),
                  wire::encode(ServerRequest{ServerRequest::Borrow, options}),
                  patience)
          .takeError());
  KILN_ASSIGN(auto descriptors, receiveDescriptors(connection.get(), patience));
  auto worker = std::make_unique<Worker>(options, std::move(descriptors[0]),
                                         std::move(descriptors[1]));
  worker->loan.emplace(std::move(connection));
  return worker;
}

Worker::~Worker() {
  if (loan && isReady)
    llvm::consumeError(
        sendMessage(loan->get(),
                    wire::encode(ServerRequest{ServerRequest::GiveBack}),
                    Deadline(serverPatienceSeconds))
            .takeError());
}

void Worker::hangUp() {
  if (process)
    ::shutdown(socket.get(), SHUT_RDWR);
}

llvm::Expected<bool> Worker::send(llvm::StringRef job,
                                  const Deadline &deadline) {
  isReady = false;
  return sendMessage(socket.get(), job, deadline);
}

std::string Worker::takeOutput() {
  std::string printed = readAll(output.get()).value_or("");
  if (!printed.empty())
    std::ignore = ::ftruncate(output.get(), 0);
  return printed;
}

llvm::Expected<std::optional<JobResult>>
Worker::receive(const Deadline &deadline) {
  KILN_ASSIGN(std::optional<Blob> reply,
              receiveMessage(socket.get(), deadline));
  if (!reply)
    return std::nullopt;
  std::optional<JobResult> result = wire::decode<JobResult>(*reply);
  if (!result)
    return fail("{0} is from another build of kiln", workerPath());
  result->log.insert(0, takeOutput());
  isReady = !result->retireWorker;
  return result;
}

JobResult Worker::explainEnd() {
  std::string end = process->wait();
  std::string printed = takeOutput();
  llvm::StringRef lastLine = llvm::StringRef(printed).rtrim();
  lastLine = lastLine.substr(lastLine.rfind('\n') + 1);
  JobResult result;
  result.diagnostics.push_back(
      {.message = text("the compiler process {0}{1}{2}",
                       end.empty() ? "ended early" : end,
                       lastLine.empty() ? "" : ": ", lastLine),
       .file = inputLabel.str()});
  result.retireWorker = true;
  result.crashed = llvm::StringRef(end).contains("signal");
  return result;
}

} // namespace kiln
