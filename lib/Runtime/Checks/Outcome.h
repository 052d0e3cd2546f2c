// What a launch did to memory, in a form that can be compared between two code
// objects. Each has its own variables, so those go by their names.
#pragma once

#include "Runtime/Backend.h"
#include "Target/Emulator.h"

#include <map>

namespace kiln {

/// A variable of the code that is being verified.
struct Variable {
  std::string name;
  Span span;
  /// Of its bytes, as they were loaded.
  uint64_t initialHash = 0;
};
std::vector<Variable> variablesOf(emulator::Executable &executable);

struct Outcome {
  /// Pieces of buffers, and whole variables of the code that is being verified,
  /// as the launch left them. All the rest is unchanged.
  std::map<Address, std::string> pieces;
  /// Where the code was that ran.
  Span image;
  /// Why it did not run to its end.
  std::string failure;
  std::optional<emulator::LaunchFinding> watchedStore;
};

/// Swaps memory with the bytes that `journal` has. That undoes the launch, and
/// a second time does it again.
void exchange(std::vector<emulator::Overwritten> &journal);

/// Code that runs in the place of the code that is being verified, which may be
/// that code itself.
class Understudy {
public:
  /// Both must outlive it.
  Understudy(emulator::Executable &executable,
             llvm::ArrayRef<Variable> variables);

  /// Runs `launch`, and undoes it. `watched` is as in an `Outcome`.
  Outcome rehearse(emulator::Launch launch, emulator::Order order,
                   Address watched = 0);
  /// `journal` is of one of its launches, and has been exchanged once.
  Outcome outcomeOf(llvm::ArrayRef<emulator::Overwritten> journal);

  /// It has changed memory of its code object that no variable there stands
  /// for.
  bool hasHiddenState = false;

private:
  struct Pair {
    const Variable &variable;
    /// This code's variable of that name and size, or 0.
    Address twin = 0;
    bool wasCopied = false;
  };
  void copyVariables();

  emulator::Executable &executable;
  std::vector<Pair> pairs;
};

} // namespace kiln
