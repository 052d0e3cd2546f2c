# RUN: %python %s
import json
import os
import pty
import re
import shutil
import signal
import subprocess
from pathlib import Path

from batches import jobs, outputs
from kilntest import INPUTS, SQUARE, case, edit, read, report, run, wait_until, write


@case
def a_file_of_version_1_still_runs():
    shutil.copy(INPUTS / "formats/square.ll", ".")
    made = report("batch", INPUTS / "formats/batch-1.jsonl", "-t", "gfx900")["modules"]
    assert sorted(module["output"] for module in made) == [
        "a.hsaco",
        "b.s",
        "both/square-gfx1100.hsaco",
        "both/square-gfx90a.hsaco",
    ]
    run(
        "kiln", "compile", "square.ll", "-t", "gfx942", "-O1", "--ftz", "--no-cache", "-o", "direct"
    )
    assert read("a.hsaco") == read("direct") and b"gfx900" in read("b.s")


@case
def a_failed_job_does_not_stop_the_others():
    good = json.dumps({"input": str(SQUARE), "target": "gfx900", "output": "good"})
    bad = json.dumps({"input": str(INPUTS / "bad/fp128.ll"), "target": "gfx900"})
    lines = [bad, "{not json", "", '{"input": "x", "taget": "gfx900"}', "[]", good]
    write("jobs.jsonl", "\ufeff" + "\r\n".join(lines))
    summary = run("kiln", "batch", "jobs.jsonl", status=1).stdout
    assert "1 compiled, 0 from the cache, 4 failed" in summary and Path("good").exists()
    assert re.findall(r"jobs.jsonl:(\d)", summary) == ["1", "2", "4", "5"]
    assert "fp128.ll:2" in summary and "did you mean 'target'" in summary
    assert len(report("batch", "jobs.jsonl", status=1)["diagnostics"]) == 4
    run("kiln", "batch", "-", "--max-registers=1", input=good, status=3)


@case
def a_rerun_after_an_interrupt_does_only_what_is_left():
    jobs(60)
    batch = subprocess.Popen(["kiln", "batch", "jobs.jsonl"], stdout=subprocess.PIPE, text=True)
    wait_until(lambda: outputs() >= 5)
    batch.send_signal(signal.SIGINT)
    assert "0 failed\ninterrupted" in batch.communicate()[0] and batch.returncode == -signal.SIGINT
    done = outputs()
    assert done < 60 and not list(Path().rglob(".kiln-tmp*"))
    summary = run("kiln", "batch", "jobs.jsonl").stdout
    assert f"{60 - done} compiled, {done} from the cache" in summary and outputs() == 60


@case
def only_a_terminal_gets_a_progress_bar():
    jobs(8)
    ours, theirs = pty.openpty()
    subprocess.run(["kiln", "batch", "jobs.jsonl"], stderr=theirs, check=True)
    assert re.search(rb"\[#+ *\] \d/8", os.read(ours, 4096))
    assert run("kiln", "batch", "jobs.jsonl").stderr == ""


@case
def replacements_are_unused_only_if_no_line_uses_them():
    jobs(3)
    run("kiln", "batch", "jobs.jsonl", "--dump", "d")
    edit(next(Path("d").glob("1-*/*/4-asm.s")), "\ts_endpgm", "\ts_nop 13\n\ts_endpgm")
    request = ("kiln", "batch", "jobs.jsonl", "--replace", "d", "--strict-replace")
    assert run(*request).stderr.count("\n") == 1
    edit("1.ll", "@k1", "@renamed")
    assert "another version of the input" in run(*request, status=1).stderr
