# RUN: %python %s
"""Integer WMMA and SWMMAC, against words that were captured on hardware.

AMD took them from a Radeon Pro W7900 (gfx1100) and a Radeon AI Pro R9700 (gfx1201), and published
them with rocjitsu (ROCm/rocm-systems, emulation/rocjitsu/tests, MIT licence). They show the
layouts, the choice of sparse indices, and after how many products `clamp` saturates.
"""

from emulated import execute, packed, unpacked
from kilntest import case

ADDENDS = (0, 1, 0xFFFFFFFF, 0x7FFFFFFF, 0x80000000, 0x7FFFF000, 0x80001000, 0x12345678)
INDEX_PAIRS = (4, 8, 12, 9, 13, 14)
SAMPLED = (0, 31, 32, 63, 128, 255)


def xorshift(state=0x12056101):
    while True:
        state ^= state << 13 & 0xFFFFFFFF
        state ^= state >> 17
        state ^= state << 5 & 0xFFFFFFFF
        yield state


def inputs(chip, lanes):
    """Those of the capture: factors in v0 to v15, addends up to v31, and indices in v32."""
    numbers = xorshift()
    rows = [[next(numbers) for _ in range(lanes)] for _ in range(33)]
    if chip == "gfx1100":
        rows[:16] = [row[:16] * (lanes // 16) for row in rows[:16]]
    rows[16:32] = [[ADDENDS[word >> 24 & 7] for word in row] for row in rows[16:32]]
    rows[32] = [packed((INDEX_PAIRS[n % 6] for n in unpacked(word, 8, 4)), 4) for word in rows[32]]
    return [packed(lane) for lane in zip(*rows, strict=True)]


def check(chip, lanes, encoding, captured):
    """`captured` counts the words of D along each register's lanes."""
    after = execute(chip, lanes, f".long {encoding[0]}, {encoding[1]}")
    first, count = encoding[0] & 255, len(lanes)
    got = [unpacked(after[word % count], 60)[first + word // count] for word in SAMPLED]
    assert " ".join(f"{word:x}" for word in got) == captured, (hex(encoding[0]), count, got)


@case
def dense():
    iu8, iu4 = (0xCC44C018, 0x7C421100), (0xCC4AC018, 0x7C421100)
    for chip, lanes, encoding, captured in (
        ("gfx1100", 32, iu8, "80003f12 7adb 8000421e 7fffffff 800047ea 7fffb2ae"),
        ("gfx1201", 64, iu8, "12335e33 ba94 7fffb643 ffffe324 1bbb 80000000"),
        ("gfx1201", 32, iu4, "8000009f ffffffa3 8000003d 7fffefcd 80000f9d 7fffffff"),
        ("gfx1201", 64, iu4, "1234560c 10b 7fffffcb ffffffe1 6f 80000fe8"),
    ):
        check(chip, inputs(chip, lanes), encoding, captured)


@case
def sparse():
    for lanes, first_word, captured in (
        (64, 0xCC54D81D, "ffff1a17 5c69 ffffd507 12346527 ffff9cf7 ecce839d"),
        (32, 0xCC55C818, "ffffffcb c ffffff8e 80000000 7fffefe9 fffffff6"),
        (32, 0xCC56C018, "1b 58 ffffffe6 80000000 7ffff007 ffffff91"),
    ):
        check("gfx1201", inputs("gfx1201", lanes), (first_word, 0x7C821100), captured)


@case
def four_bits_saturate_after_four_products_on_gfx11():
    lane = packed([0x88887777, *[0] * 7, 0x77777777, 0x77777777, *[0] * 6, *[0x7FFFFFF5] * 8])
    after = execute("gfx1100", [lane] * 32, ".long 0xcc45c018, 0x7c421100")
    assert unpacked(after[0], 60)[24] == unpacked(after[31], 60)[31] == 0x7FFFFF1F
