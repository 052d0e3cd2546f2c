// `kiln server`.

#include "Commands.h"
#include "Console.h"

#include "JobRunner/Locations.h"
#include "Session/Session.h"
#include "Support/Channel.h"
#include "Support/Text.h"
#include "Support/Wire.h"

namespace kiln {

/// Nothing if no server is running.
static llvm::Expected<std::optional<ServerStatus>>
ask(const ServerAddress &server, ServerRequest::Kind kind) {
  KILN_ASSIGN(Descriptor connection, server.connect());
  if (!connection)
    return std::nullopt;
  Deadline patience(serverPatienceSeconds);
  KILN_TRY(
      sendMessage(connection.get(), wire::encode(ServerRequest{kind}), patience)
          .takeError());
  llvm::Expected<std::optional<Blob>> reply =
      receiveMessage(connection.get(), patience);
  if (!reply)
    return failIn(server.path(), "the server does not answer: {0}",
                  llvm::toString(reply.takeError()));
  return *reply ? wire::decode<ServerStatus>(**reply) : std::nullopt;
}

static llvm::Error manageServer(const Invocation &invocation) {
  llvm::StringRef action = invocation.operands[0];
  if (invocation.operands.size() > 1 ||
      (action != "status" && action != "stop"))
    return wrongUsage("'kiln server' takes status or stop");
  Session session;
  KILN_ASSIGN(Options options, session.effectiveOptions(invocation.options));
  ServerAddress server = serverAddressFor(options, session.environment());
  bool stops = action == "stop";
  KILN_ASSIGN(auto status,
              ask(server, stops ? ServerRequest::Stop : ServerRequest::Status));

  if (options.flag(Option::Json)) {
    llvm::json::Object report{{"schema", Report::schema},
                              {"running", status && !stops},
                              {"socket", validUtf8(server.path())}};
    if (status && !stops) {
      report["pid"] = status->process;
      report["idle_workers"] = status->idleWorkers;
      report["busy_workers"] = status->busyWorkers;
      report["loans"] = status->loans;
    }
    llvm::outs() << text("{0:2}\n", llvm::json::Value(std::move(report)));
  } else if (!status) {
    llvm::outs() << "no server is running for this build and cache folder\n";
  } else if (stops) {
    llvm::outs() << text("stopped the server (process {0})\n", status->process);
  } else {
    llvm::outs() << text(
        "process {0} listens at {1}\n{2} and {3} busy, after {4}\n",
        status->process, printable(server.path()),
        countOf(status->idleWorkers, "idle worker"), status->busyWorkers,
        countOf(status->loans, "loan"));
  }
  return llvm::Error::success();
}

int runServer(const Invocation &invocation) {
  return statusOf(manageServer(invocation),
                  invocation.options.flag(Option::Json));
}

} // namespace kiln
