// Runs the programs of the user's compiler. They are the build's, so they get
// its whole environment and its signals, and none of kiln's limits.
#pragma once

#include "Launcher/Build.h"
#include "Support/Process.h"

namespace kiln {

/// Lets the program use this process's descriptors, and returns its status.
llvm::Expected<int> runInForeground(llvm::ArrayRef<std::string> words,
                                    llvm::ArrayRef<std::string> changes = {});

struct Printed {
  std::string out, errors;

  void operator+=(const Printed &more) {
    out += more.out;
    errors += more.errors;
  }
  void show() const;
};

/// A program whose output is held back. It is killed with this object.
class Tool {
public:
  /// `files` become its descriptors from `firstProgramFile` on.
  static llvm::Expected<Tool> start(const Command &command,
                                    llvm::ArrayRef<int> files = {});
  /// With this process's environment and group.
  static Command command(Words words, llvm::ArrayRef<std::string> changes = {});

  bool succeeds() { return process.wait().empty(); }
  /// So far.
  Printed printed() const;

private:
  Tool(Process process, Descriptor out, Descriptor errors)
      : process(std::move(process)), out(std::move(out)),
        errors(std::move(errors)) {}

  Process process;
  Descriptor out, errors;
};

struct Pipe {
  static llvm::Expected<Pipe> create();
  Descriptor readEnd, writeEnd;
};

} // namespace kiln
