"""What every check is given: the GPU under test, and the packed files."""

import functools
import os
import re
import subprocess
from array import array
from pathlib import Path
from typing import Any

import kiln

from .driver import Driver, open_cuda, open_hip

ROOT = Path(__file__).parent.parent
CASES = ROOT / "cases"


class WrongError(Exception):
    """kiln and the GPU disagree."""


class SkipError(Exception):
    """The check does not apply to this GPU."""


def expect(what: str, got: object, wanted: object) -> None:
    if got != wanted:
        raise WrongError(f"{what}: {got!r}, not {wanted!r}")


def run(*words: object, **variables: object) -> "subprocess.CompletedProcess[str]":
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run([*map(str, words)], capture_output=True, text=True, env=environment)


def command(*words: object, **variables: object) -> str:
    """What a kiln command that has to work prints."""
    done = run(ROOT / "bin/kiln", *words, **variables)
    if done.returncode:
        raise WrongError(f"kiln {' '.join(map(str, words))}: {done.stderr.strip()}")
    return done.stdout


def edited(text: str, pattern: str, replacement: str) -> str:
    changed, count = re.subn(pattern, replacement, text)
    if not count:
        raise WrongError(f"there is no {pattern!r} to edit")
    return changed


class Gpu:
    def __init__(self, name: str, libraries: list[Path]) -> None:
        self.name, self.libraries = name, libraries
        self.device = kiln.Device(name)
        self.target = self.device.target
        self.chip = self.target.partition(":")[0]
        self.is_amd = name.startswith("hip")
        self.vendor = "amd" if self.is_amd else "nvidia"
        self.ordinal = int(name.partition(":")[2])
        # Every release of HIP loads version 4.
        self.options: dict[str, Any] = {"code_object_version": 4} if self.is_amd else {}

    @functools.cached_property
    def hip_library(self) -> str:
        """The very runtime that kiln found and opened."""
        mapped = Path("/proc/self/maps").read_text()
        return str(re.findall(r"/.*(?:libamdhip64|hip-stand-in)\.so.*", mapped)[-1])

    @functools.cached_property
    def driver(self) -> Driver:
        return open_hip(self.hip_library, self.ordinal) if self.is_amd else open_cuda(self.ordinal)

    def compile(self, source: str | Path, **options: Any) -> kiln.Result:
        return kiln.compile(source, **{"target": self.target, **self.options, **options})

    def answer(self, source: str | Path | bytes) -> int:
        """What the kernel `answer`, loaded by kiln, makes of 7."""
        out = array("i", [-1])
        self.device.load(source)["answer"][1, 1](out, 7)
        return out[0]
