#pragma once

#include "Job/Request.h"

namespace kiln {

struct Context;
struct Resources;

/// Default options, caches and warm workers. Thread-safe, and usable in the
/// child after a `fork`.
class Session {
public:
  /// Reads the environment, which is not looked at again.
  explicit Session(Options defaults = {});
  Session(const Session &) = delete;
  Session &operator=(const Session &) = delete;
  ~Session();

  Result run(const Request &request);
  /// For work that is no action: runs it as it would `request`'s.
  llvm::Error within(const Request &request,
                     llvm::function_ref<llvm::Error(const Context &)> work);

  /// `given`, over the session's options, over the KILN_* variables.
  llvm::Expected<Options> effectiveOptions(const Options &given) const;
  const Environment &environment() const { return variables; }

private:
  Resources &resources();

  Environment variables;
  Options defaults;
  std::string variableProblem;
  std::atomic<Resources *> current;
};

} // namespace kiln
