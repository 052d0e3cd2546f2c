#pragma once

#include "Job/Request.h"

namespace kiln {

struct Invocation {
  /// The words that are not options.
  std::vector<std::string> operands;
  Options options;
};

struct CommandInfo {
  llvm::StringLiteral name;
  llvm::StringLiteral summary;
  /// Empty if it takes none.
  llvm::StringLiteral operandName;
  llvm::StringLiteral operandHelp;
  /// The options that it takes.
  unsigned trait;
  llvm::StringLiteral examples;
  int (*run)(const Invocation &);
};
llvm::ArrayRef<CommandInfo> commands();

// Each returns the exit status.
int runCompile(const Invocation &invocation);
int runInfo(const Invocation &invocation);
int runDiff(const Invocation &invocation);
int runExtract(const Invocation &invocation);
int runDisasm(const Invocation &invocation);
int runPatch(const Invocation &invocation);
int runCheck(const Invocation &invocation);
int runExplain(const Invocation &invocation);
int runKernel(const Invocation &invocation);
int runExec(const Invocation &invocation);
int runCc(const Invocation &invocation);
int runBatch(const Invocation &invocation);
int runCache(const Invocation &invocation);
int runServer(const Invocation &invocation);
int runTargets(const Invocation &invocation);
int runDoctor(const Invocation &invocation);
llvm::Expected<int> runHipcc(llvm::ArrayRef<std::string> arguments);

} // namespace kiln
