// Length-prefixed messages over a stream socket.
#pragma once

#include "Support/Blob.h"
#include "Support/Deadline.h"
#include "Support/Files.h"

#include <array>

namespace kiln {

/// False if the other side is gone. Never raises SIGPIPE.
llvm::Expected<bool> sendMessage(int socket, llvm::StringRef message,
                                 const Deadline &deadline = Deadline());

/// Nothing if the other side is gone.
llvm::Expected<std::optional<Blob>>
receiveMessage(int socket, const Deadline &deadline = Deadline());

using DescriptorPair = std::array<Descriptor, 2>;
/// Gives another process copies of two descriptors, over a Unix socket.
bool sendDescriptors(int socket, std::array<int, 2> descriptors);
llvm::Expected<DescriptorPair> receiveDescriptors(int socket,
                                                  const Deadline &deadline);

/// Sends bytes as they are; otherwise as `sendMessage`.
llvm::Expected<bool> sendBytes(int socket, llvm::StringRef bytes,
                               const Deadline &deadline);

} // namespace kiln
