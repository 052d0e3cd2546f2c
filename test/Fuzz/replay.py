# RUN: %python %s
# REQUIRES: ptxas
"""The fuzzers' seeds are valid, and the readers run without a sanitizer too."""

from pathlib import Path

from kilntest import SOURCE, case, run


@case
def every_seed_is_accepted():
    run(SOURCE / "test/Fuzz/make-seeds", "seeds")
    folders = list(Path("seeds").iterdir())
    assert len(folders) == 11
    for folder in folders:
        seeds = list(folder.iterdir())
        verdicts = run("kiln-fuzz-replay", folder.name, *seeds).stdout.split()
        assert seeds and verdicts == ["accepted"] * len(seeds), (seeds, verdicts)
