#pragma once

#include "StandIn.h"

namespace kiln::hip {

/// The objects that the program holds, so that a stale handle is an error.
template <typename T>
class Handles {
public:
  Code create(T **handle, T value) {
    if (!handle)
      return finish(InvalidValue);
    auto made = std::make_unique<T>(std::move(value));
    *handle = made.get();
    std::scoped_lock lock(mutex);
    live[*handle] = std::move(made);
    return finish(Success);
  }
  Code destroy(const T *handle) {
    std::scoped_lock lock(mutex);
    return finish(live.erase(handle) ? Success : InvalidHandle);
  }
  bool has(const T *handle) {
    std::scoped_lock lock(mutex);
    return live.contains(handle);
  }

private:
  ForkSafeMutex mutex;
  std::map<const T *, std::unique_ptr<T>> live;
};

} // namespace kiln::hip
