#include "Inspect/Regressions.h"

#include "Support/Demangle.h"

using llvm::StringRef;

namespace kiln {

void findRegressions(Change &change) {
  if (!change.after)
    return;
  const KernelReport &after = change.after->kernel;
  const KernelReport nothing{.spillStoreBytes = 0, .stackBytes = 0};
  const KernelReport &before = change.before ? change.before->kernel : nothing;
  // A cubin does not record spills, but they can only go to its stack.
  if (before.spillBytes() && after.spillBytes()) {
    if (after.spillBytes() > before.spillBytes())
      change.regressions.emplace_back("spills");
  } else if (before.stackBytes && after.stackBytes > before.stackBytes) {
    change.regressions.emplace_back("stack");
  }
  if (before.occupancy && after.occupancy &&
      after.occupancy->fraction() < before.occupancy->fraction())
    change.regressions.emplace_back("occupancy");
}

static std::string describeRegression(const Change &change, StringRef kind) {
  const KernelReport &after = change.after->kernel;
  if (!change.before)
    return kind == "spills"
               ? text("is new, and spills {0} bytes per thread",
                      *after.spillBytes())
               : text("is new, and has {0} bytes of stack, which may be spills",
                      *after.stackBytes);
  const KernelReport &before = change.before->kernel;
  if (kind == "spills")
    return text("spills {0} bytes per thread, up from {1}", *after.spillBytes(),
                *before.spillBytes());
  if (kind == "stack")
    return text("has {0} bytes of stack, up from {1}, which may be spills",
                *after.stackBytes, *before.stackBytes);
  return text("has an occupancy of {0:f4}, down from {1:f4}",
              after.occupancy->fraction(), before.occupancy->fraction());
}

void failOnRegressions(const std::string &file, Result &result) {
  for (const Change &change : result.report.comparison->changes)
    for (StringRef kind : change.regressions)
      result.fail(fail({.message = text("kernel '{0}' for {1} {2}",
                                        demangled(change.after->kernel.name),
                                        change.after->target,
                                        describeRegression(change, kind)),
                        .file = file},
                       Status::LimitExceeded));
}

} // namespace kiln
