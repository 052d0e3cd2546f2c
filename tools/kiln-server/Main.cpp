// Keeps workers warm between commands, and lends them out; see
// Workers/Server.h.
//
// usage: kiln-server SOCKET_NAME IDLE_SECONDS

#include "Support/Channel.h"
#include "Support/Wire.h"
#include "Workers/Worker.h"

#include <fcntl.h>
#include <list>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

using namespace kiln;

namespace {

struct Client {
  Descriptor connection;
  std::unique_ptr<Worker> borrowed;
};

class Server {
public:
  Server(const char *name, int idleMilliseconds)
      : name(name), idleMilliseconds(idleMilliseconds) {}
  void run();

private:
  /// False once the client is done.
  bool serve(Client &client);
  bool lend(Client &client, const Worker::LlvmOptions &options);
  void takeBack(std::unique_ptr<Worker> worker);
  void stopListening();

  const char *name;
  int idleMilliseconds;
  Descriptor listener{serverSocket};
  std::list<Client> clients;
  /// The most recently used is first.
  std::list<std::unique_ptr<Worker>> idle;
  uint64_t loans = 0;
};

} // namespace

/// An idle worker has nothing to say, unless it has ended.
static bool hasEnded(const std::unique_ptr<Worker> &worker) {
  pollfd socket = {worker->descriptors()[0], POLLIN, 0};
  return ::poll(&socket, 1, 0) != 0;
}

bool Server::lend(Client &client, const Worker::LlvmOptions &options) {
  auto fitting = llvm::find_if(
      idle, [&](const auto &worker) { return worker->options == options; });
  if (fitting != idle.end()) {
    client.borrowed = std::move(*fitting);
    idle.erase(fitting);
  } else if (llvm::errorToBool(
                 Worker::start(options).moveInto(client.borrowed))) {
    return false;
  }
  ++loans;
  return sendDescriptors(client.connection.get(),
                         client.borrowed->descriptors());
}

void Server::takeBack(std::unique_ptr<Worker> worker) {
  if (worker && listener)
    idle.push_front(std::move(worker));
  // Build systems run a few more commands at once than there are cores.
  if (idle.size() > availableCores() + 2)
    idle.pop_back();
}

/// Commands that hold a worker still finish with it.
void Server::stopListening() {
  // While this socket accepts, no other server takes its name.
  if (listener)
    ::unlinkat(serverFolder, name, 0);
  listener = Descriptor();
  idle.clear();
}

bool Server::serve(Client &client) {
  Deadline patience(serverPatienceSeconds / 4);
  std::optional<Blob> message =
      llvm::expectedToOptional(
          receiveMessage(client.connection.get(), patience))
          .value_or(std::nullopt);
  std::optional<ServerRequest> request =
      message ? wire::decode<ServerRequest>(*message) : std::nullopt;
  if (!request)
    return false;
  idle.remove_if(hasEnded);
  if (request->kind == ServerRequest::Borrow)
    return lend(client, request->llvmOptions);
  if (request->kind == ServerRequest::GiveBack) {
    takeBack(std::move(client.borrowed));
    return false;
  }
  if (request->kind == ServerRequest::Stop)
    stopListening();
  uint64_t busy = llvm::count_if(
      clients, [](const Client &other) { return other.borrowed != nullptr; });
  ServerStatus status{uint64_t(::getpid()), idle.size(), busy, loans};
  llvm::consumeError(
      sendMessage(client.connection.get(), wire::encode(status), patience)
          .takeError());
  return false;
}

void Server::run() {
  while (listener || !clients.empty()) {
    std::vector<pollfd> watched = {{listener.get(), POLLIN, 0}};
    for (const Client &client : clients)
      watched.push_back({client.connection.get(), POLLIN, 0});
    if (::poll(watched.data(), watched.size(),
               clients.empty() ? idleMilliseconds : -1) == 0)
      stopListening();
    // Oldest first, so that a worker is back before the next command asks.
    auto client = clients.begin();
    for (const pollfd &polled : llvm::drop_begin(watched))
      client = polled.revents && !serve(*client) ? clients.erase(client)
                                                 : std::next(client);
    if (!watched[0].revents)
      continue;
    Descriptor connection(
        ::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (connection && isOwnUser(connection.get()))
      clients.push_back({std::move(connection)});
  }
}

int main(int argc, const char **argv) {
  double idleSeconds = 0;
  if (argc != 3 || llvm::StringRef(argv[2]).getAsDouble(idleSeconds) ||
      ::fcntl(serverFolder, F_GETFD) < 0) {
    llvm::errs() << "kiln-server is started by kiln --server, not by hand\n";
    return 2;
  }
  // It outlives the command, its terminal and its folder.
  if (::fork() != 0 || ::setsid() < 0 || ::chdir("/") != 0)
    return 0;
  Server(argv[1], static_cast<int>(idleSeconds * 1000)).run();
}
