#include "Workers/Server.h"

#include "Support/Process.h"
#include "Support/Wire.h"
#include "Workers/Installation.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <thread>
#include <unistd.h>

namespace kiln {

constexpr unsigned idleSeconds = 300;

ServerAddress::ServerAddress(const Environment &environment,
                             std::string cacheFolder)
    : cacheFolder(std::move(cacheFolder)) {
  // Not the cache's folder, which several machines may share.
  llvm::StringRef runtime = environment.get("XDG_RUNTIME_DIR");
  folder = runtime.starts_with("/") ? joinPath(runtime, "kiln")
                                    : text("/tmp/kiln-{0}", ::geteuid());
}

std::string ServerAddress::name() const {
  return Digest::of(
             wire::encode(workerPath(), buildIdOf(workerPath()), cacheFolder))
      .hex()
      .substr(0, 24);
}

llvm::Expected<Descriptor> ServerAddress::openFolder() const {
  ::mkdir(folder.c_str(), S_IRWXU);
  Descriptor opened(
      ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status = {};
  if (!opened || ::fstat(opened.get(), &status) != 0)
    return failIn(folder, "cannot open: {0}", lastError());
  if (status.st_uid != ::geteuid() || (status.st_mode & (S_IRWXG | S_IRWXO)))
    return failIn(
        folder, "other users have access to this folder, so no server uses it");
  return opened;
}

bool isOwnUser(int connection) {
  ucred peer = {};
  socklen_t size = sizeof peer;
  return ::getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == ::geteuid();
}

/// A new socket after `bind` or `connect`; not open if that failed.
static Descriptor attach(decltype(&::connect) call, const Descriptor &folder,
                         llvm::StringRef name) {
  // By its descriptor, the folder is the one that was checked, and its path
  // fits into the address.
  sockaddr_un address = {.sun_family = AF_UNIX};
  joinPath(descriptorPath(folder.get()), name)
      .copy(address.sun_path, sizeof address.sun_path - 1);
  Descriptor socket(
      ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (call(socket.get(), reinterpret_cast<sockaddr *>(&address),
           sizeof address) != 0)
    return Descriptor();
  return socket;
}

static Descriptor connectIn(const Descriptor &folder, llvm::StringRef name) {
  Descriptor connection = attach(::connect, folder, name);
  return connection && isOwnUser(connection.get()) ? std::move(connection)
                                                   : Descriptor();
}

llvm::Expected<Descriptor> ServerAddress::connect() const {
  KILN_ASSIGN(Descriptor opened, openFolder());
  return connectIn(opened, name());
}

llvm::Expected<Descriptor> ServerAddress::connectOrStart() const {
  KILN_ASSIGN(Descriptor opened, openFolder());
  std::string socketName = name();
  if (Descriptor connection = connectIn(opened, socketName))
    return connection;

  // Of the commands that a build starts at once, one starts the server.
  Deadline patience(serverPatienceSeconds);
  while (::flock(opened.get(), LOCK_EX | LOCK_NB) != 0) {
    KILN_TRY(patience.check());
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (Descriptor connection = connectIn(opened, socketName))
    return connection;
  ::unlinkat(opened.get(), socketName.c_str(), 0);
  Descriptor listener = attach(::bind, opened, socketName);
  if (!listener || ::listen(listener.get(), SOMAXCONN) != 0)
    return failIn(path(), "cannot listen: {0}", lastError());
  ::flock(opened.get(), LOCK_UN);

  static_assert(serverSocket == 3 && serverFolder == 4);
  KILN_ASSIGN(Process starter,
              Process::start({{helperPath("kiln-server"), socketName,
                               std::to_string(idleSeconds)}},
                             {-1, -1, -1, listener.get(), opened.get()}));
  // It leaves the server behind, as no child of ours.
  starter.wait();
  return connectIn(opened, socketName);
}

} // namespace kiln
