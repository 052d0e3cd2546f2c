// Branches, waits, clocks and hardware registers.
#include "Emulator/Opcodes/Opcodes.h"

#include <chrono>

namespace kiln::emulator {

void addImmediate(Opcodes &opcodes, const char *names,
                  void (*execute)(Wave &, U16)) {
  opcodes.add(names, [=](Binder &binder) -> Action {
    binder.skipAll();
    return [=, immediate = U16(binder.firstWord)](Wave &wave) {
      execute(wave, immediate);
    };
  });
}

static U64 takeBranchTarget(Binder &binder) {
  binder.skipOperand();
  return binder.instruction.end + 4 * I64(I16(binder.firstWord));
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
          branch.tested == sgpr::scc ? 1 : binder.config.waveSize / 32;
      Operand tested = Operand::scalar(branch.tested, count);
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
    return [result = binder.writeScalar(), next = binder.instruction.end](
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
    return [=, next = binder.instruction.end](Wave &wave) {
      if (wave.read(target) == 0)
        return wave.fail(LaunchFinding::Trap, "calls a null pointer");
      wave.jump(wave.read(target) - wave.loadAddress);
      wave.write(link, wave.loadAddress + next);
    };
  });
  opcodes.add("s_call_b64", [](Binder &binder) -> Action {
    Operand link = binder.writeScalar();
    U64 target = takeBranchTarget(binder);
    return [=, next = binder.instruction.end](Wave &wave) {
      wave.jump(target);
      wave.write(link, wave.loadAddress + next);
    };
  });
}

static Action bindWait(Binder &binder) {
  const isa::Instruction &decoded = binder.instruction.decoded;
  binder.skipAll();
  if (decoded.first(isa::Use::Read))
    binder.refuse("a count in a register");
  return [waits = binder.config.chip->waitsOf(decoded)](Wave &wave) {
    wave.pending.wait(waits);
  };
}

static void setMode(Wave &wave, U32 offset, U32 width, U32 value) {
  U32 field = lowBits(width) << offset;
  wave.mode = (wave.mode & ~field) | (value << offset & field);
  if (wave.mode & mode::skipVectors)
    wave.fail(LaunchFinding::NotEmulated, "the mode VSKIP is not emulated");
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
    CyclesHigh,
    Place
  };

  explicit HardwareField(Binder &binder)
      : offset(bitField(binder.firstWord, 6, 5)),
        width(bitField(binder.firstWord, 11, 5) + 1) {
    binder.skipOperand();
    U32 id = bitField(binder.firstWord, 0, 6);
    const isa::Dialect &dialect = binder.config.dialect();
    cycleBits = dialect.hasLongCycles ? 32 : 20;
    U32 scratch = dialect.scratchRegisters;
    if (id == 1)
      which = Mode;
    else if (id == 15)
      which = Apertures;
    else if (llvm::is_contained(dialect.placeRegisters, id))
      which = Place;
    else if (scratch && (id == scratch || id == scratch + 1))
      which = id == scratch ? ScratchLow : ScratchHigh;
    else if (id && id == dialect.cyclesRegister)
      which = Cycles;
    else if (dialect.hasLongCycles && id == dialect.cyclesRegister + 1U)
      which = CyclesHigh;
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
      return readClock(wave) & lowBits(cycleBits);
    case CyclesHigh:
      return readClock(wave) >> 32;
    default:
      return 0;
    }
  }

  Register which = Unknown;
  U32 offset;
  U32 width;
  U32 cycleBits = 0;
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
    wave.pending.expect(*wave.instruction, result, wave.allLanes());
  };
}

static void addClocks(Opcodes &opcodes) {
  constexpr U32 getRealTime = 131;
  opcodes.add("s_memtime s_memrealtime", bindClock);
  opcodes.add("s_sendmsg_rtn_b32 s_sendmsg_rtn_b64", [](Binder &binder) {
    Action action = bindClock(binder);
    binder.skipOperand();
    if ((binder.firstWord & 0xff) != getRealTime)
      binder.refuse("this message");
    return action;
  });
}

static Action bindIdle(Binder &binder) {
  binder.skipAll();
  // A prefetch still needs its address to have been loaded.
  binder.instruction.isIdle = binder.instruction.decoded.uses.empty();
  return [](Wave &) {};
}

void addControl(Opcodes &opcodes) {
  addBranches(opcodes);
  addCalls(opcodes);
  opcodes.add("s_waitcnt s_waitcnt_vmcnt s_waitcnt_lgkmcnt s_wait_idle "
              "s_wait_loadcnt s_wait_storecnt s_wait_dscnt s_wait_kmcnt "
              "s_wait_loadcnt_dscnt s_wait_storecnt_dscnt",
              bindWait);
  addHardwareRegisters(opcodes);
  addClocks(opcodes);
  addImmediate(opcodes, "s_code_end v_illegal", [](Wave &wave, U16) {
    wave.fail(LaunchFinding::Trap, "runs past the end of the code");
  });
  // These change only timing. Stores are complete at once.
  opcodes.add("s_nop v_nop s_clause s_delay_alu s_setprio s_wakeup "
              "s_waitcnt_depctr s_waitcnt_vscnt s_waitcnt_expcnt s_version "
              "s_inst_prefetch s_set_inst_prefetch_distance s_icache_inv "
              "s_incperflevel s_decperflevel s_ttracedata s_ttracedata_imm "
              "s_wait_alu s_wait_expcnt s_wait_samplecnt s_wait_bvhcnt "
              "s_wait_event s_prefetch_inst s_prefetch_inst_pc_rel "
              "s_prefetch_data s_prefetch_data_pc_rel s_buffer_prefetch_data "
              "s_atc_probe s_atc_probe_buffer v_pipeflush v_clrexcp",
              bindIdle);
  // Workgroups on other threads see memory through the host's caches.
  addImmediate(
      opcodes,
      "buffer_wbinvl1 buffer_wbinvl1_vol buffer_wbl2 buffer_invl2 "
      "buffer_inv buffer_gl0_inv buffer_gl1_inv s_dcache_inv "
      "s_dcache_inv_vol s_dcache_wb s_dcache_wb_vol s_gl1_inv",
      [](Wave &, U16) { std::atomic_thread_fence(std::memory_order_seq_cst); });
  // gfx12's are counted like loads and stores.
  addImmediate(opcodes, "global_inv global_wb global_wbinv",
               [](Wave &wave, U16) {
                 std::atomic_thread_fence(std::memory_order_seq_cst);
                 wave.pending.count(*wave.instruction);
               });
}

} // namespace kiln::emulator
