# RUN: %python %s
# REQUIRES: make
"""Outputs that are no plain files, kills, and names that have to stay text."""

import json
import os
import socket
import subprocess
import time
from pathlib import Path

from kilntest import SQUARE, case, ir_kernel, read, run, wait_until, write

COMPILE = ("kiln", "compile", SQUARE, "-t", "gfx942")
ASSEMBLY = (*COMPILE, "--emit=asm")


def assembly():
    run(*ASSEMBLY, "-o", "plain.s")
    return Path("plain.s").read_text()


@case
def code_on_standard_output_comes_alone():
    code = assembly()
    Path("link").symlink_to("/dev/stdout")
    for name in ("-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "link"):
        done = run(*ASSEMBLY, "-o", name, "--time", "--log")
        assert done.stdout == code and "occupancy" in done.stderr, name
    done = run("bash", "-c", 'exec "$@" 3>&1', "-", *ASSEMBLY, "-o", "/dev/fd/3")
    assert done.stdout == code
    assert run(*ASSEMBLY, "-o", "k.s", "--depfile=-").stdout.startswith("k.s: ")
    line = json.dumps({"input": str(SQUARE), "emit": "asm", "output": "/dev/stdout"})
    assert run("kiln", "batch", "-", "-t", "gfx942", input=line).stdout == code
    run(*COMPILE, "-o", "k.co")
    assert run("kiln", "disasm", "k.co", "-o", "/dev/stdout").stdout.count("wrote") == 0
    image = subprocess.run(["kiln", "extract", "k.co", "-o", "/dev/stdout"], capture_output=True)
    assert image.stdout == read("k.co")


@case
def an_open_file_keeps_what_it_has():
    code = assembly()
    for redirection in (">", ">>"):
        script = f'{{ echo before; "$@"; echo after; }} {redirection} log'
        run("bash", "-c", script, "-", *ASSEMBLY, "-o", "/dev/stdout")
    assert Path("log").read_text() == f"before\n{code}after\n" * 2
    ours, theirs = socket.socketpair()
    subprocess.run([*ASSEMBLY, "-o", "/dev/stdout"], stdout=theirs, check=True)
    theirs.close()
    assert ours.makefile().read() == code


@case
def pipes_and_devices_are_written_to():
    code = assembly()
    os.mkfifo("pipe")
    with subprocess.Popen(["cat", "pipe"], stdout=subprocess.PIPE, text=True) as reader:
        said = run(*ASSEMBLY, "-o", "pipe", "--keep-stages").stderr
        assert reader.stdout.read() == code and "--keep-stages has no effect" in said
    assert "cannot take 2 files" in run(*ASSEMBLY, "-t", "gfx90a", "-o", "pipe", status=1).stderr
    assert "No space left" in run(*ASSEMBLY, "-o", "/dev/full", status=1).stderr
    run(*COMPILE, "-t", "gfx90a", "-o", "both.hipfb")
    before = set(os.listdir())
    run(*COMPILE, "-t", "gfx90a", "-o", "/dev/null", "--depfile=/dev/null", "--keep-stages")
    for command in ("extract", "disasm"):
        run("kiln", command, "both.hipfb", "-o", "/dev/null")
    assert set(os.listdir()) == before and Path("pipe").is_fifo()


@case
def links_are_written_through():
    code = assembly()
    Path("store").mkdir()
    Path("store/second").symlink_to("k.s")
    Path("first").symlink_to("store/second")
    for _ in ("dangling", "whole"):
        run(*ASSEMBLY, "-o", "first")
        assert Path("first").is_symlink() and Path("store/k.s").read_text() == code
    Path("loop").symlink_to("loop")
    assert "loop: error: cannot write" in run(*ASSEMBLY, "-o", "loop", status=1).stderr
    Path("lost").symlink_to("absent/k.s")
    assert "lost: error: cannot write: No such" in run(*ASSEMBLY, "-o", "lost", status=1).stderr


def kill_before_the_renames(*words):
    """A pipe without a reader holds it there."""
    with subprocess.Popen([*words, "--depfile=pipe"]) as command:
        wait_until(lambda: Path(f"/proc/{command.pid}/wchan").read_text() == "wait_for_partner")
        command.kill()


@case
def a_kill_leaves_nothing_for_good():
    os.mkfifo("pipe")
    many = (*COMPILE, "-t", "gfx90a,gfx1030,gfx1100", "--keep-stages")
    for words, count in ((COMPILE, 1), (many, 24)):
        kill_before_the_renames(*words, "-o", "out/")
        run(*words, "-o", "out/")
        assert len(os.listdir("out")) == count
    # The moment between a file's getting a name and its final one.
    write("out/.kiln-tmp-next", "a killed writer's")
    run(*COMPILE, "-o", "out/")
    assert len(os.listdir("out")) == 24


@case
def a_living_writer_keeps_its_temporary_files():
    os.mkfifo("pipe")
    many = (*COMPILE, "-t", "gfx90a,gfx1030,gfx1100", "--keep-stages", "-o", "out/")
    with subprocess.Popen([*many, "--depfile=pipe"]) as waiting:
        wait_until(lambda: list(Path().glob("out/.kiln-tmp-*/*")))
        run(*many)
        read("pipe")
    assert waiting.returncode == 0 and len(os.listdir("out")) == 24


@case
def a_killed_link_leaves_nothing_for_good():
    slow = write(
        "slow", '#!/bin/bash\n[[ $* = *driver-mode* ]] && kill -9 $PPID\nexec clang "$@"\n'
    )
    slow.chmod(0o755)
    Path("temporary").mkdir()
    words = ("kiln", "compile", write("main.cpp", "int main() {}"), "--emit=exe")
    variables = {**os.environ, "TMPDIR": "temporary"}
    run(*words, "--clang=./slow", env=variables, status=-9)
    assert os.listdir("temporary")
    wait_until(lambda: run(*words, env=variables) and not os.listdir("temporary"))


@case
def make_understands_every_name_in_a_depfile():
    write("k.cl", "#include <v.h>\nkernel void k() {}")
    write("Makefile", "k.hsaco:\n\t@echo again\ninclude k.d\n")
    names = [
        "a b",
        "a;b",
        "a|b",
        "a\tb",
        "a\nb",
        "a#b",
        "a$(b)",
        "a:b",
        "a%b",
        "a=b",
        "a*b",
        "a\\b",
    ]
    for folder in [*names, "a(b)", "~", "é"]:
        header = write(f"{folder}/v.h", "")
        run("kiln", "compile", "k.cl", "-t", "gfx942", "-I", folder, "--depfile=k.d")
        assert run("make", "-q", "k.hsaco").stderr == "", folder
        os.utime(header, (time.time() + 9, time.time() + 9))
        run("make", "-q", "k.hsaco", status=1)
        header.unlink()


@case
def names_cannot_steer_a_terminal():
    write("k\x9b1m.ll", ir_kernel().replace("@k", '@"a\\C2\\9B31m\\E2\\80\\AEb"'))
    words = ("kiln", "compile", "k\x9b1m.ll", "-t", "gfx942", "-o", "\x9b.co", "--time", "--log")
    said = [run(*words).stdout, run("kiln", "info", "\x9b.co").stdout]
    said.append(run("kiln", "run", "\x9b.co", "other", "--grid=1", "--block=1", status=1).stderr)
    for text in said:
        assert "a\\u009b31m\\u202eb" in text and "\x9b" not in text and "\u202e" not in text
