#include "Cache/RedisCache.h"

#include "Cache/Entry.h"
#include "Support/Channel.h"
#include "Support/Text.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"

#include <condition_variable>
#include <hiredis/hiredis.h>
#include <netdb.h>
#include <poll.h>
#include <thread>

using llvm::StringRef;

namespace kiln {

constexpr double exchangeSeconds = 2;
constexpr double slowMilliseconds = 500;
constexpr unsigned slowExchangeLimit = 3;

static std::string percentDecode(StringRef encoded) {
  std::string decoded;
  while (!encoded.empty()) {
    uint8_t byte = encoded[0];
    bool escape = byte == '%' && encoded.size() >= 3 &&
                  llvm::tryGetHexFromNibbles(encoded[1], encoded[2], byte);
    decoded += static_cast<char>(byte);
    encoded = encoded.drop_front(escape ? 3 : 1);
  }
  return decoded;
}

llvm::Expected<RedisAddress> RedisAddress::parse(StringRef url) {
  auto malformed = [] {
    return wrongUsage(
        "--remote-cache takes redis://[[USER]:PASSWORD@]HOST[:PORT][/DB]");
  };
  if (!url.consume_front_insensitive("redis://"))
    return malformed();
  RedisAddress address;
  if (size_t at = url.rfind('@'); at != StringRef::npos) {
    StringRef credentials = url.take_front(at);
    if (credentials.contains(':')) {
      address.user = percentDecode(credentials.split(':').first);
      credentials = credentials.split(':').second;
    }
    address.password = percentDecode(credentials);
    url = url.drop_front(at + 1);
  }
  auto [server, database] = url.split('/');
  auto [host, port] =
      server.consume_front("[") ? server.split(']') : server.split(':');
  port.consume_front(":");
  if (host.empty() || !llvm::all_of(database, llvm::isDigit) ||
      (!port.empty() && port.getAsInteger(10, address.port)) ||
      address.port > UINT16_MAX)
    return malformed();
  address.host = host;
  address.database = database;
  return address;
}

std::string RedisAddress::shown() const {
  return StringRef(host).contains(':') ? text("redis://[{0}]:{1}", host, port)
                                       : text("redis://{0}:{1}", host, port);
}

/// The numeric addresses of `host`.
static std::vector<std::string> lookUp(const std::string &host, int flags) {
  addrinfo hints = {.ai_flags = flags, .ai_socktype = SOCK_STREAM};
  addrinfo *first = nullptr;
  std::vector<std::string> addresses;
  if (::getaddrinfo(host.c_str(), nullptr, &hints, &first) != 0)
    return addresses;
  for (addrinfo *info = first; info; info = info->ai_next)
    if (char name[NI_MAXHOST];
        ::getnameinfo(info->ai_addr, info->ai_addrlen, name, sizeof name,
                      nullptr, 0, NI_NUMERICHOST) == 0)
      addresses.emplace_back(name);
  ::freeaddrinfo(first);
  return addresses;
}

/// The resolver takes no time limit, so it runs on a thread that can be left
/// behind.
static llvm::Expected<std::vector<std::string>>
resolve(const std::string &host, const Deadline &deadline) {
  if (auto numeric = lookUp(host, AI_NUMERICHOST); !numeric.empty())
    return numeric;
  struct Answer {
    std::mutex mutex;
    std::condition_variable ready;
    std::optional<std::vector<std::string>> addresses;
  };
  auto answer = std::make_shared<Answer>();
  std::thread([answer, host] {
    std::vector<std::string> addresses = lookUp(host, 0);
    std::scoped_lock lock(answer->mutex);
    answer->addresses = std::move(addresses);
    answer->ready.notify_one();
  }).detach();
  std::unique_lock lock(answer->mutex);
  while (!answer->addresses) {
    answer->ready.wait_for(lock, Deadline::checkInterval);
    KILN_TRY(deadline.check());
  }
  return answer->addresses.value_or(std::vector<std::string>());
}

/// hiredis speaks the protocol. Waiting and sending are done here, because its
/// own time limit is per read, and its writes can raise SIGPIPE.
class RedisConnection {
public:
  static llvm::Expected<std::unique_ptr<RedisConnection>>
  open(const RedisAddress &address, const Deadline &deadline);

  /// The reply, if it is a string.
  llvm::Expected<std::optional<Blob>> call(llvm::ArrayRef<StringRef> command,
                                           const Deadline &deadline);

private:
  llvm::Error connect(const std::string &host, unsigned port,
                      const Deadline &deadline);
  llvm::Error send(llvm::ArrayRef<StringRef> command, const Deadline &deadline);

  std::unique_ptr<redisContext, decltype(&redisFree)> context{nullptr,
                                                              redisFree};
};

llvm::Error RedisConnection::connect(const std::string &host, unsigned port,
                                     const Deadline &deadline) {
  context.reset(redisConnectNonBlock(host.c_str(), static_cast<int>(port)));
  if (!context || context->err)
    return fail("{0}", context ? &context->errstr[0] : "out of memory");
  KILN_TRY(deadline.waitFor(context->fd, POLLOUT));
  int error = 0;
  socklen_t size = sizeof error;
  ::getsockopt(context->fd, SOL_SOCKET, SO_ERROR, &error, &size);
  return llvm::errorCodeToError({error, std::generic_category()});
}

llvm::Expected<std::unique_ptr<RedisConnection>>
RedisConnection::open(const RedisAddress &address, const Deadline &deadline) {
  auto connection = std::make_unique<RedisConnection>();
  KILN_ASSIGN(auto hosts, resolve(address.host, deadline));
  std::string problem = "the host name is not known";
  for (const std::string &host : hosts) {
    problem = llvm::toString(connection->connect(host, address.port, deadline));
    if (problem.empty())
      break;
  }
  if (!problem.empty())
    return fail("{0}", problem);

  if (!address.password.empty()) {
    std::vector<StringRef> command = {"AUTH", address.password};
    if (!address.user.empty())
      command.insert(command.begin() + 1, address.user);
    // A server's complaint may quote the command, password and all.
    if (llvm::errorToBool(connection->call(command, deadline).takeError())) {
      KILN_TRY(deadline.check());
      return fail("the password was not accepted");
    }
  }
  if (!address.database.empty())
    KILN_TRY(
        connection->call({"SELECT", address.database}, deadline).takeError());
  return connection;
}

llvm::Error RedisConnection::send(llvm::ArrayRef<StringRef> command,
                                  const Deadline &deadline) {
  std::vector<const char *> words;
  std::vector<size_t> sizes;
  for (StringRef word : command) {
    words.push_back(word.data()); // NOLINT(bugprone-*): sizes go along.
    sizes.push_back(word.size());
  }
  char *bytes = nullptr;
  auto size = redisFormatCommandArgv(&bytes, static_cast<int>(words.size()),
                                     words.data(), sizes.data());
  if (size < 0)
    return fail("out of memory");
  llvm::scope_exit release([&] { redisFreeCommand(bytes); });
  KILN_ASSIGN(bool sent,
              sendBytes(context->fd, StringRef(bytes, size), deadline));
  return sent ? llvm::Error::success() : fail("the connection was closed");
}

llvm::Expected<std::optional<Blob>>
RedisConnection::call(llvm::ArrayRef<StringRef> command,
                      const Deadline &deadline) {
  KILN_TRY(send(command, deadline));
  // Without this, a reply that claims to be a huge array would be allocated.
  KILN_TRY(deadline.waitFor(context->fd, POLLIN));
  if (char type = 0; ::recv(context->fd, &type, 1, MSG_PEEK) == 1 &&
                     !StringRef("+-$").contains(type))
    return fail("the answer is not that of a Redis server");

  void *raw = nullptr;
  while (!raw) {
    KILN_TRY(deadline.waitFor(context->fd, POLLIN));
    if (redisBufferRead(context.get()) != REDIS_OK ||
        redisGetReplyFromReader(context.get(), &raw) != REDIS_OK)
      return fail("{0}", &context->errstr[0]);
  }
  std::shared_ptr<redisReply> reply(static_cast<redisReply *>(raw),
                                    freeReplyObject);
  StringRef bytes(reply->str, reply->len);
  if (reply->type == REDIS_REPLY_ERROR)
    return fail("{0}", printable(bytes.take_front(200)));
  if (reply->type != REDIS_REPLY_STRING)
    return std::nullopt;
  return Blob(reply, bytes);
}

RedisCache::RedisCache(RedisAddress address) : address(std::move(address)) {}
RedisCache::~RedisCache() = default;

llvm::Error RedisCache::reportOnce(StringRef problem) {
  if (reported.exchange(true))
    return llvm::Error::success();
  return fail("remote cache {0}: {1}", address.shown(), problem);
}

llvm::Expected<std::optional<Blob>>
RedisCache::exchange(llvm::ArrayRef<StringRef> command) {
  if (abandoned)
    return std::nullopt;
  std::unique_ptr<RedisConnection> connection;
  if (std::scoped_lock lock(mutex); !idle.empty()) {
    connection = std::move(idle.back());
    idle.pop_back();
  }
  Stopwatch elapsed;
  auto attempt = [&]() -> llvm::Expected<std::optional<Blob>> {
    Deadline deadline(exchangeSeconds);
    // A server may close a connection that sat idle, so that is no fault yet.
    if (connection) {
      if (auto reply =
              llvm::expectedToOptional(connection->call(command, deadline)))
        return *reply;
      KILN_TRY(deadline.check());
    }
    KILN_ASSIGN(connection, RedisConnection::open(address, deadline));
    return connection->call(command, deadline);
  };
  llvm::Expected<std::optional<Blob>> reply = attempt();

  std::string problem = llvm::toString(reply.takeError());
  if (elapsed.milliseconds() < slowMilliseconds)
    slowExchanges = 0;
  else if (problem.empty() && ++slowExchanges >= slowExchangeLimit)
    problem = "it answers too slowly";
  if (!problem.empty()) {
    abandoned = true;
    KILN_TRY(reportOnce(problem + "; going on without it"));
    return std::nullopt;
  }
  std::scoped_lock lock(mutex);
  idle.push_back(std::move(connection));
  return reply;
}

llvm::Expected<std::optional<Blob>> RedisCache::lookup(const Digest &key) {
  KILN_ASSIGN(std::optional<Blob> entry,
              exchange({"GET", "kiln:" + key.hex()}));
  if (!entry)
    return std::nullopt;
  std::optional<Blob> value = openEntry(key, *entry);
  if (!value)
    KILN_TRY(reportOnce("an entry is damaged; compiling it again"));
  return value;
}

llvm::Error RedisCache::store(const Digest &key, const Blob &value) {
  return exchange({"SET", "kiln:" + key.hex(), sealEntry(key, value)})
      .takeError();
}

} // namespace kiln
