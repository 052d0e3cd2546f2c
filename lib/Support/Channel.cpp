#include "Support/Channel.h"

#include "Support/Wire.h"

#include <poll.h>
#include <sys/socket.h>

namespace kiln {

static bool shouldRetry() { return errno == EAGAIN || errno == EINTR; }

llvm::Expected<bool> sendBytes(int socket, llvm::StringRef bytes,
                               const Deadline &deadline) {
  while (!bytes.empty()) {
    ssize_t count =
        ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0)
      bytes = bytes.drop_front(count);
    else if (shouldRetry())
      KILN_TRY(deadline.waitFor(socket, POLLOUT));
    else
      return false;
  }
  return true;
}

llvm::Expected<bool> sendMessage(int socket, llvm::StringRef message,
                                 const Deadline &deadline) {
  // A small message goes in one piece, so that the other side wakes once.
  constexpr size_t small = 64 << 10;
  if (message.size() <= small)
    return sendBytes(socket, wire::encode(message), deadline);
  KILN_ASSIGN(
      bool open,
      sendBytes(socket, wire::encode(uint64_t(message.size())), deadline));
  return open ? sendBytes(socket, message, deadline) : false;
}

static llvm::Expected<bool> receiveBytes(int socket, void *buffer, size_t size,
                                         const Deadline &deadline) {
  for (size_t done = 0; done < size;) {
    ssize_t count = ::recv(socket, static_cast<char *>(buffer) + done,
                           size - done, MSG_DONTWAIT);
    if (count > 0)
      done += count;
    else if (count < 0 && shouldRetry())
      KILN_TRY(deadline.waitFor(socket, POLLIN));
    else
      return false;
  }
  return true;
}

llvm::Expected<std::optional<Blob>> receiveMessage(int socket,
                                                   const Deadline &deadline) {
  constexpr uint64_t sizeLimit = uint64_t(1) << 33;
  uint64_t size = 0;
  KILN_ASSIGN(bool open, receiveBytes(socket, &size, sizeof size, deadline));
  if (!open)
    return std::nullopt;
  if (size > sizeLimit)
    return fail("a message claims to have {0} bytes", size);
  std::string message(size, '\0');
  KILN_ASSIGN(open, receiveBytes(socket, message.data(), size, deadline));
  if (!open)
    return std::nullopt;
  return Blob(std::move(message));
}

} // namespace kiln
