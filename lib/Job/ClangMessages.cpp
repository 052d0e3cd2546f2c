#include "Job/ClangMessages.h"

#include "Job/Job.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {

/// Takes "file:line:col" apart, as far as it has that form.
static void parsePlace(StringRef place, Diagnostic &diagnostic) {
  for (int count = 0; count < 2; ++count) {
    auto [rest, digits] = place.rsplit(':');
    if (uint32_t number = 0; !digits.getAsInteger(10, number)) {
      diagnostic.column = std::exchange(diagnostic.line, number);
      place = rest;
    }
  }
  // Without a line, it is the name of the program that speaks.
  diagnostic.file = diagnostic.line ? place.str() : inputLabel.str();
}

static std::optional<Diagnostic> parseHeadline(StringRef line) {
  std::optional<Diagnostic> found;
  size_t first = StringRef::npos;
  for (StringRef kind :
       {": note: ", ": warning: ", ": error: ", ": fatal error: "}) {
    size_t at = line.find(kind);
    if (at >= first || line.starts_with(" "))
      continue;
    first = at;
    found = {kind.contains("error") ? Severity::Error : Severity::Warning,
             line.substr(at + kind.size()).str()};
    if (kind.contains("note"))
      found->severity = Severity::Note;
    parsePlace(line.take_front(at), *found);
  }
  if (line.consume_front("error: ") || line.consume_front("fatal error: "))
    found = {Severity::Error, line.str(), inputLabel.str()};
  else if (line.consume_front("warning: "))
    found = {Severity::Warning, line.str(), inputLabel.str()};
  return found;
}

std::vector<Diagnostic> parseClangMessages(StringRef printed) {
  std::vector<Diagnostic> diagnostics;
  std::string pending;
  for (StringRef line : llvm::split(printed, '\n')) {
    // The count names the target, and would keep equal messages apart.
    if (line.empty() || (llvm::isDigit(line[0]) && line.contains(" generated")))
      continue;
    std::optional<Diagnostic> headline = parseHeadline(line);
    if (headline &&
        (headline->severity != Severity::Note || diagnostics.empty())) {
      headline->before = std::exchange(pending, "");
      diagnostics.push_back(std::move(*headline));
    } else if (diagnostics.empty() ||
               line.starts_with("In file included from")) {
      (pending += line) += '\n';
    } else {
      diagnostics.back().after +=
          std::exchange(pending, "") + line.str() + "\n";
    }
  }
  if (!pending.empty())
    diagnostics.push_back({Severity::Warning, StringRef(pending).rtrim().str(),
                           inputLabel.str()});
  return diagnostics;
}

bool isOutOfMemory(StringRef printed) {
  return printed.contains("LLVM ERROR: out of memory") ||
         printed.contains("'std::bad_alloc'");
}

Diagnostic outOfMemory(StringRef clang, uint64_t limit) {
  return {.message = text("{0} ran out of memory{1}", clang,
                          limit ? text("; its limit is {0}, which --max-memory "
                                       "sets",
                                       humanSize(limit))
                                : ""),
          .file = inputLabel.str()};
}

} // namespace kiln
