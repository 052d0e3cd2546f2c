#pragma once

#include "Check/FinishedCode.h"
#include "Session/Session.h"

namespace kiln {

/// What kiln compiled a binary from, as it loaded it.
struct Recipe {
  bool passesThroughLlvm() const {
    return isSource(format) || isMlir(format) || isLlvm(format);
  }
  /// Builds it again, with no replacement and no check.
  llvm::Expected<std::vector<CompiledUnit>> compile(const Context &context,
                                                    Goal goal) const;

  Input input;
  Format format = Format::Unknown;
  Options options;
};

/// Runs `work` with the options of `recipe`, which may be null.
llvm::Error
withOptionsOf(const Recipe *recipe, Session &session,
              const std::atomic<bool> &cancelled,
              llvm::function_ref<llvm::Error(const Context &)> work);

/// How far the code of `binary` has moved in `other`; unset if that has other
/// code.
std::optional<int64_t> shiftOfCode(const Blob &binary, const Blob &other);

} // namespace kiln
