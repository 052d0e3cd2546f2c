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
  // A wrong size then costs no more memory than the bytes that do arrive.
  constexpr size_t firstPiece = 16 << 20;
  std::string message;
  for (size_t done = 0; done < size; done = message.size()) {
    message.resize(std::min(size, std::max(firstPiece, 2 * done)));
    KILN_ASSIGN(open, receiveBytes(socket, &message[done],
                                   message.size() - done, deadline));
    if (!open)
      return std::nullopt;
  }
  return Blob(std::move(message));
}

namespace {
/// One byte, with room for two descriptors beside it.
struct Envelope {
  static constexpr size_t payload = 2 * sizeof(int);
  char byte = 0;
  iovec data = {&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(payload)] = {};
  msghdr message = {.msg_iov = &data,
                    .msg_iovlen = 1,
                    .msg_control = control,
                    .msg_controllen = sizeof control};
};
} // namespace

bool sendDescriptors(int socket, std::array<int, 2> descriptors) {
  Envelope envelope;
  cmsghdr *header = CMSG_FIRSTHDR(&envelope.message);
  *header = {CMSG_LEN(Envelope::payload), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(header), descriptors.data(), Envelope::payload);
  return ::sendmsg(socket, &envelope.message, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
}

llvm::Expected<DescriptorPair> receiveDescriptors(int socket,
                                                  const Deadline &deadline) {
  Envelope envelope;
  if (socket >= 0)
    KILN_TRY(deadline.waitFor(socket, POLLIN));
  bool received = ::recvmsg(socket, &envelope.message,
                            MSG_CMSG_CLOEXEC | MSG_DONTWAIT) == 1;
  cmsghdr *header = CMSG_FIRSTHDR(&envelope.message);
  if (!received || !header || header->cmsg_type != SCM_RIGHTS ||
      header->cmsg_len != CMSG_LEN(Envelope::payload))
    return fail("no descriptors arrived");
  std::array<int, 2> numbers{};
  std::memcpy(numbers.data(), CMSG_DATA(header), Envelope::payload);
  return DescriptorPair{Descriptor(numbers[0]), Descriptor(numbers[1])};
}

} // namespace kiln
