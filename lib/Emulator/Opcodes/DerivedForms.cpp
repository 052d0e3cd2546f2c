// Instructions that reuse a lanewise operation: packed, dual, mixed-precision,
// indexed and scalar ones.
#include "Emulator/Opcodes/Floats.h"
#include "Emulator/Opcodes/VectorStep.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln::emulator {

static Action together(const VectorStep &first, const VectorStep &second) {
  return [=](Wave &wave) {
    if (wave.mode & mode::indexRegisters)
      return wave.fail(
          LaunchFinding::NotEmulated,
          "indexing the registers of a packed instruction is not emulated");
    Outputs firstOutputs;
    Outputs secondOutputs;
    U64 firstLanes = first.compute(wave, firstOutputs);
    U64 secondLanes = second.compute(wave, secondOutputs);
    first.commit(wave, firstOutputs, firstLanes);
    second.commit(wave, secondOutputs, secondLanes);
  };
}

Action bindDual(Binder &first, Binder &second) {
  std::vector<VectorStep> steps;
  for (Binder *binder : {&first, &second}) {
    StringRef name = binder->mnemonic().substr(StringRef("v_dual_").size());
    const VectorOperation *operation =
        Opcodes::all().findOperation(("v_" + name).str());
    if (!operation) {
      binder->refuse("the instruction " + binder->mnemonic());
      first.skipAll();
      return {};
    }
    steps.push_back(bindStep(*binder, *operation));
  }
  return together(steps[0], steps[1]);
}

/// Points `source` at one half of a register, or of a pair of them.
static void selectHalf(Binder &binder, Source &source, Operand operand,
                       bool high) {
  RegisterUse whole{operand};
  if (bitsOf(source.type) == 16) {
    source.field = Field::half(high);
    operand.part = high ? isa::High : isa::Low;
  } else if (operand.kind == Operand::Constant) {
    operand.value >>= high ? 32 : 0;
  } else {
    operand.index += high;
    operand.count = 1;
  }
  source.operand = binder.narrow(whole, operand);
}

static void selectResultHalf(Binder &binder, VectorStep &step, Operand result,
                             bool high) {
  RegisterUse whole{result, true};
  if (bitsOf(step.operation.result) == 16) {
    step.resultField = Field::half(high);
    result.part = high ? isa::High : isa::Low;
  } else {
    result.index += high;
    result.count = 1;
  }
  step.result = binder.narrow(whole, result);
}

static Action bindPacked(Binder &binder, const VectorOperation &operation) {
  std::array steps = {VectorStep(operation), VectorStep(operation)};
  steps[0].takeOutputModifiers(binder);
  steps[1] = steps[0];
  std::array selected = {binder.bits("op_sel"), binder.bits("op_sel_hi", 7)};
  std::array negated = {0U, 0U};
  if (isFloat(operation.result))
    negated = {binder.bits("neg_lo"), binder.bits("neg_hi")};

  Operand result =
      binder.requireVector(binder.take(), bitsOf(operation.result) / 16);
  for (unsigned index = 0; index < steps[0].sourceCount; ++index) {
    bool accumulates = operation.traits & Accumulates && index == 2;
    Operand operand =
        accumulates ? result : binder.take(operation.sources[index]);
    for (bool high : {false, true}) {
      Source &source = steps[high].sources[index];
      selectHalf(binder, source, operand, selected[high] >> index & 1);
      source.setSign(false, negated[high] >> index & 1);
    }
  }
  for (bool high : {false, true})
    selectResultHalf(binder, steps[high], result, high);
  return together(steps[0], steps[1]);
}

static Action bindPackedMove(Binder &binder, const VectorOperation &move) {
  std::array steps = {VectorStep(move), VectorStep(move)};
  unsigned selected = binder.bits("op_sel");
  binder.flag("op_sel_hi");
  Operand result = binder.requireVector(binder.take(), 2);
  for (bool high : {false, true}) {
    selectHalf(binder, steps[high].sources[0], binder.take(),
               selected >> high & 1);
    selectResultHalf(binder, steps[high], result, high);
  }
  return together(steps[0], steps[1]);
}

/// Bit n of the parameter says that source n is a half; bit 3, that the
/// multiply is rounded and denormals are flushed.
static float mixedMultiplyAdd(U32 a, U32 b, U32 c, Setting setting) {
  auto widen = [&](U32 bits, unsigned index) {
    return setting.parameter >> index & 1 ? float(halfToDouble(bits))
                                          : fromBits<float>(bits);
  };
  if (setting.parameter & 8)
    return unfusedMultiplyAdd(widen(a, 0), widen(b, 1), widen(c, 2));
  return std::fma(widen(a, 0), widen(b, 1), widen(c, 2));
}

static Action bindMixed(Binder &binder, VectorOperation operation, bool high) {
  unsigned halves = binder.bits("op_sel_hi");
  unsigned selected = binder.bits("op_sel");
  operation.parameter |= halves;
  VectorStep step(operation);
  selectResultHalf(binder, step, binder.requireVector(binder.take(), 1), high);
  for (unsigned index = 0; index < 3; ++index) {
    Source &source = step.sources[index];
    source.type = halves >> index & 1 ? Type::F16 : Type::F32;
    Operand operand = binder.take(source.type);
    selectHalf(binder, source, operand, (halves & selected) >> index & 1);
    source.setSign(operand.absolute, operand.negated);
  }
  step.takeOutputModifiers(binder);
  step.laneMove = takeLaneMove(binder);
  return [=](Wave &wave) { step.run(wave); };
}

static void addMixed(Opcodes &opcodes) {
  VectorOperation toFloat = lanewise([](U32 a, U32 b, U32 c, Setting setting) {
    return mixedMultiplyAdd(a, b, c, setting);
  });
  VectorOperation toHalf = lanewise([](U32 a, U32 b, U32 c, Setting setting) {
    return Half(mixedMultiplyAdd(a, b, c, setting));
  });
  for (bool fused : {true, false}) {
    auto add = [&](const char *name, const VectorOperation &operation,
                   bool high) {
      opcodes.add(
          (fused ? "v_fma_" : "v_mad_") + llvm::Twine(name),
          [=, chosen = operation.with(NoTraits, fused ? 0 : 8)](
              Binder &binder) { return bindMixed(binder, chosen, high); });
    };
    add("mix_f32", toFloat, false);
    add("mixlo_f16", toHalf, false);
    add("mixhi_f16", toHalf, true);
  }
}

/// The scalar floats of RDNA 3.5 and 4 mean what the vector ones do.
static Action bindScalarFloat(Binder &binder,
                              const VectorOperation &operation) {
  VectorStep step(operation);
  Operand result =
      operation.hasFlag ? Operand::scalar(sgpr::scc) : binder.writeScalar();
  for (unsigned index = 0; index < step.sourceCount; ++index) {
    Source &source = step.sources[index];
    source.operand = operation.traits & Accumulates && index == 2
                         ? result
                         : binder.take(source.type);
    if (source.operand.kind == Operand::Vector)
      binder.refuse("a vector register here");
    source.setSign(source.operand.absolute, source.operand.negated);
  }
  step.takeOutputModifiers(binder);
  if (binder.mnemonic() == "s_cvt_hi_f32_f16")
    step.sources[0].field = Field::half(true);
  return [=](Wave &wave) {
    Outputs outputs;
    step.compute(wave, outputs);
    wave.write(result,
               step.operation.hasFlag ? outputs.flags[0] : outputs.low[0]);
  };
}

/// Adds PREFIX + name, by `binding` and the operation "v_" + name.
static void derive(Opcodes &opcodes, StringRef prefix, StringRef names,
                   Action (*binding)(Binder &, const VectorOperation &)) {
  for (StringRef name : llvm::split(names, ' '))
    opcodes.add(prefix + name,
                [=, operation = opcodes.findOperation(("v_" + name).str())](
                    Binder &binder) { return binding(binder, *operation); });
}

static void addScalarFloats(Opcodes &opcodes) {
  for (StringRef type : {"f16", "f32"})
    derive(opcodes, "v_s_", spell("exp_% log_% rcp_% rsq_% sqrt_%", type),
           bindScalarFloat);
  for (StringRef type : {"f16", "f32"})
    derive(opcodes, "s_",
           spell("add_% sub_% mul_% min_% max_% min_num_% max_num_% minimum_% "
                 "maximum_% fmac_% fmaak_% fmamk_% ceil_% "
                 "floor_% trunc_% rndne_% cmp_lt_% cmp_eq_% cmp_le_% cmp_gt_% "
                 "cmp_lg_% cmp_ge_% cmp_o_% cmp_u_% cmp_nge_% cmp_nlg_% "
                 "cmp_ngt_% cmp_nle_% cmp_neq_% cmp_nlt_%",
                 type),
           bindScalarFloat);
  derive(opcodes, "s_",
         "cvt_f32_i32 cvt_f32_u32 cvt_i32_f32 cvt_u32_f32 cvt_f16_f32 "
         "cvt_f32_f16 cvt_pk_rtz_f16_f32",
         bindScalarFloat);
  opcodes.add("s_cvt_hi_f32_f16", *opcodes.find("s_cvt_f32_f16"));
}

void addDerivedForms(Opcodes &opcodes) {
  derive(opcodes, "v_pk_",
         "add_f16 mul_f16 fma_f16 fmac_f16 min_f16 max_f16 minimum3_f16 "
         "maximum3_f16 min_num_f16 max_num_f16 minimum_f16 maximum_f16 add_f32 "
         "mul_f32 "
         "fma_f32 add_i16 add_u16 sub_i16 sub_u16 mul_lo_u16 mad_i16 mad_u16 "
         "min_i16 min_u16 max_i16 max_u16 lshlrev_b16 lshrrev_b16 ashrrev_i16",
         bindPacked);
  derive(opcodes, "v_pk_", "mov_b32", bindPackedMove);
  addMixed(opcodes);
  addScalarFloats(opcodes);

  constexpr std::pair<const char *, unsigned> indexedMoves[] = {
      {"v_movrels_b32", 1}, {"v_movreld_b32", 8}, {"v_movrelsd_b32", 9}};
  const VectorOperation *move = opcodes.findOperation("v_mov_b32");
  for (auto [name, operands] : indexedMoves)
    opcodes.add(name, [=](Binder &binder) -> Action {
      return [=, step = bindStep(binder, *move)](Wave &wave) {
        step.runIndexed(wave, wave.scalars[sgpr::m0], operands);
      };
    });
}

} // namespace kiln::emulator
