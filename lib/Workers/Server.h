// With --server, commands borrow warm workers from a resident kiln-server. The
// server never sees a job: the command talks to the worker as to its own, and
// so keeps its folder, environment, cache and time limit.
#pragma once

#include "Support/Environment.h"
#include "Support/Files.h"

namespace kiln {

/// A server that takes longer to answer counts as broken.
constexpr double serverPatienceSeconds = 1;
/// Where kiln-server finds its listening socket, and the folder that holds it.
constexpr int serverSocket = 3;
constexpr int serverFolder = 4;

struct ServerRequest {
  /// `Borrow` is answered with a worker's descriptors. A loan that ends without
  /// `GiveBack` kills the worker, which may be in the middle of a job. The
  /// others are answered with a `ServerStatus`.
  enum Kind : uint8_t { Borrow, GiveBack, Status, Stop };

  Kind kind = Status;
  std::vector<std::string> llvmOptions;
};

struct ServerStatus {
  uint64_t process = 0;
  uint64_t idleWorkers = 0;
  uint64_t busyWorkers = 0;
  uint64_t loans = 0;
};

/// The socket of the server for this user, build of kiln and cache folder.
class ServerAddress {
public:
  ServerAddress(const Environment &environment, std::string cacheFolder);

  /// Not open if no server is running.
  llvm::Expected<Descriptor> connect() const;
  llvm::Expected<Descriptor> connectOrStart() const;
  std::string path() const { return joinPath(folder, name()); }

private:
  std::string name() const;
  llvm::Expected<Descriptor> openFolder() const;

  std::string folder;
  std::string cacheFolder;
};

/// Whether the process at the other end runs as this user.
bool isOwnUser(int connection);

} // namespace kiln
