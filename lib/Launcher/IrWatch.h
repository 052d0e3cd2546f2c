// An edit to host code changes a source, but not the IR of its device code. So
// clang is asked to write that IR down on its way, and is stopped if the cache
// knows what comes of it. Running front end and back end apart would be
// simpler, but clang drops its language options when it reads IR, which changes
// code.
#pragma once

#include "Launcher/Tool.h"

namespace kiln {

class IrWatch {
public:
  /// Why the `-cc1` job `words` cannot be watched; empty if it can.
  static llvm::StringRef obstacle(llvm::ArrayRef<std::string> words,
                                  unsigned clangVersion);
  static llvm::Expected<IrWatch> create(llvm::StringRef parent);

  /// Starts the job so that it writes its IR, and the list of its headers.
  llvm::Expected<Tool> start(Command command);
  /// Nothing if the job ends without having written any.
  std::optional<Digest> waitForIr();
  /// Of the files that the finished job read, those that are not in the IR.
  std::vector<FileRead> withoutSources(std::vector<FileRead> files) const;

private:
  std::string folder;
  Descriptor events, headers;
  /// The job holds the other end.
  Descriptor lifeline;
};

/// Parts clang's messages from the count of warnings that ends them.
std::pair<llvm::StringRef, llvm::StringRef> splitOffCount(llvm::StringRef log);
/// The messages without their positions.
std::string gistOf(llvm::StringRef log);

} // namespace kiln
