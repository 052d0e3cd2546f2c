// Length-prefixed messages over a stream socket.
#pragma once

#include "Support/Blob.h"
#include "Support/Deadline.h"

namespace kiln {

/// False if the other side is gone. Never raises SIGPIPE.
llvm::Expected<bool> sendMessage(int socket, llvm::StringRef message,
                                 const Deadline &deadline = Deadline());

/// Nothing if the other side is gone.
llvm::Expected<std::optional<Blob>>
receiveMessage(int socket, const Deadline &deadline = Deadline());

/// Sends bytes as they are; otherwise as `sendMessage`.
llvm::Expected<bool> sendBytes(int socket, llvm::StringRef bytes,
                               const Deadline &deadline);

} // namespace kiln
