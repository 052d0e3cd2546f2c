#pragma once

#include "Runtime/Recipe.h"
#include "Support/Threads.h"
#include "Target/LaunchReport.h"

namespace kiln {

/// Finds the source lines of places in a code object, and remembers them.
/// Thread-safe.
class CodeLines {
public:
  using Places = llvm::ArrayRef<emulator::CodePlace *>;

  /// Without line tables, `recipe`, which may be null, is compiled again to
  /// learn them.
  CodeLines(Blob binary, const Recipe *recipe, Session &session)
      : recipe(recipe), lined(std::move(binary)), session(session) {}

  /// Fills in their lines. Returns why there are none, if the user can mend
  /// that.
  std::string locate(Places places, const std::atomic<bool> &cancelled);
  std::string locate(emulator::LaunchFinding &finding,
                     const std::atomic<bool> &cancelled);

  /// For an instruction that has no line: that of the code just before it.
  SourceLine lineBefore(uint64_t address, const std::atomic<bool> &cancelled);

  /// After `locate`: of `lined`.
  uint64_t hash() const { return linedHash; }

  const Recipe *const recipe;
  /// After `locate`: the same code, with line tables if there are any, and how
  /// far it has moved there.
  Blob lined;
  int64_t shift = 0;

private:
  void prepare(const Context &context);
  llvm::Error compileAgain(Context context, bool wantsTables);
  llvm::Error lookUp(const Context &context, Places places);

  Session &session;
  ForkSafeMutex mutex;
  bool isPrepared = false;
  uint64_t linedHash = 0;
  std::string advice;
  std::vector<UsersAssembly> assemblies;
  std::map<uint64_t, std::vector<SourceLine>> sourceLines;
  std::map<uint64_t, SourceLine> assemblyLines;
};

/// For each of `addresses`, its own line and those of the inlined calls.
llvm::Expected<std::vector<std::vector<SourceLine>>>
readLineTables(const Context &context, const Blob &binary,
               std::vector<uint64_t> addresses);

/// The innermost frame that the user wrote, or else the innermost.
size_t usersFrame(llvm::ArrayRef<SourceLine> frames);
/// In the assembly that the user gave, or else in that frame. Line 0 if it is
/// not known.
SourceLine bestLine(const emulator::CodePlace &place);

} // namespace kiln
