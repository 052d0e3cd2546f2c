// What a wave says to the host, or does while it waits for an answer.
#include "Emulator/Host/HostServices.h"
#include "Emulator/Opcodes/Opcodes.h"

namespace kiln::emulator {

static HostCalls *hostCallsOf(const Wave &wave) {
  return wave.host && wave.host->calls ? &*wave.host->calls : nullptr;
}

static Action bindMessage(Binder &binder) {
  constexpr U16 interrupt = 1;
  binder.skipOperand();
  U16 message = binder.firstWord;
  if (message == interrupt)
    return [](Wave &wave) {
      if (HostCalls *calls = hostCallsOf(wave))
        return calls->serve(wave, /*hasRung=*/true);
      wave.fail(LaunchFinding::NotEmulated,
                "an interrupt is not emulated, unless it calls the host "
                "through `hidden_hostcall_buffer`");
    };
  U16 release = binder.config.dialect().releaseMessage;
  if (!release || message != release)
    binder.refuse("this message");
  return [](Wave &) {};
}

static void trap(Wave &wave, U16 reason) {
  constexpr U16 forDebugger = 3;
  if (reason == forDebugger)
    return;
  HostCalls *calls = hostCallsOf(wave);
  std::optional<std::string> assertion =
      calls ? calls->assertionOf(wave) : std::nullopt;
  wave.fail(LaunchFinding::Trap, assertion.value_or("the kernel trapped"));
}

static void sleep(Wave &wave, U16) {
  wave.state = Wave::Sleeping;
  // A wave whose ring went astray, in a damaged buffer, would wait for ever.
  if (HostCalls *calls = hostCallsOf(wave))
    calls->serve(wave, /*hasRung=*/false);
}

static Action bindGlobalWaveSync(Binder &binder) {
  bool isBarrier = binder.mnemonic() == "ds_gws_barrier";
  Operand count = binder.readVector();
  unsigned offset = binder.number("offset").value_or(0);
  binder.flag("gds");
  return [=](Wave &wave) {
    if (!wave.host || !wave.host->grid)
      return wave.fail(LaunchFinding::Barrier, needsCooperativeLaunch);
    wave.pending.count(*wave.instruction);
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
  opcodes.add("s_sendmsg", bindMessage);
  addImmediate(opcodes, "s_trap", trap);
  addImmediate(opcodes, "s_sleep s_sleep_var", sleep);
}

} // namespace kiln::emulator
