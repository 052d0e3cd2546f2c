#pragma once

#include "Job/Report.h"
#include "Support/FileLedger.h"

#include <atomic>
#include <set>

namespace kiln {

struct Input {
  /// A path, unless `bytes` is set.
  std::string name;
  std::optional<Blob> bytes;
};

/// How much of the user's work a request is, which decides whether a
/// replacement that it does not use is a fault.
enum class Scope : uint8_t {
  /// All of it: a command.
  Whole,
  /// A call from a program that may compile other modules too.
  Call,
  /// A line of a batch, which checks replacements at its end.
  BatchLine,
  /// One target of one source of a build, whose command checks them.
  BuildStep,
};

/// For code that is compiled as a device loads it.
struct LoadSettings {
  /// A replacement has to fit this, not the target of the image it replaces.
  Target device;
  /// The paths of the KILN_JIT_* variables, which may hold {target} and
  /// {module}.
  std::string replacementModule, replacementObject, preOptIr, postOptIr;
  /// For IR that takes the place of a finished image.
  Options irOptions;
  /// Other requests load more modules, so a replacement that shares no kernel
  /// with this one is not an error.
  bool oneOfSeveralModules = false;
  /// The code is only to compare with, so `optionsAboutOwnCode` do not apply.
  bool isReference = false;

  bool namesFiles() const {
    return !replacementModule.empty() || !replacementObject.empty() ||
           !preOptIr.empty() || !postOptIr.empty();
  }
};

constexpr Option optionsAboutOwnCode[] = {Option::Dump, Option::Replace,
                                          Option::StrictReplace, Option::Check};

struct Request {
  std::string action;
  std::vector<Input> inputs;
  Options options;
  Scope scope = Scope::Call;
  /// With no `output` option, write files into the current folder.
  bool writeByDefault = false;
  const std::atomic<bool> *cancelled = nullptr;
  /// Set for a compile whose result goes straight onto a device.
  const LoadSettings *load = nullptr;
  /// Set if the request is part of a command with files of its own.
  std::optional<FileLedger> files;
  /// What a dump's name is the hash of, if kiln itself wrote the input's text.
  std::optional<Blob> dumpIdentity;
};

struct NamedArtifact {
  /// "MODULE/TARGET/KIND", or "KIND" for a package.
  std::string name;
  Blob bytes;
};

struct Result {
  Status status = Status::Success;
  Report report;
  std::vector<NamedArtifact> artifacts;
  /// The paths of the output files.
  std::vector<std::string> written;
  /// What `-o -` asks for; only the command prints it.
  std::optional<Blob> standardOutput;
  /// The replacements that were used or already reported.
  std::set<std::string> settledReplacements;

  /// Records a failure. The first one decides the status.
  void fail(llvm::Error error) {
    Status cause = takeDiagnostics(std::move(error), report.diagnostics);
    if (status == Status::Success)
      status = cause;
  }
  /// `AlreadyReported` if a failure has been recorded.
  llvm::Error check() const {
    if (status != Status::Success)
      return llvm::make_error<AlreadyReported>();
    return llvm::Error::success();
  }
  void add(Diagnostic diagnostic) {
    if (diagnostic.severity == Severity::Error && status == Status::Success)
      status = Status::Failed;
    // Several targets often run into the same thing.
    if (!llvm::is_contained(report.diagnostics, diagnostic))
      report.diagnostics.push_back(std::move(diagnostic));
  }
  /// Adds the warnings and notes, and returns the errors.
  llvm::Error addAllButErrors(std::vector<Diagnostic> diagnostics) {
    llvm::Error errors = takeErrors(diagnostics);
    for (Diagnostic &diagnostic : diagnostics)
      add(std::move(diagnostic));
    return errors;
  }
  void warn(std::string message, std::string file = "") {
    add({Severity::Warning, std::move(message), std::move(file)});
  }
};

} // namespace kiln
