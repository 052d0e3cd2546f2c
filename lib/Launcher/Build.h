// What the parts of `kiln cc` share while they run one command of a build.
#pragma once

#include "JobRunner/Context.h"
#include "Session/Session.h"

namespace kiln {

using Words = std::vector<std::string>;

struct Build {
  Session &session;
  const Context &context;
  /// The compiler's temporary files go here, and kiln's.
  std::string folder;
};

/// What one of the compiler's device jobs leaves for the end of the command.
struct DeviceRecord {
  /// For `--log`.
  std::string account;
  /// The name of the source, or else of what is linked.
  std::string name;
  /// Dumps and replacements had their turn.
  bool wasEditable = false;
  /// Its code is finished by a later command.
  bool isRelocatable = false;
  /// The machine code that it finished, if any, and ptxas's log about that.
  Blob image;
  std::optional<std::string> ptxasLog;
  /// kiln's own; the compiler's are printed as they are.
  std::vector<Diagnostic> diagnostics;
  Status status = Status::Success;
  std::vector<std::string> settledReplacements;

  void fail(llvm::Error error) {
    Status cause = takeDiagnostics(std::move(error), diagnostics);
    if (status == Status::Success)
      status = cause;
  }
};

/// What became of the command.
struct Attempt {
  /// Why the compiler has to run by itself; empty if the work is done.
  std::string whyUnchanged;
  /// Even then, this may be known.
  bool makesDeviceCode = false;
  /// The compiler's.
  int exitStatus = 0;
  std::vector<DeviceRecord> records;
  /// The user's files that it writes.
  Words outputs;

  /// Whether the compiler, run by itself, could succeed where this has failed,
  /// and so hide an error of kiln's or a faulty edit.
  bool failsForItsOwnReasons() const {
    return llvm::any_of(records, [](const DeviceRecord &record) {
      return record.status != Status::Success ||
             !record.settledReplacements.empty();
    });
  }
};

/// The word after `flag`; empty if there is none.
inline llvm::StringRef valueOf(llvm::ArrayRef<std::string> words,
                               llvm::StringRef flag) {
  const std::string *place = llvm::find(words, flag);
  return words.end() - place > 1 ? llvm::StringRef(place[1]) : "";
}

} // namespace kiln
