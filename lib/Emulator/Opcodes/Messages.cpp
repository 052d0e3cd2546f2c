// What a wave says to the host, or does while it waits for an answer.
#include "Emulator/Opcodes/Opcodes.h"

namespace kiln::emulator {

void addMessages(Opcodes &opcodes) {
  opcodes.add("s_sendmsg", [](Binder &binder) -> Action {
    binder.skipOperand();
    U16 release = binder.config.dialect().releaseMessage;
    if (!release || U16(binder.firstWord) != release)
      binder.refuse("this message");
    return [](Wave &) {};
  });
  addImmediate(opcodes, "s_trap", [](Wave &wave, U16 reason) {
    constexpr U16 forDebugger = 3;
    if (reason != forDebugger)
      wave.fail(LaunchFinding::Trap, "the kernel trapped");
  });
  addImmediate(opcodes, "s_sleep s_sleep_var",
               [](Wave &wave, U16) { wave.state = Wave::Sleeping; });
}

} // namespace kiln::emulator
