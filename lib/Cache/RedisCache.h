#pragma once

#include "Support/Blob.h"
#include "Support/Deadline.h"
#include "Support/Digest.h"

#include <mutex>

namespace kiln {

struct RedisAddress {
  /// Errors never repeat `url`, which may hold a password.
  static llvm::Expected<RedisAddress> parse(llvm::StringRef url);
  /// Without the credentials.
  std::string shown() const;

  std::string user;
  std::string password;
  std::string host;
  unsigned port = 6379;
  std::string database;
};

class RedisConnection;

/// Entries under "kiln:KEY" in Redis or Valkey. Thread-safe.
///
/// Only the first fault is returned as an error. After a failed exchange the
/// server is left alone, so that it costs one bounded wait.
class RedisCache {
public:
  explicit RedisCache(RedisAddress address);
  ~RedisCache();

  llvm::Expected<std::optional<Blob>> lookup(const Digest &key);
  llvm::Error store(const Digest &key, const Blob &value);

private:
  llvm::Expected<std::optional<Blob>>
  exchange(llvm::ArrayRef<llvm::StringRef> command);
  llvm::Error reportOnce(llvm::StringRef problem);

  RedisAddress address;
  std::mutex mutex;
  std::vector<std::unique_ptr<RedisConnection>> idle;
  std::atomic<bool> abandoned = false;
  std::atomic<bool> reported = false;
  /// A server that answers, but slowly, is given up too.
  std::atomic<unsigned> slowExchanges = 0;
};

} // namespace kiln
