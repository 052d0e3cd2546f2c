# RUN: %python %s
# REQUIRES: chromium, hip, current-libs
"""Profiles from the commands and from Python, their page, and comparing two."""

import json
import os
import sys
from pathlib import Path

import kiln
from browser import Browser
from kilntest import INPUTS, SOURCE, case, report, run, write

TEXT = (SOURCE / "examples/transpose.hip").read_text()
CACHE = ("--cache-dir", os.path.abspath("cache"))
LAUNCH = ("transpose", "--grid=2,2", "--block=32,32", "f32[4096]", "f32[4096]=iota", "i32:64")
# Each of the 64 waves reads in two phases, each with all 32 lanes on one bank.
CONFLICTS = 64 * 2 * 31


def profiled(source, *words, **options):
    return report("run", source, *LAUNCH, "--profile", *CACHE, *words, **options)


@case
def lines_add_up_on_any_number_of_threads():
    one, many = (profiled(write("k.hip", TEXT), jobs)["profile"] for jobs in ("-j1", "-j3"))
    assert one == many
    (kernel,) = one["kernels"]
    lines = {line["line"]: line for line in kernel["lines"]}
    assert lines[12]["lds_conflicts"] == one["lds_conflicts"] == CONFLICTS
    assert lines[10]["global_bytes_used"] == lines[10]["global_bytes_moved"] == 4 * 4096
    for name, count in kernel["instructions"].items():
        assert count == sum(line["instructions"][name] for line in kernel["lines"])
    assert one["scratch_bytes"] == 0 < profiled("k.hip", "-O0")["profile"]["scratch_bytes"]
    printed = run("kiln", "run", "k.hip", *LAUNCH, "--profile", *CACHE).stdout
    assert "k.hip:12 " in printed and "3,968" in printed and "not times" in printed


@case
def diff_compares_saved_profiles():
    write("old.json", json.dumps(profiled(write("k.hip", TEXT))))
    write("k.hip", TEXT.replace("[side][side]", "[side][side + 1]"))
    run("kiln", "run", "k.hip", *LAUNCH, "--profile", "--check-report=new.json", *CACHE)
    for old in ("old.json", INPUTS / "formats/profile-1.json"):
        rows = run("kiln", "diff", old, "new.json").stdout.splitlines()
        assert any(row.startswith("k.hip:12 ") and "3,968 -> 0" in row for row in rows), rows
        assert "not times" in rows[-1] and not any("removed" in row for row in rows)
    (change,) = kiln.diff("old.json", json.loads(Path("new.json").read_text())).profiles
    assert (change["old"]["lds_conflicts"], change["new"]["lds_conflicts"]) == (CONFLICTS, 0)
    assert "1 kernel with the same counts" in run("kiln", "diff", "old.json", "old.json").stdout
    write("bad.json", Path("new.json").read_text().replace('"lanes": ', '"lanes": -'))
    said = run("kiln", "diff", "old.json", "bad.json", status=1).stderr
    assert said.startswith("bad.json: error: its profile has no valid count for 'lanes'")
    said = run("kiln", "diff", "old.json", INPUTS / "formats/report-1.json").stderr
    assert "old.json: warning: only this file has a profile" in said


@case
def programs_are_profiled_as_they_end():
    build = ("--emit=exe", "-g", "-t", "gfx1100", "-o", "square")
    run("kiln", "compile", SOURCE / "examples/square.hip", *build, *CACHE)
    done = run(
        "kiln", "exec", "--profile", "--html=p.html", "--check-report=p{pid}.json", "./square"
    )
    assert done.stdout == "PASSED!\n" and "square.hip:14 " in done.stderr
    (saved,) = Path().glob("p[0-9]*.json")
    assert json.loads(saved.read_text())["profile"]["kernels"][0]["launches"] == 1
    assert "out[i] = in[i] * in[i]" in Path("p.html").read_text()

    program = "import kiln, pathlib as p; k = kiln.Device().load(p.Path(%r))['square']\n"
    program += "for _ in range(3): k[1, 64](bytearray(256), bytearray(256))"
    variables = {**os.environ, "KILN_PROFILE": "1"}
    said = run(sys.executable, "-c", program % str(SOURCE / "examples/square.ll"), env=variables)
    assert "square for gfx942, 3 launches" in said.stderr


@case
def wrong_usage():
    launch = ("kiln", "run", write("k.hip", TEXT), *LAUNCH)
    assert "--html needs --profile" in run(*launch, "--html=p.html", status=2).stderr
    assert "need the emulator" in run(*launch, "--profile", "--device=cuda:0", status=2).stderr
    for option in ("--html", "--check-report"):
        run(*launch, "--profile", option, "k.hip", status=1)
        run("kiln", "exec", "--profile", option, "k.hip", "./k.hip", status=1)
    assert Path("k.hip").read_text() == TEXT


@case
def the_page_has_the_counts():
    profiled(write("k.hip", TEXT), "--html=k.html")
    with Browser() as browser:
        browser.open("k.html")
        assert "3,968 LDS conflicts" in browser.texts("#answer dd")[-1]
        browser.evaluate("(byId('measure').value = 'LDS conflicts', byId('measure').onchange())")
        browser.click("#to-highest")
        assert "ds_read_b32" in browser.texts("#code .chosen")[0]
        assert browser.texts("#source .linked .count") == ["3,968"]
        assert browser.seen("Runtime.exceptionThrown") + browser.seen("Log.entryAdded") == []
