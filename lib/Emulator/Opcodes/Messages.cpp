// What a wave says to the host, or does while it waits for an answer.
#include "Emulator/Host/HostServices.h"
#include "Emulator/Opcodes/Opcodes.h"

namespace kiln::emulator {

static Action bindGlobalWaveSync(Binder &binder) {
  bool isBarrier = binder.mnemonic() == "ds_gws_barrier";
  Operand count = binder.readVector();
  unsigned offset = binder.number("offset").value_or(0);
  binder.flag("gds");
  return [=](Wave &wave) {
    if (!wave.host || !wave.host->grid)
      return wave.fail(LaunchFinding::Barrier, needsCooperativeLaunch);
    wave.pending.count(isa::SharedAccess);
    // These do not heed EXEC, but to choose the lane that has the count.
    U32 others =
        wave.readLane(count, wave.exec() ? std::countr_zero(wave.exec()) : 0);
    unsigned resource = offset + (wave.scalars[sgpr::m0] >> 16);
    if (isBarrier)
      wave.host->grid->arrive(wave, resource, others);
    else
      wave.host->grid->initialize(resource, others);
  };
}

void addMessages(Opcodes &opcodes) {
  opcodes.add("ds_gws_init ds_gws_barrier", bindGlobalWaveSync);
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
