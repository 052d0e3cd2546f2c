#include "Job/Finding.h"

#include "Support/Demangle.h"

#include "llvm/ADT/StringExtras.h"

namespace kiln {

std::string Finding::Place::describe(llvm::StringRef own) const {
  if (line == 0)
    return text("{0:x}", address.value_or(0));
  return file == own ? text("line {0}", line) : text("{0}:{1}", file, line);
}

llvm::StringRef Finding::kindName() const {
  constexpr llvm::StringRef names[] = {
      "wait", "hazard",        "descriptor", "out-of-bounds", "barrier",
      "race", "uninitialized", "mismatch",   "trap",          "unchecked"};
  return names[kind];
}

std::string Finding::message() const {
  auto name = [&](const Place &other) {
    return text("`{0}` at {1}", other.instruction, other.describe(place.file));
  };
  std::string all =
      opening + (related.empty() ? "" : name(related[0])) + closing;
  if (!insert.empty())
    all +=
        text("; insert `{0}` before {1}", llvm::join(insert, "` and `"),
             insertBefore.address == place.address ? "it" : name(insertBefore));
  return all;
}

std::vector<Finding::Place *> Finding::places() {
  std::vector<Place *> all = {&place, &insertBefore};
  llvm::append_range(all, llvm::make_pointer_range(related));
  return all;
}

Diagnostic diagnose(const Finding &finding, llvm::StringRef input,
                    Severity severity) {
  const Finding::Place &place = finding.place;
  bool isUnchecked = finding.kind == Finding::Unchecked;
  // A source line may be in many kernels, and an address in many images.
  std::string where = finding.target;
  if (!finding.kernel.empty())
    where = text("{0} for {1}", functionName(finding.kernel), where);
  if (place.address && place.line == 0)
    where += text(" at {0:x}", *place.address);
  return {
      isUnchecked ? Severity::Note : severity,
      text("{0} [{1} in {2}]", finding.message(), finding.kindName(), where),
      place.line ? place.file : input.str(), place.line};
}

} // namespace kiln
