"""`kiln cc` against the compiler by itself, from source to object."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import KILN, ROOT, WORK, Action, Word, code_of, command, cuda_root, race, show_ratio
from real_kernels import LENIENT
from rebuilds import NUMBERS, editor
from sources import hip_flags

SORTING = """
#include <cub/cub.cuh>
void sort(void *scratch, size_t bytes, int *in, int *out) {
  cub::DeviceRadixSort::SortKeys(scratch, bytes, in, out, NUMBER);
}
"""


def compare(
    name: str, words: list[Word], edit: Callable[[], object], is_same: Callable[[], bool]
) -> None:
    def launched(*options: Word) -> Action:
        return command(KILN, "cc", *options, *words, "-o", WORK / "kiln.o")

    def first_build() -> object:
        return launched("--cache-dir", WORK / f"empty-{next(NUMBERS)}")()

    alone = command(*words, "-o", WORK / "peer.o")
    cores = os.sched_getaffinity(0)
    for label, allowed in (("", cores), (", one core", {min(cores)})):
        os.sched_setaffinity(0, allowed)
        first, again, peer = race([first_build, launched(), alone], 2, before=edit)
        os.sched_setaffinity(0, cores)
        if not is_same():
            raise RuntimeError(f"{name}: the object is not the compiler's")
        show_ratio(f"{name}, first build{label}", first, "alone", peer, 0.95)
        show_ratio(f"{name}, host code{label}", again, "alone", peer, 3)


def have_same(part: Callable[[Path], object]) -> bool:
    return part(WORK / "kiln.o") == part(WORK / "peer.o")


def fatbin_of(path: Path) -> bytes:
    return code_of(path, ".nv_fatbin")


def builds() -> None:
    """A first build, and one after an edit to host code. Device code must be the compiler's."""
    source = WORK / "primitives.hip"
    text = (ROOT / "corpus" / source.name).read_text().replace("2654435761U", "NUMBER")
    fences = KILN.parents[1] / "libexec/kiln/hip-fences.h"
    words: list[Word] = [*hip_flags("gfx90a"), LENIENT, "-w", "-include", fences, "-c", source]
    compare("rocPRIM", words, editor(text, source), partial(have_same, Path.read_bytes))

    source = WORK / "sorting.cu"
    words = [cuda_root() / "bin/nvcc", "-arch=sm_90", "-c", source]
    compare("CUB", words, editor(SORTING, source), partial(have_same, fatbin_of))
