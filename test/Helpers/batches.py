"""Batch files for the tests."""

import json
from pathlib import Path

from kilntest import WORKLOADS, write


def jobs(count):
    """Writes jobs.jsonl, with distinct jobs that take a while each."""
    text = (WORKLOADS / "medium.amd.ll").read_text()
    lines = []
    for number in range(count):
        write(f"{number}.ll", text.replace("@softmax", f"@k{number}"))
        job = {"input": f"{number}.ll", "target": "gfx90a", "output": f"out/{number}.hsaco"}
        lines.append(json.dumps(job))
    write("jobs.jsonl", "\n".join(lines))


def outputs():
    return len(list(Path("out").glob("*.hsaco")))
