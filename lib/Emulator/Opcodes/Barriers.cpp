// "Barriers" in the RDNA 4 manual, and `s_barrier` before it.
#include "Emulator/Opcodes/Opcodes.h"

namespace kiln::emulator {

static void signal(Wave &wave) {
  Barrier &barrier = *wave.barrier;
  if ((barrier.signalled | barrier.completed) & wave.bit)
    return wave.fail(LaunchFinding::Barrier,
                     "signals the barrier again, with no `s_barrier_wait` "
                     "since its last signal");
  barrier.signalled |= wave.bit;
  barrier.settle();
}

static void end(Wave &wave, U16) {
  Barrier &barrier = *wave.barrier;
  if ((barrier.signalled | barrier.completed) & wave.bit)
    return wave.fail(LaunchFinding::Barrier,
                     "ends after `s_barrier_signal`, with no `s_barrier_wait`");
  wave.state = Wave::Ended;
  barrier.live &= ~wave.bit;
  barrier.settle();
}

static void takeWorkgroupBarrier(Binder &binder) {
  Operand id = binder.readScalar();
  if (id.kind != Operand::Constant || I16(id.value) != -1)
    binder.refuse("a barrier other than the workgroup's");
}

void addBarriers(Opcodes &opcodes) {
  addImmediate(opcodes, "s_endpgm", end);
  addImmediate(opcodes, "s_barrier", [](Wave &wave, U16) {
    signal(wave);
    wave.state = Wave::AtBarrier;
  });
  opcodes.add("s_barrier_signal", [](Binder &binder) -> Action {
    takeWorkgroupBarrier(binder);
    return signal;
  });
  opcodes.add("s_barrier_signal_isfirst", [](Binder &binder) -> Action {
    takeWorkgroupBarrier(binder);
    return [](Wave &wave) {
      wave.setScc(!wave.barrier->signalled);
      signal(wave);
    };
  });
  opcodes.add("s_barrier_wait", [](Binder &binder) -> Action {
    takeWorkgroupBarrier(binder);
    return [](Wave &wave) { wave.state = Wave::AtBarrier; };
  });
}

} // namespace kiln::emulator
