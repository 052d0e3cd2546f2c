"""Checks that each folder of lib/ includes only the folders below it."""

import re
import sys
from pathlib import Path

# docs/architecture.md explains these.
MAY_INCLUDE = {
    "Watch": [],
    "Support": ["Watch"],
    "Target": ["Support"],
    "IrText": ["Support"],
    "Job": ["Target"],
    "Binary": ["Job"],
    "Cache": ["Support"],
    "Codegen": ["Rewrite", "IrText"],
    "UsersLlvm": ["Codegen"],
    "MLIR": ["Job"],
    "Isa": ["Target"],
    "Rewrite": ["Binary", "Isa"],
    "Emulator": ["Binary", "Isa"],
    "Workers": ["Job"],
    "JobRunner": ["Workers", "Binary", "Cache"],
    "UserFiles": ["JobRunner"],
    "FrontEnd": ["UserFiles"],
    "Compile": ["FrontEnd", "IrText"],
    "Inspect": ["Compile"],
    "Patch": ["Inspect"],
    "Session": ["Patch"],
    "Runtime": ["Session"],
    "CAPI": ["Runtime"],
}


def reachable(folder: str) -> set[str]:
    return {folder}.union(*map(reachable, MAY_INCLUDE[folder]))


def main() -> None:
    faults = [
        f"{path}: lib/{path.parts[1]} may not include lib/{folder}"
        for path in sorted(Path("lib").glob("*/**/*.*"))
        for folder in re.findall(r'^#include "([A-Z]\w*)/', path.read_text(), re.MULTILINE)
        if folder not in reachable(path.parts[1])
    ]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
