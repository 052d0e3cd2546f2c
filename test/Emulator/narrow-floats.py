# RUN: %venv %s
# REQUIRES: numpy
"""Conversions to and from floats of 8, 6 and 4 bits, against ml_dtypes."""

import itertools

import numpy as np
from emulated import execute, float_bits, packed, unpacked
from kilntest import case
from numbers_in_bits import BF6, BF8, BF8_FNUZ, BF16, F16, F32, FP4, FP6, FP8, FP8_FNUZ

CHANCE = np.random.default_rng(1)
NARROW = {"fp8": FP8, "bf8": BF8, "fp6": FP6, "bf6": BF6, "fp4": FP4}
WIDE = {"f32": F32, "f16": F16, "bf16": BF16}
RESULT = 24


def span(first, bits):
    return f"v[{first}:{first + bits // 32 - 1}]" if bits > 32 else f"v{first}"


def convert(chip, text, codes, source, result, descriptor=""):
    """Each row of `codes` is a lane's, from v0 on. Returns the results, as numbers."""
    after = execute(chip, [packed(row, source.width) for row in codes], text, descriptor)
    words = [unpacked(lane >> 32 * RESULT, codes.shape[1], result.width) for lane in after]
    return result.decode(np.array(words, result.stored))


def near_ties(kind, shape):
    """Its finite values and the middles between them, some a little off."""
    values = kind.decode(np.arange(1 << kind.width, dtype=kind.stored))
    values = np.unique(values[np.isfinite(values)])
    picked = CHANCE.choice([*values, *(values[1:] + values[:-1]) / 2], shape)
    return np.clip(picked * CHANCE.choice((1, 1, 0.98, 1.02), shape), -kind.largest, kind.largest)


def rounded(kind, values):
    return kind.decode(kind.encode(values))


@case
def scaled_to_wide():
    for (name, narrow), (to, wide) in itertools.product(NARROW.items(), WIDE.items()):
        count = 32 if narrow.width == 6 else 2
        codes = CHANCE.integers(0, 1 << narrow.width, (64, count), narrow.stored)
        operands = f"{span(RESULT, count * wide.width)}, {span(0, count * narrow.width)}, 0.5"
        text = f"v_cvt_scalef32_pk{32 if count > 2 else ''}_{to}_{name} {operands}"
        wanted = rounded(wide, narrow.decode(codes) / 2)
        np.testing.assert_array_equal(convert("gfx950", text, codes, narrow, wide), wanted, text)


@case
def scaled_to_narrow():
    for (to, narrow), (name, wide) in itertools.product(NARROW.items(), WIDE.items()):
        count = 32 if narrow.width == 6 else 2
        codes = wide.encode(near_ties(narrow, (64, count)) / 2)
        values, kind, sources = wide.decode(codes), "pk32", span(0, count * wide.width)
        result = span(RESULT + 8 * (wide is F32 and count > 2), count * narrow.width)
        if wide is F32:
            kind, sources = "2xpk16", f"{span(0, 16 * count)}, {span(count // 2, 16 * count)}"
            values = values.reshape(64, 2, -1).transpose(0, 2, 1).reshape(64, -1)
        # Only the scale's exponent counts.
        text = f"v_mov_b32 v59, {float_bits(0.75)};"
        text += f"v_cvt_scalef32_{kind if count > 2 else 'pk'}_{to}_{name} {result}, {sources}, v59"
        if wide is F32 and count > 2:
            text += "".join(f"; v_mov_b32 v{RESULT + n}, v{RESULT + 8 + n}" for n in range(6))
        got = convert("gfx950", text, codes, wide, narrow)
        np.testing.assert_array_equal(got, rounded(narrow, values * 2), text)


@case
def each_chips_own_eight_bits():
    for chip, kinds in (
        ("gfx942", (FP8_FNUZ, BF8_FNUZ)),
        ("gfx950", (FP8, BF8)),
        ("gfx1201", (FP8, BF8)),
    ):
        for name, kind in zip(("fp8", "bf8"), kinds, strict=True):
            codes = F32.encode(near_ties(kind, (64, 2)))
            got = convert(chip, f"v_cvt_pk_{name}_f32 v24, v0, v1", codes, F32, kind)
            np.testing.assert_array_equal(got, rounded(kind, F32.decode(codes)), chip)
            for codes in np.arange(256, dtype=np.uint8).reshape(2, 64, 2):
                got = convert(chip, f"v_cvt_pk_f32_{name} v[24:25], v0", codes, kind, F32)
                np.testing.assert_array_equal(got, kind.decode(codes), chip)


@case
def overflow_clamps_only_where_the_mode_says():
    codes = F32.encode(np.tile([1e9, -1e9], (64, 1)))
    for text, kind, special in (
        ("v_cvt_pk_fp8_f32 v24, v0, v1", FP8, np.nan),
        ("v_cvt_scalef32_pk_bf8_f32 v24, v0, v1, 1.0", BF8, np.inf),
        ("v_cvt_f16_f32 v0, v0; v_cvt_f16_f32 v1, v1; v_pack_b32_f16 v24, v0, v1", F16, np.inf),
        ("v_cvt_scalef32_pk_fp4_f32 v24, v0, v1, 1.0", FP4, FP4.largest),
    ):
        for mode, wanted in ((0, special), (1, kind.largest)):
            got = convert("gfx950", text, codes, F32, kind, f".amdhsa_fp16_overflow {mode}")
            np.testing.assert_array_equal(got[0], [wanted, -wanted], text)


@case
def stochastic_rounding_goes_up_as_often_as_the_fraction_says():
    for name, kind in (("fp8", FP8), ("bf8", BF8), ("f16", F16), ("bf16", BF16)):
        lanes = [packed((float_bits(1 + kind.epsilon / 4), lane << 26)) for lane in range(64)]
        after = execute("gfx950", lanes, f"v_cvt_sr_{name}_f32 v24, v0, v1")
        got = kind.decode(np.array([lane >> 32 * RESULT for lane in after], kind.stored))
        assert got.tolist() == [1] * 48 + [1 + kind.epsilon] * 16, (name, got)
