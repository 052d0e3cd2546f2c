#include "Support/Diagnostic.h"

namespace kiln {

char DiagnosticError::ID;
char AlreadyReported::ID;

llvm::StringRef severityName(Severity severity) {
  if (severity == Severity::Note)
    return "note";
  return severity == Severity::Warning ? "warning" : "error";
}

std::string Diagnostic::location() const {
  if (file.empty() || line == 0)
    return file;
  return column ? text("{0}:{1}:{2}", file, line, column)
                : text("{0}:{1}", file, line);
}

std::string Diagnostic::headline() const {
  return text("{0}: {1}: {2}", file.empty() ? "kiln" : location(),
              severityName(severity), message);
}

bool hasError(llvm::ArrayRef<Diagnostic> diagnostics) {
  return llvm::any_of(diagnostics, [](const Diagnostic &diagnostic) {
    return diagnostic.severity == Severity::Error;
  });
}

llvm::Error checkNoErrors(llvm::ArrayRef<Diagnostic> diagnostics) {
  if (hasError(diagnostics))
    return llvm::make_error<AlreadyReported>();
  return llvm::Error::success();
}

void DiagnosticError::log(llvm::raw_ostream &stream) const {
  if (!diagnostic.file.empty())
    stream << diagnostic.location() << ": ";
  stream << diagnostic.message;
}

std::error_code DiagnosticError::convertToErrorCode() const {
  return llvm::inconvertibleErrorCode();
}

llvm::Error fail(Diagnostic diagnostic, Status status) {
  return llvm::make_error<DiagnosticError>(std::move(diagnostic), status);
}

llvm::Error inFile(llvm::StringRef file, llvm::Error error) {
  return llvm::handleErrors(
      std::move(error),
      [&](DiagnosticError &known) {
        if (known.diagnostic.file.empty())
          known.diagnostic.file = file;
        return fail(std::move(known.diagnostic), known.status);
      },
      [](std::unique_ptr<AlreadyReported> reported) {
        return llvm::Error(std::move(reported));
      },
      [&](const llvm::ErrorInfoBase &other) {
        return failIn(file, "{0}", other.message());
      });
}

Status takeDiagnostics(llvm::Error error,
                       std::vector<Diagnostic> &diagnostics) {
  Status status = Status::Success;
  llvm::handleAllErrors(
      std::move(error),
      [&](DiagnosticError &known) {
        diagnostics.push_back(std::move(known.diagnostic));
        status = known.status;
      },
      [&](const AlreadyReported &) { status = Status::Failed; },
      [&](const llvm::ErrorInfoBase &other) {
        diagnostics.push_back({.message = other.message()});
        status = Status::Failed;
      });
  return status;
}

llvm::Error takeErrors(std::vector<Diagnostic> &diagnostics) {
  llvm::Error errors = llvm::Error::success();
  for (Diagnostic &diagnostic : std::exchange(diagnostics, {})) {
    if (diagnostic.severity == Severity::Error)
      errors = llvm::joinErrors(std::move(errors), fail(std::move(diagnostic)));
    else
      diagnostics.push_back(std::move(diagnostic));
  }
  return errors;
}

} // namespace kiln
