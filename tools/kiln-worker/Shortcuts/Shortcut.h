// A shortcut takes the place of a slow part of LLVM and gives the same result.
// The linker's --wrap sends to it the calls that come from other object files.
//
// --mllvm=-kiln-shortcuts=off turns them all off. With =check, each also asks
// LLVM, and a difference ends the compile.
#pragma once

#include <cstdint>

// NOLINTBEGIN(misc-use-internal-linkage): the linker has to see these names.
/// Declares `name`, which gets the calls of `symbol`, and `name##Original`.
/// The build finds the symbols by this macro's name.
#define KILN_WRAP(name, symbol, ...)                                           \
  __typeof__(__VA_ARGS__) name asm("__wrap_" symbol);                          \
  __typeof__(__VA_ARGS__) name##Original asm("__real_" symbol)
// NOLINTEND(misc-use-internal-linkage)

namespace kiln {

enum class Shortcuts : uint8_t { On, Off, Check };
extern Shortcuts shortcuts;

/// Ends the compile unless the shortcut `name` has agreed with LLVM.
void requireAgreement(bool agrees, const char *name);

/// What llvm::cl::ResetAllOptionOccurrences would do without its shortcut.
void resetLlvmOptions();

template <typename Quick, typename Original>
auto takeShortcut(const char *name, Quick quick, Original original) {
  if (shortcuts == Shortcuts::Off)
    return original();
  auto result = quick();
  if (shortcuts == Shortcuts::Check)
    requireAgreement(result == original(), name);
  return result;
}

} // namespace kiln
