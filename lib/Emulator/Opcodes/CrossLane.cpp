#include "Emulator/Opcodes/Opcodes.h"

#include "llvm/Support/MathExtras.h"

namespace kiln::emulator {

/// Checks a use of one lane, whatever EXEC says.
static bool laneIsLoaded(Wave &wave, const RegisterUse &use, unsigned lane) {
  return wave.checkLoaded(use, U64(1) << lane);
}

/// The registers of the next operand, whose use is checked lane by lane.
static Operand takeOneLane(Binder &binder, bool writes) {
  Operand operand = binder.requireVector(binder.take(), 1);
  binder.narrow({operand, writes}, Operand());
  return operand;
}

static void addSingleLanes(Opcodes &opcodes) {
  opcodes.add("v_readlane_b32 v_readfirstlane_b32",
              [](Binder &binder) -> Action {
                Operand result = binder.writeScalar();
                Operand source = takeOneLane(binder, false);
                Operand chosen =
                    binder.operandsLeft() ? binder.readScalar() : Operand();
                return [=](Wave &wave) {
                  // With no active lane, the first is lane 0.
                  U64 lane = chosen.kind == Operand::Absent
                                 ? std::countr_zero(wave.exec())
                                 : wave.read(chosen);
                  lane %= wave.laneCount;
                  if (laneIsLoaded(wave, {source}, lane))
                    wave.write(result, wave.vectors[source.index][lane]);
                };
              });
  opcodes.add("v_writelane_b32", [](Binder &binder) -> Action {
    Operand result = takeOneLane(binder, true);
    Operand value = binder.readScalar();
    Operand chosen = binder.readScalar();
    return [=](Wave &wave) {
      unsigned lane = wave.read(chosen) % wave.laneCount;
      if (laneIsLoaded(wave, {result, true}, lane))
        wave.vectors[result.index][lane] = wave.read(value);
    };
  });
  for (unsigned shift : {0, 32})
    opcodes.add(shift ? "v_mbcnt_hi_u32_b32" : "v_mbcnt_lo_u32_b32",
                [=](Binder &binder) -> Action {
                  Operand result = binder.writeVector();
                  Operand mask = binder.read();
                  Operand base = binder.read();
                  return [=](Wave &wave) {
                    for (unsigned lane : LanesOf(wave.exec()))
                      wave.vectors[result.index][lane] =
                          std::popcount(wave.readLane(mask, lane) &
                                        U32(lowBits(lane) >> shift)) +
                          wave.readLane(base, lane);
                  };
                });
}

static Action bindSwap(Binder &binder) {
  struct Side {
    unsigned index;
    unsigned offset;
  };
  U32 mask = binder.mnemonic() == "v_swap_b16" ? 0xffff : ~0U;
  auto takeSide = [&] {
    Operand operand = binder.requireVector(binder.take(), 1);
    return Side{operand.index, operand.part == isa::High ? 16U : 0};
  };
  Side first = takeSide();
  Side second = takeSide();
  return [=](Wave &wave) {
    for (unsigned lane : LanesOf(wave.exec())) {
      U32 &left = wave.vectors[first.index][lane];
      U32 &right = wave.vectors[second.index][lane];
      U32 difference = (left >> first.offset ^ right >> second.offset) & mask;
      left ^= difference << first.offset;
      right ^= difference << second.offset;
    }
  };
}

/// Each active lane of `result` gets lane `from(lane)` of `source`, or 0 if
/// that is not among `readable`.
template <typename Function>
static void gather(Wave &wave, const Operand &result, const Operand &source,
                   U64 readable, U64 written, Function from) {
  Row values;
  for (unsigned lane = 0; lane < wave.laneCount; ++lane) {
    unsigned other = from(lane);
    values[lane] =
        readable >> other & 1 ? wave.vectors[source.index][other] : 0;
  }
  wave.writeRow(result.index, values, written);
}

static Action bindPermuteRows(Binder &binder, unsigned rowFlip) {
  Operand result = binder.writeVector();
  Operand source = binder.readVector();
  // gfx12's "var" forms have a selector in each lane.
  bool isVariable = binder.operandsLeft() == 1;
  Operand low = isVariable ? binder.readVector() : binder.readScalar();
  Operand high = isVariable ? Operand() : binder.readScalar();
  // Here `op_sel` holds DPP's `fi` and `bound_ctrl`.
  unsigned options = binder.bits("op_sel");
  binder.instruction.ignoresExec = options & 1;
  return [=](Wave &wave) {
    U64 selectors = U32(wave.read(low)) | wave.read(high) << 32;
    auto from = [&](unsigned lane) -> unsigned {
      U64 column =
          isVariable ? wave.readLane(low, lane) : selectors >> lane % 16 * 4;
      return ((lane & ~15U) ^ rowFlip) | column % 16;
    };
    U64 readable = options & 1 ? wave.allLanes() : wave.exec();
    U64 written = wave.exec();
    for (unsigned lane : LanesOf(options & 2 ? 0 : written))
      written &= ~((~readable >> from(lane) & 1) << lane);
    gather(wave, result, source, readable, written, from);
  };
}

/// Swaps the lanes of the first operand that have the bit `span` with those of
/// the second that do not.
static Action bindSwapLanes(Binder &binder, unsigned span) {
  std::array rows = {binder.writeVector().index, binder.writeVector().index};
  bool fillsZero = binder.flag("bound_ctrl");
  bool readsInactive = binder.flag("fi");
  binder.instruction.ignoresExec = readsInactive;
  return [=](Wave &wave) {
    std::array old = {wave.vectors[rows[0]], wave.vectors[rows[1]]};
    U64 readable = readsInactive ? wave.allLanes() : wave.exec();
    for (unsigned lane : LanesOf(wave.exec())) {
      bool isSecond = !(lane & span);
      bool isReadable = readable >> (lane ^ span) & 1;
      if (isReadable || fillsZero)
        wave.vectors[rows[isSecond]][lane] =
            isReadable ? old[!isSecond][lane ^ span] : 0;
    }
  };
}

static unsigned swizzledLane(U32 pattern, unsigned lane) {
  U32 mask = pattern & 31;
  U32 half = lane & 32;
  if (pattern >= 0xe000)
    return half | (lane & mask) |
           llvm::reverseBits(lane) >> 27 >> std::popcount(mask);
  if (pattern >= 0xc000) {
    U32 amount = bitField(pattern, 5, 5);
    U32 rotated = pattern & 1024 ? lane - amount : lane + amount;
    return half | (lane & mask) | (rotated & ~mask & 31);
  }
  if (pattern >= 0x8000)
    return (lane & ~3U) | bitField(pattern, lane % 4 * 2, 2);
  return half |
         (((lane & mask) | bitField(pattern, 5, 5)) ^ bitField(pattern, 10, 5));
}

/// These go through the LDS hardware, but touch no memory.
static Action throughShared(const Operand &result, Action action) {
  return [=, action = std::move(action)](Wave &wave) {
    action(wave);
    wave.pending.count(*wave.instruction);
    wave.pending.expect(*wave.instruction, result, wave.exec());
  };
}

static Action bindPermute(Binder &binder, bool pulls) {
  Operand result = binder.writeVector();
  Operand address = binder.readVector();
  Operand source = binder.readVector();
  U32 offset = binder.number("offset").value_or(0);
  unsigned span = std::min<unsigned>(binder.config.dialect().permuteSpan,
                                     binder.config.waveSize);
  bool readsInactive = binder.mnemonic().contains("_fi_");
  binder.instruction.ignoresExec = readsInactive;
  return throughShared(result, [=](Wave &wave) {
    auto other = [&](unsigned lane) {
      return lane - lane % span +
             (wave.vectors[address.index][lane] + offset) / 4 % span;
    };
    if (pulls)
      return gather(wave, result, source,
                    readsInactive ? wave.allLanes() : wave.exec(), wave.exec(),
                    other);
    Row values = {};
    for (unsigned lane : LanesOf(wave.exec()))
      values[other(lane)] = wave.vectors[source.index][lane];
    wave.writeRow(result.index, values, wave.exec());
  });
}

void addCrossLane(Opcodes &opcodes) {
  addSingleLanes(opcodes);
  opcodes.add("v_swap_b16 v_swap_b32", bindSwap);
  opcodes.add("v_permlane16_b32 v_permlane16_var_b32",
              [](Binder &binder) { return bindPermuteRows(binder, 0); });
  opcodes.add("v_permlanex16_b32 v_permlanex16_var_b32",
              [](Binder &binder) { return bindPermuteRows(binder, 16); });
  for (unsigned span : {16, 32})
    opcodes.add("v_permlane" + llvm::Twine(span) + "_swap_b32",
                [=](Binder &binder) { return bindSwapLanes(binder, span); });
  opcodes.add("v_permlane64_b32", [](Binder &binder) -> Action {
    Operand result = binder.writeVector();
    Operand source = binder.readVector();
    return [=](Wave &wave) {
      if (wave.laneCount == 64)
        gather(wave, result, source, wave.allLanes(), wave.exec(),
               [](unsigned lane) { return lane ^ 32; });
    };
  });
  opcodes.add("ds_bpermute_b32 ds_bpermute_fi_b32",
              [](Binder &binder) { return bindPermute(binder, true); });
  opcodes.add("ds_permute_b32",
              [](Binder &binder) { return bindPermute(binder, false); });
  opcodes.add("ds_swizzle_b32", [](Binder &binder) {
    Operand result = binder.writeVector();
    Operand source = binder.readVector();
    binder.flag("offset");
    return throughShared(
        result, [=, pattern = U16(binder.firstWord)](Wave &wave) {
          gather(wave, result, source, wave.exec(), wave.exec(),
                 [&](unsigned lane) { return swizzledLane(pattern, lane); });
        });
  });
}

} // namespace kiln::emulator
