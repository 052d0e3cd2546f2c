// On each link, lld resets LLVM's thousands of options, in case it has to set
// some.
//
// This leaves them as they are. The result cannot differ: kiln gives lld no
// option that sets one, and no bitcode, for which alone lld would read them.

#include "Shortcut.h"

namespace kiln {

KILN_WRAP(resetOptions, "_ZN4llvm2cl25ResetAllOptionOccurrencesEv", void());

void resetOptions() {
  if (shortcuts != Shortcuts::On)
    resetOptionsOriginal();
}

void resetLlvmOptions() { resetOptionsOriginal(); }

} // namespace kiln
