#include "Support/Deadline.h"

#include "Support/Files.h"

#include <poll.h>

namespace kiln {

llvm::Error Deadline::checkCancelled() const {
  return cancelled && *cancelled ? fail("cancelled") : llvm::Error::success();
}

llvm::Error Deadline::check() const {
  KILN_TRY(checkCancelled());
  if (seconds > 0 && elapsed.milliseconds() > seconds * 1000) {
    std::string limit = text("{0:f6}", seconds);
    return fail("timed out after {0} s",
                llvm::StringRef(limit).rtrim('0').rtrim('.'));
  }
  return llvm::Error::success();
}

llvm::Error Deadline::waitFor(int descriptor, short events) const {
  // An idle worker would otherwise wake fifty times a second.
  int patience =
      seconds > 0 || cancelled ? static_cast<int>(checkInterval.count()) : -1;
  while (true) {
    pollfd request = {descriptor, events, 0};
    int ready = ::poll(&request, 1, patience);
    if (ready < 0 && errno != EINTR)
      return fail("cannot wait: {0}", lastError());
    KILN_TRY(check());
    if (ready > 0)
      return llvm::Error::success();
  }
}

} // namespace kiln
