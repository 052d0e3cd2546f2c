# RUN: %python %s
"""A host without AVX2 gets the same bits."""

import os
import random
import sys
from pathlib import Path

from emulated import execute, packed
from kilntest import case, run

INSTRUCTIONS = {
    "gfx950": """v_mfma_f32_32x32x2_f32 v[16:31], v0, v1, v[16:31]
        v_mfma_f64_16x16x4_f64 v[16:23], v[0:1], v[2:3], v[16:23]
        v_mfma_f32_32x32x16_f16 v[16:31], v[0:3], v[4:7], v[16:31]
        v_mfma_f32_4x4x4_16b_bf16 v[16:19], v[0:1], v[2:3], v[16:19]
        v_mfma_i32_16x16x64_i8 v[16:19], v[0:3], v[4:7], v[16:19]
        v_mfma_scale_f32_16x16x128_f8f6f4 v[16:19], v[0:7], v[8:13], v[16:19], v14, v15 blgp:2
        v_smfmac_f32_16x16x64_f16 v[16:19], v[0:3], v[4:11], v12
        v_fma_f32 v16, v0, v1, v2
        v_fma_f64 v[16:17], v[0:1], v[2:3], v[4:5]
        v_pk_fma_f16 v16, v0, v1, v2
        v_mad_u64_u32 v[16:17], vcc, v0, v1, v[2:3]
        v_dot2_f32_f16 v16, v0, v1, v2""",
    "gfx1201": """v_wmma_f16_16x16x16_f16 v[16:17], v[0:1], v[2:3], v[16:17]
        v_wmma_bf16_16x16x16_bf16 v[16:17], v[0:1], v[2:3], v[16:17]
        v_swmmac_f32_16x16x32_fp8_bf8 v[16:19], v0, v[2:3], v4""",
}


def print_results():
    chance = random.Random(1)
    # Without each byte's second bit, no float is a NaN, whose payload is the host's to choose.
    lanes = [packed((chance.randrange(256) & 0xBF for _ in range(128)), 8) for _ in range(64)]
    for chip, texts in INSTRUCTIONS.items():
        for text in texts.splitlines():
            after = execute(chip, lanes, text)
            assert after != lanes, text
            print(text, hash(tuple(after)))


if sys.argv[1:]:
    print_results()
    sys.exit()


@case
def results_do_not_depend_on_the_hosts_vectors():
    narrow = {**os.environ, "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2"}
    results = [
        run(sys.executable, "-B", Path(__file__), "print", env=variables).stdout.splitlines()
        for variables in (os.environ, narrow)
    ]
    assert not [one.split()[0] for one, other in zip(*results, strict=True) if one != other]
    assert len(results[0]) == 15
