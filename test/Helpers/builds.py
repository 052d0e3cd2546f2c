"""What the tests of `kiln cc` share."""

import os
from pathlib import Path

from kilntest import CURRENT_LIBS, run

# What clang 22 needs for Debian's HIP.
HIP_FLAGS = (
    "--rocm-path=/usr",
    f"--rocm-device-lib-path={CURRENT_LIBS}",
    "-D__AMDGCN_WAVEFRONT_SIZE=64",
)


def launched(*words, status=0, **variables):
    """Runs `kiln cc`, with KILN_* variables by their lower-case names."""
    environment = os.environ | {f"KILN_{key.upper()}": str(v) for key, v in variables.items()}
    return run("kiln", "cc", *words, status=status, env=environment)


def log_of(*words, **variables):
    lines = launched(*words, log=1, **variables).stderr.splitlines()
    return [line.split("note: ")[1] for line in lines if "note: " in line]


def same_as_alone(*words, files, status=0):
    """With a cold cache and with a warm one, the compiler's files, words and status."""

    def outcome(done):
        made = [Path(file).read_bytes() if Path(file).exists() else None for file in files]
        for file in files:
            Path(file).unlink(missing_ok=True)
        return done.stdout, done.stderr, made

    wanted = outcome(run(*words, status=status))
    for _ in range(2):
        got = outcome(launched(*words, status=status))
        assert got[:2] == wanted[:2], f"{words}:\n{got[1]}\nin place of\n{wanted[1]}"
        assert got[2] == wanted[2], words
    return wanted


def dumped(pattern):
    (path,) = Path("stages").glob(pattern)
    return path
