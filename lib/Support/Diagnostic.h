#pragma once

#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

#include <string>
#include <vector>

namespace kiln {

enum class Severity : uint8_t { Note, Warning, Error };
llvm::StringRef severityName(Severity severity);

/// How a request ended. The values are the command's exit statuses.
enum class Status : uint8_t { Success, Failed, WrongUsage, LimitExceeded };

struct Diagnostic {
  Severity severity = Severity::Error;
  std::string message;
  std::string file;
  uint32_t line = 0;
  uint32_t column = 0;
  /// Lines to print before and after the message: include stacks, excerpts.
  std::string before;
  std::string after;
  /// IR keeps no positions, so a back end gives symbols ("@name") or text to
  /// look for in the source, best first.
  std::vector<std::string> anchors;

  bool operator==(const Diagnostic &) const = default;

  /// "file:line:col", as far as it is known.
  std::string location() const;
  /// "file:line:col: error: message", without `before` and `after`.
  std::string headline() const;
};

bool hasError(llvm::ArrayRef<Diagnostic> diagnostics);

/// An `llvm::Error` that keeps its position and the exit status it calls for.
class DiagnosticError : public llvm::ErrorInfo<DiagnosticError> {
public:
  static char ID; // NOLINT(readability-identifier-naming): LLVM's name.

  DiagnosticError(Diagnostic diagnostic, Status status)
      : diagnostic(std::move(diagnostic)), status(status) {}
  void log(llvm::raw_ostream &stream) const override;
  std::error_code convertToErrorCode() const override;

  Diagnostic diagnostic;
  Status status;
};

/// A failure whose messages are already in a list of diagnostics, where they
/// keep their order among the warnings. It adds no message of its own.
class AlreadyReported : public llvm::ErrorInfo<AlreadyReported> {
public:
  static char ID; // NOLINT(readability-identifier-naming): LLVM's name.

  void log(llvm::raw_ostream &) const override {}
  std::error_code convertToErrorCode() const override {
    return llvm::inconvertibleErrorCode();
  }
};

/// `AlreadyReported` if there is an error among `diagnostics`.
llvm::Error checkNoErrors(llvm::ArrayRef<Diagnostic> diagnostics);

/// `llvm::formatv`, as a string.
template <typename... Args>
std::string text(const char *format, const Args &...args) {
  return llvm::formatv(format, args...).str();
}

llvm::Error fail(Diagnostic diagnostic, Status status = Status::Failed);

template <typename... Args>
llvm::Error fail(const char *format, const Args &...args) {
  return fail({.message = text(format, args...)});
}

template <typename... Args>
llvm::Error failIn(llvm::StringRef file, const char *format,
                   const Args &...args) {
  return fail({.message = text(format, args...), .file = file.str()});
}

template <typename... Args>
llvm::Error wrongUsage(const char *format, const Args &...args) {
  return fail({.message = text(format, args...)}, Status::WrongUsage);
}

/// Gives `file` to those parts of `error` that name none.
llvm::Error inFile(llvm::StringRef file, llvm::Error error);

/// Appends the parts of `error` to `diagnostics`.
Status takeDiagnostics(llvm::Error error, std::vector<Diagnostic> &diagnostics);

/// Moves the errors out of `diagnostics`, and leaves the rest.
llvm::Error takeErrors(std::vector<Diagnostic> &diagnostics);

} // namespace kiln

/// Returns the `llvm::Error` that `expression` gives, if it is one.
#define KILN_TRY(expression)                                                   \
  do {                                                                         \
    if (llvm::Error kilnError = (expression))                                  \
      return kilnError;                                                        \
  } while (false)

/// Assigns the value of an `llvm::Expected` to `declaration`, or returns its
/// error.
#define KILN_ASSIGN(declaration, ...)                                          \
  KILN_ASSIGN_VIA(KILN_JOIN(kilnExpected, __LINE__), declaration, __VA_ARGS__)
// NOLINTBEGIN(bugprone-macro-parentheses): these are declarations.
#define KILN_ASSIGN_VIA(temporary, declaration, ...)                           \
  auto temporary = (__VA_ARGS__);                                              \
  if (!temporary)                                                              \
    return temporary.takeError();                                              \
  declaration = std::move(*temporary)
// NOLINTEND(bugprone-macro-parentheses)
#define KILN_JOIN(left, right) KILN_PASTE(left, right)
#define KILN_PASTE(left, right) left##right
