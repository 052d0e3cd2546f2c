# RUN: %python %s
"""The docs' list of what is not emulated is the one that LLVM's tables and the emulator give."""

import re
from collections import defaultdict

from kilntest import SOURCE, case, run, write

CHIPS = ("gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201")
PAGE = SOURCE / "docs/emulator.md"
HEADING = "| Chips | Not emulated |\n|---|---|\n"
NOT_FOR_COMPUTE = re.compile(
    "image_|tbuffer_|_format_|_interp_|^exp|_bvh_|_(param|direct)_load|_gs_reg_|ordered|cdbg"
    "|screen_partition|s_rfe_|s_endpgm_saved|s_sethalt|s_setkill|s_sendmsghalt"
)
# Each stands for its whole family, where all of that is missing.
FAMILIES = "s_atomic_ s_buffer_atomic_ s_store_ s_buffer_store_ s_scratch_ ds_gws_sema_ v_cube"
FAMILIES += " ds_wrxchg2 ds_storexchg_2addr_ s_dcache_discard s_subvector_loop_"


def missing_on(chip):
    words = [line.split() for line in run("kiln-missing-instructions", chip).stdout.splitlines()]
    runs = {name for _, name, flag in words if flag == "1"}
    assert len(runs) > 800 and "v_fma_f32" in runs, chip
    assert ("v_mfma_scale_f32_32x32x64_f8f6f4" in runs) == (chip == "gfx950")
    whole = [one for one in FAMILIES.split() if not any(name.startswith(one) for name in runs)]
    return {
        next((f"{one}*" for one in whole if name.startswith(one)), name)
        for _, name, _ in words
        if name not in runs and not NOT_FOR_COMPUTE.search(name)
    }


@case
def the_list_is_current():
    missing, rows = {chip: missing_on(chip) for chip in CHIPS}, defaultdict(list)
    for name in sorted(set().union(*missing.values())):
        rows[tuple(chip for chip in CHIPS if name in missing[chip])].append(f"`{name}`")
    table = HEADING + "".join(
        f"| {'All' if chips == CHIPS else ', '.join(chips)} | {', '.join(rows[chips])} |\n"
        for chips in sorted(rows, key=lambda chips: (-len(chips), CHIPS.index(chips[0])))
    )
    fresh = write("table.md", table).absolute()
    assert table + "\n" in PAGE.read_text(), f"put {fresh} in {PAGE}"
