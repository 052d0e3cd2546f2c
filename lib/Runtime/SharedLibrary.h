// Libraries that are opened at run time, so that kiln starts without them.
#pragma once

#include "Support/Diagnostic.h"

namespace kiln {

/// Never closed: drivers leave threads and exit handlers behind.
class SharedLibrary {
public:
  /// The first of `names` that loads.
  static llvm::Expected<SharedLibrary> open(llvm::ArrayRef<std::string> names);

  /// Null if there is no such symbol.
  void *find(const char *symbol) const;

  /// Calls a function that returns an error code. `Arguments` must be the
  /// parameter types exactly, so they are never deduced.
  template <typename... Arguments>
  struct Function {
    const char *symbol;
    int (*address)(Arguments...) = nullptr;

    int operator()(Arguments... arguments) const {
      return address(arguments...);
    }
  };

  template <typename... Functions>
  llvm::Error bind(Functions &...functions) const {
    const char *missing = nullptr;
    auto bindOne = [&](auto &function) {
      function.address =
          reinterpret_cast<decltype(function.address)>(find(function.symbol));
      if (!function.address)
        missing = function.symbol;
    };
    (bindOne(functions), ...);
    return missing ? fail("{0} has no function {1}", name, missing)
                   : llvm::Error::success();
  }

private:
  SharedLibrary(void *handle, std::string name)
      : handle(handle), name(std::move(name)) {}

  void *handle;
  std::string name;
};

} // namespace kiln
