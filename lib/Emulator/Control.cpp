// Branches, waits, barriers and hardware registers.
#include "Emulator/Opcodes.h"

#include <chrono>

namespace kiln::emulator {

/// For an opcode whose only operand is the low half of its first word.
static void addImmediate(Opcodes &opcodes, const char *names,
                         void (*execute)(Wave &, U16)) {
  opcodes.add(names, [=](Binder &binder) -> Action {
    binder.skipAll();
    return [=, immediate = U16(binder.firstWord)](Wave &wave) {
      execute(wave, immediate);
    };
  });
}

static U64 nextAddress(const Binder &binder) {
  return binder.instruction.address + binder.instruction.size;
}

static U64 takeBranchTarget(Binder &binder) {
  binder.skipOperand();
  return nextAddress(binder) + 4 * I64(I16(binder.firstWord));
}

static void addBranches(Opcodes &opcodes) {
  struct Branch {
    const char *name;
    unsigned tested;
    bool onZero;
  };
  constexpr Branch branches[] = {{"s_cbranch_scc0", sgpr::scc, true},
                                 {"s_cbranch_scc1", sgpr::scc, false},
                                 {"s_cbranch_vccz", sgpr::vcc, true},
                                 {"s_cbranch_vccnz", sgpr::vcc, false},
                                 {"s_cbranch_execz", sgpr::exec, true},
                                 {"s_cbranch_execnz", sgpr::exec, false}};
  for (Branch branch : branches)
    opcodes.add(branch.name, [=](Binder &binder) -> Action {
      unsigned count =
          branch.tested == sgpr::scc ? 1 : binder.isa.waveSize / 32;
      Operand tested = binder.reads(Operand::scalar(branch.tested, count));
      return [=, target = takeBranchTarget(binder)](Wave &wave) {
        if ((wave.read(tested) == 0) == branch.onZero)
          wave.jump(target);
      };
    });
  opcodes.add("s_branch", [](Binder &binder) -> Action {
    return
        [target = takeBranchTarget(binder)](Wave &wave) { wave.jump(target); };
  });
}

static void addCalls(Opcodes &opcodes) {
  opcodes.add("s_getpc_b64", [](Binder &binder) -> Action {
    return [result = binder.writeScalar(), next = nextAddress(binder)](
               Wave &wave) { wave.write(result, wave.loadAddress + next); };
  });
  opcodes.add("s_setpc_b64", [](Binder &binder) -> Action {
    return [target = binder.readScalar(Type::U64)](Wave &wave) {
      wave.jump(wave.read(target) - wave.loadAddress);
    };
  });
  opcodes.add("s_swappc_b64", [](Binder &binder) -> Action {
    Operand link = binder.writeScalar();
    Operand target = binder.readScalar(Type::U64);
    return [=, next = nextAddress(binder)](Wave &wave) {
      if (wave.read(target) == 0)
        return wave.fail("calls a null pointer");
      wave.jump(wave.read(target) - wave.loadAddress);
      wave.write(link, wave.loadAddress + next);
    };
  });
  opcodes.add("s_call_b64", [](Binder &binder) -> Action {
    Operand link = binder.writeScalar();
    U64 target = takeBranchTarget(binder);
    return [=, next = nextAddress(binder)](Wave &wave) {
      wave.jump(target);
      wave.write(link, wave.loadAddress + next);
    };
  });
}

static Action waitFor(unsigned vmcnt, unsigned lgkmcnt) {
  return [=](Wave &wave) { wave.pending.wait(vmcnt, lgkmcnt); };
}

static void addWaits(Opcodes &opcodes) {
  opcodes.add("s_waitcnt", [](Binder &binder) {
    binder.skipAll();
    U32 bits = binder.firstWord;
    if (binder.isa.generation == 11)
      return waitFor(bitField(bits, 10, 6), bitField(bits, 4, 6));
    return waitFor(bitField(bits, 0, 4) | bitField(bits, 14, 2) << 4,
                   bitField(bits, 8, binder.isa.generation == 9 ? 4 : 6));
  });
  for (bool isVector : {true, false})
    opcodes.add(isVector ? "s_waitcnt_vmcnt" : "s_waitcnt_lgkmcnt",
                [=](Binder &binder) {
                  if (binder.readScalar().kind != Operand::Constant)
                    binder.refuse("a count in a register");
                  unsigned count = binder.readScalar().value & 63;
                  return isVector ? waitFor(count, PendingLoads::noWait)
                                  : waitFor(PendingLoads::noWait, count);
                });
  addImmediate(opcodes, "s_wait_idle",
               [](Wave &wave, U16) { wave.pending.wait(0, 0); });
}

static void setMode(Wave &wave, U32 offset, U32 width, U32 value) {
  U32 field = lowBits(width) << offset;
  wave.mode = (wave.mode & ~field) | (value << offset & field);
  if (wave.mode & (mode::halfOverflow | mode::skipVectors))
    wave.fail("the modes FP16_OVFL and VSKIP are not emulated");
}

/// Ticks at 100 MHz, as the GPUs' constant clock does.
static U64 readClock(Wave &wave) {
  wave.hadEffect = true;
  return std::chrono::steady_clock::now().time_since_epoch() /
         std::chrono::nanoseconds(10);
}

namespace {
/// The operand `hwreg(id, offset, width)`.
struct HardwareField {
  enum Register : uint8_t {
    Unknown,
    Mode,
    Apertures,
    ScratchLow,
    ScratchHigh,
    Cycles,
    Place
  };

  explicit HardwareField(Binder &binder)
      : offset(bitField(binder.firstWord, 6, 5)),
        width(bitField(binder.firstWord, 11, 5) + 1) {
    binder.skipOperand();
    U32 id = bitField(binder.firstWord, 0, 6);
    bool isGfx9 = binder.isa.generation == 9;
    if (id == 1)
      which = Mode;
    else if (id == 15)
      which = Apertures;
    else if (isGfx9 ? id == 4 || id == 20 : id == 23 || id == 24)
      which = Place;
    else if (!isGfx9 && (id == 20 || id == 21))
      which = id == 20 ? ScratchLow : ScratchHigh;
    else if (!isGfx9 && id == 29)
      which = Cycles;
    else
      binder.refuse("hardware register " + llvm::Twine(id));
  }

  U32 readWhole(Wave &wave) const {
    switch (which) {
    case Mode:
      return wave.mode;
    case Apertures:
      return sharedAperture | privateAperture >> 16;
    case ScratchLow:
    case ScratchHigh:
      return wave.scalars[sgpr::flatScratch + which - ScratchLow];
    case Cycles:
      return readClock(wave) & lowBits(20);
    default:
      return 0;
    }
  }

  Register which = Unknown;
  U32 offset;
  U32 width;
};
} // namespace

static void addHardwareRegisters(Opcodes &opcodes) {
  opcodes.add("s_getreg_b32", [](Binder &binder) -> Action {
    Operand result = binder.writeScalar();
    return [=, field = HardwareField(binder)](Wave &wave) {
      wave.write(result,
                 bitField(field.readWhole(wave), field.offset, field.width));
    };
  });
  opcodes.add("s_setreg_b32 s_setreg_imm32_b32", [](Binder &binder) -> Action {
    using enum HardwareField::Register;
    HardwareField field(binder);
    Operand value = binder.readScalar();
    if (field.which == Mode)
      return [=](Wave &wave) {
        setMode(wave, field.offset, field.width, wave.read(value));
      };
    if ((field.which != ScratchLow && field.which != ScratchHigh) ||
        field.width != 32)
      binder.refuse("writing this hardware register");
    return [=](Wave &wave) {
      wave.scalars[sgpr::flatScratch + field.which - ScratchLow] =
          wave.read(value);
    };
  });
  addImmediate(opcodes, "s_round_mode", [](Wave &wave, U16 value) {
    setMode(wave, mode::round32, 4, value);
  });
  addImmediate(opcodes, "s_denorm_mode", [](Wave &wave, U16 value) {
    setMode(wave, mode::denormals32, 4, value);
  });
  opcodes.add(
      "s_set_gpr_idx_on s_set_gpr_idx_idx", [](Binder &binder) -> Action {
        Operand index = binder.readScalar();
        bool turnsOn = binder.operandsLeft() > 0;
        binder.skipOperand();
        U32 field = turnsOn ? 0xf0ff : 0xff;
        return [=, operands = bitField(binder.firstWord, 8, 4)](Wave &wave) {
          U32 &m0 = wave.scalars[sgpr::m0];
          m0 = (m0 & ~field) |
               ((operands << 12 | (wave.read(index) & 0xff)) & field);
          wave.mode |= turnsOn ? mode::indexRegisters : 0;
        };
      });
  addImmediate(opcodes, "s_set_gpr_idx_off",
               [](Wave &wave, U16) { wave.mode &= ~mode::indexRegisters; });
}

static Action bindClock(Binder &binder) {
  return [result = binder.writeScalar()](Wave &wave) {
    wave.write(result, readClock(wave));
    wave.pending.expect(*wave.instruction, result, wave.allLanes(), Unordered);
  };
}

static void addMessages(Opcodes &opcodes) {
  constexpr U32 releaseRegisters = 3;
  constexpr U32 getRealTime = 131;
  opcodes.add("s_memtime s_memrealtime", bindClock);
  opcodes.add("s_sendmsg_rtn_b32 s_sendmsg_rtn_b64", [](Binder &binder) {
    Action action = bindClock(binder);
    binder.skipOperand();
    if ((binder.firstWord & 0xff) != getRealTime)
      binder.refuse("this message");
    return action;
  });
  opcodes.add("s_sendmsg", [](Binder &binder) -> Action {
    binder.skipOperand();
    if (binder.isa.generation != 11 ||
        U16(binder.firstWord) != releaseRegisters)
      binder.refuse("this message");
    return [](Wave &) {};
  });
  addImmediate(opcodes, "s_trap", [](Wave &wave, U16 reason) {
    constexpr U16 forDebugger = 3;
    if (reason != forDebugger)
      wave.fail("the kernel trapped");
  });
  addImmediate(opcodes, "s_code_end v_illegal", [](Wave &wave, U16) {
    wave.fail("runs past the end of the code");
  });
}

void addControl(Opcodes &opcodes) {
  addBranches(opcodes);
  addCalls(opcodes);
  addWaits(opcodes);
  addHardwareRegisters(opcodes);
  addMessages(opcodes);
  addImmediate(opcodes, "s_endpgm",
               [](Wave &wave, U16) { wave.state = Wave::Ended; });
  addImmediate(opcodes, "s_barrier",
               [](Wave &wave, U16) { wave.state = Wave::AtBarrier; });
  addImmediate(opcodes, "s_sleep",
               [](Wave &wave, U16) { wave.state = Wave::Sleeping; });
  // These change only timing. Stores are complete at once.
  addImmediate(opcodes,
               "s_nop v_nop s_clause s_delay_alu s_setprio s_wakeup "
               "s_waitcnt_depctr s_waitcnt_vscnt s_waitcnt_expcnt s_version "
               "s_inst_prefetch s_set_inst_prefetch_distance s_icache_inv "
               "s_incperflevel s_decperflevel s_ttracedata s_ttracedata_imm",
               [](Wave &, U16) {});
  // Workgroups on other threads see memory through the host's caches.
  addImmediate(
      opcodes,
      "buffer_wbinvl1 buffer_wbinvl1_vol buffer_wbl2 buffer_invl2 "
      "buffer_inv buffer_gl0_inv buffer_gl1_inv s_dcache_inv "
      "s_dcache_inv_vol s_dcache_wb s_dcache_wb_vol s_gl1_inv",
      [](Wave &, U16) { std::atomic_thread_fence(std::memory_order_seq_cst); });
}

} // namespace kiln::emulator
