# RUN: %python %s
# REQUIRES: ptxas, old-libs
import os
import resource
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kilntest import (
    BUILD,
    CUDA,
    INPUTS,
    SQUARE,
    WORKLOADS,
    Library,
    case,
    children,
    compiled,
    read,
    report,
    run,
    write,
)

AMD = (SQUARE, "-t", "gfx942", "-o", "out")


def entries():
    return sorted(Path("cache").glob(f"??/{'?' * 64}.kiln"))


def variant(number):
    return write(f"{number}.ll", SQUARE.read_text().replace("@square", f"@k{number}"))


@case
def a_hit_replays_everything_and_starts_no_worker():
    text = (WORKLOADS / "medium.nv.mlir").read_text().replace("O = 3", "O = 3, flags = {odd}")
    source = write("k.mlir", text)
    first = report("compile", source)
    with Library() as kiln:
        _, second, _ = kiln.compile(source, output=first["modules"][0]["output"])
        assert children(os.getpid()) == []
    assert first["diagnostics"] and first["modules"][0]["log"] and second["modules"][0]["cached"]
    second["modules"][0]["cached"] = False
    assert first == second


@case
def the_key_is_content_not_path_or_time():
    assert not compiled(*AMD)["cached"]
    moved = write("elsewhere/renamed.ll", SQUARE.read_text())
    assert compiled(moved, *AMD[1:], "--block-size=64", "-j1")["cached"]
    for change in ("-O2", "--ftz", "--mllvm=-enable-misched=0", "--code-object-version=5"):
        assert not compiled(*AMD, change)["cached"]
    assert not compiled(SQUARE, "-t", "gfx942:xnack-")["cached"]
    assert not compiled(*AMD, "--no-cache")["cached"]
    for body, cached in (("", False), ("", True), ("fence seq_cst", False)):
        write("library.ll", f"define void @missing() {{\n{body}\nret void }}")
        request = (INPUTS / "bad/undefined_call.ll", *AMD[1:], "--link", "library.ll")
        assert compiled(*request)["cached"] == cached


@case
def other_tools_miss_and_copies_hit():
    libraries = os.environ["TEST_OLD_LIBS"]
    amd = (WORKLOADS / "medium.amd.ll", "-t", "gfx90a", "--device-libs")
    shutil.copytree(libraries, "copy")
    assert not compiled(*amd, libraries)["cached"] and compiled(*amd, "copy")["cached"]
    run("opt", "-passes=strip", "copy/ocml.bc", "-o", "copy/ocml.bc")
    assert not compiled(*amd, "copy")["cached"]

    nvidia = (INPUTS / "square.nv.ll", "-t", "sm_80", "--ptxas")
    shutil.copy(CUDA / "bin/ptxas", "ptxas")
    time.sleep(2.1)  # From then on, its hash is remembered.
    assert (
        not compiled(*nvidia, CUDA / "bin/ptxas")["cached"] and compiled(*nvidia, "ptxas")["cached"]
    )
    times = os.stat("ptxas")
    with open("ptxas", "r+b") as program:
        program.seek(-1, os.SEEK_END)
        program.write(b"\1")
    os.utime("ptxas", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert not compiled(*nvidia, "ptxas")["cached"]


@case
def another_build_of_kiln_misses():
    Path("bin").mkdir()
    shutil.copy(BUILD / "bin/kiln", "bin")
    shutil.copytree(BUILD / "libexec", "libexec", symlinks=True)
    compiled(*AMD)
    assert '"cached": true' in run("bin/kiln", "compile", *AMD, "--json").stdout
    with open("libexec/kiln/kiln-worker", "r+b") as worker:
        worker.seek(worker.read(4096).index(b"\3\0\0\0GNU\0") + 8)
        worker.write(b"new!")
    assert '"cached": false' in run("bin/kiln", "compile", *AMD, "--json").stdout
    shutil.rmtree("libexec")


@case
def sixteen_processes_share_one_key():
    request = ["kiln", "compile", WORKLOADS / "medium.amd.mlir", "-o"]
    processes = [
        subprocess.Popen([*request, f"{n}.out"], stderr=subprocess.PIPE) for n in range(16)
    ]
    assert all(process.communicate()[1] == b"" and process.returncode == 0 for process in processes)
    assert len({read(f"{n}.out") for n in range(16)}) == 1
    assert len(entries()) == 2 and not list(Path("cache").rglob(".*"))


@case
def identical_requests_in_flight_compile_once():
    with Library(target="gfx90a", jobs=8) as kiln, ThreadPoolExecutor(8) as pool:
        outcomes = pool.map(kiln.compile, [WORKLOADS / "large.amd.ll"] * 8)
        assert [outcome[1]["modules"][0]["cached"] for outcome in outcomes].count(False) == 1


@case
def a_damaged_entry_is_a_miss():
    compiled(variant(1), *AMD[1:])
    foreign = read(entries()[0])
    shutil.rmtree("cache")
    compiled(*AMD)
    good, (entry,) = read("out"), entries()
    whole = read(entry)
    flipped = whole[:-200] + bytes([whole[-200] ^ 1]) + whole[-199:]
    for damaged in (b"", whole[:20], whole[:-1], flipped, b"KILN\2" + whole[5:], foreign):
        entry.write_bytes(damaged)
        assert not compiled(*AMD)["cached"] and read("out") == good
        assert compiled(*AMD)["cached"]


@case
def a_cache_that_cannot_be_written_costs_one_warning():
    write("file", "")
    for folder in ("/proc/kiln", "file"):
        done = run("kiln", "compile", SQUARE, "-t", "gfx900,gfx942", "--cache-dir", folder)
        assert done.stderr.count("warning: not cached") == 1

    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))

    request = ("kiln", "compile", *AMD[:3], "--emit", "ir", "-o")
    assert "not cached" in run(*request, "-", preexec_fn=fill_the_disk).stderr
    write("out", "kept")
    assert (
        "out: error: cannot write"
        in run(*request, "out", preexec_fn=fill_the_disk, status=1).stderr
    )
    assert read("out") == b"kept" and not entries() and not list(Path().rglob(".kiln-tmp*"))


@case
def the_longest_unused_entries_go_first():
    for number in range(30):
        compiled(variant(number), *AMD[1:], "--cache-size=40K")
        assert compiled(variant(0), *AMD[1:])["cached"]
        assert sum(entry.stat().st_size for entry in entries()) <= 40 * 1024
    assert (
        compiled(variant(28), *AMD[1:])["cached"] and not compiled(variant(1), *AMD[1:])["cached"]
    )


@case
def prune_and_clear_delete_only_what_is_kilns():
    for number in range(4):
        compiled(variant(number), *AMD[1:])
    shard = entries()[0].parent
    theirs = [
        write(path, "x") for path in ("cache/notes.kiln", shard / "notes.kiln", "cache/abc/x")
    ]
    abandoned = write(shard / ".kiln-tmp-0123456789abcdef", "a killed writer's")
    os.utime(abandoned, (0, 0))
    assert "holds 4 entries" in run("kiln", "cache", "stats").stdout
    run("kiln", "cache", "prune", "--cache-size", sum(e.stat().st_size for e in entries()) - 1)
    assert len(entries()) == 3 and not abandoned.exists()
    assert "deleted 3 entries" in run("kiln", "cache", "clear").stdout
    assert report("cache", "stats")["entries"] == 0 and all(path.exists() for path in theirs)


@case
def the_default_folder_follows_xdg():
    path = {"PATH": os.environ["PATH"]}
    run("kiln", "compile", *AMD, env=path | {"XDG_CACHE_HOME": str(Path.cwd() / "xdg")})
    run("kiln", "compile", *AMD, env=path | {"HOME": "home"})
    assert list(Path("xdg/kiln").glob("??/*")) and list(Path("home/.cache/kiln").glob("??/*"))
    assert run("kiln", "compile", *AMD, env=path).stderr == ""
