"""Runs clang-tidy on the given sources, but for those that it has passed just as they are.

A pass is remembered under a hash of all that it depends on: clang-tidy, its settings, the compile
command, and the content of each file that the build read for that source. So build first.
"""

import functools
import hashlib
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
TIDY = ("clang-tidy-22", "-p", "build", "--quiet")
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kiln-tidy"


@functools.cache
def digest_of(file: str) -> str:
    # A precompiled header differs between checkouts. The headers in it are listed too.
    data = b"" if file.endswith(".pch") else (BUILD / file).read_bytes()
    return hashlib.sha256(data).hexdigest()


def files_read() -> dict[str, list[str]]:
    """By object file, where the build is up to date."""
    listing = subprocess.check_output(["ninja", "-C", BUILD, "-t", "deps"], text=True)
    records = [record.splitlines() for record in listing.split("\n\n") if record.strip()]
    return {
        head.partition(": #deps")[0]: [os.path.normpath(BUILD / file.strip()) for file in files]
        for head, *files in records
        if head.endswith("(VALID)")
    }


def keys() -> dict[Path, str]:
    settings = [shutil.which(TIDY[0]) or TIDY[0], *map(str, ROOT.glob(".clang-tidy"))]
    settings += [
        str(f) for top in ("lib", "tools", "test") for f in ROOT.glob(f"{top}/**/.clang-tidy")
    ]
    read, parts = files_read(), dict[Path, list[str]]()
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = entry["command"].split()
        output = os.path.relpath(Path(entry["directory"], words[words.index("-o") + 1]), BUILD)
        if output in read:
            files = sorted({*settings, *read[output]})
            own = parts.setdefault(Path(entry["file"]), [*TIDY])
            own += [entry["command"], *(f"{file} {digest_of(file)}" for file in files)]
    return {
        source: hashlib.sha256(
            "\n".join(sorted(line.replace(str(ROOT), "") for line in own)).encode()
        ).hexdigest()
        for source, own in parts.items()
    }


def passes(source: str, key: str | None) -> bool:
    done = subprocess.run([*TIDY, source], cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        print(done.stdout + done.stderr, flush=True)
    elif key:
        (PASSES / key).touch()
    return done.returncode == 0


def main() -> None:
    PASSES.mkdir(parents=True, exist_ok=True)
    known = keys()
    wanted = {source: known.get(ROOT / source) for source in sys.argv[1:]}
    due = {source: key for source, key in wanted.items() if not (key and (PASSES / key).exists())}
    print(
        f"clang-tidy: {len(due)} of {len(wanted)} sources have not passed as they are", flush=True
    )
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        sys.exit(0 if all([*threads.map(passes, due, due.values())]) else 1)


if __name__ == "__main__":
    main()
