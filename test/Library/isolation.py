# RUN: %python %s
# REQUIRES: ptxas
"""The library in a host program: nothing that a compile does may reach it."""

import os
import random
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kilntest import (
    BUILD,
    ENDLESS,
    INPUTS,
    SOURCE,
    SQUARE,
    WORKLOADS,
    Library,
    busy_worker,
    case,
    children,
    read,
    run,
    state_of,
    wait_until,
    write,
)

MEDIUM = WORKLOADS / "medium.amd.ll"


def cold(source, **options):
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    run("kiln", "compile", source, *flags, "--no-cache", "-o", "cold")
    return read("cold")


@case
def a_warm_worker_gives_the_bytes_of_a_cold_one():
    named = 'llvm.func @k(%%s: !llvm.struct<"s", (%s)>) attributes {gpu.kernel} { llvm.return }'
    sources = [MEDIUM, INPUTS / "figures.amd.ll", SOURCE / "examples/kernels.mlir"]
    sources += [write(f"{kind}.mlir", named % kind) for kind in ("i32", "f64")]
    settings = [
        {"target": "gfx90a"},
        {"target": "gfx90a:xnack+"},
        {"target": "gfx90a", "code_object_version": 4},
        {"target": "gfx90a", "emit": "asm", "asm_verbose": 1},
        {"target": "gfx90a", "emit": "optimized"},
        {"target": "gfx90a", "debug": 1},
        {"target": "gfx1100", "emit": "asm"},
        {"target": "gfx1100", "wave_size": 64, "opt_level": 0},
    ]
    jobs = [(source, options) for source in sources for options in settings]
    jobs += [(WORKLOADS / f"{name}.nv.mlir", {}) for name in ("tiny", "medium")]
    expected = [(source, options, cold(source, **options)) for source, options in jobs] * 3
    random.Random(1).shuffle(expected)
    with Library(no_cache=1) as kiln:
        for index, (source, options, data) in enumerate(expected):
            assert kiln.binary(source, **options) == data, (source, options)
            if index % 10 == 0:
                assert kiln.compile(INPUTS / "bad/lds_overflow.ll", target="gfx90a")[0]
        assert len(children(os.getpid())) == 1


@case
def threads_keep_their_own_llvm_options():
    choices = ["-unroll-threshold=0", "-amdgpu-sdwa-peephole=0", "-enable-misched=0"]
    serial = [cold(MEDIUM, target="gfx90a", mllvm=choice) for choice in choices]
    assert len({*serial, cold(MEDIUM, target="gfx90a")}) > 2
    with Library(no_cache=1, target="gfx90a", jobs=3) as kiln, ThreadPoolExecutor(6) as pool:
        made = pool.map(lambda choice: kiln.binary(MEDIUM, mllvm=choice), choices * 6)
        assert list(made) == serial * 6


@case
def the_next_request_works_after_any_failure():
    with Library(target="gfx1100") as kiln:
        good = kiln.binary(SQUARE)
        for bad in sorted(INPUTS.glob("bad/*.ll")):
            error, _, artifacts = kiln.compile(bad)
            assert re.match(rf"{bad}:\d+:\d+: error: ", error) and not artifacts
            assert kiln.binary(SQUARE, no_cache=1) == good
        assert "timed out after 0.2 s" in kiln.compile(ENDLESS, timeout=0.2)[0]

        request = kiln.request(ENDLESS)
        threading.Timer(0.2, kiln.api.kiln_request_cancel, [request]).start()
        assert "cancelled" in kiln.run(request)[0]

        threading.Thread(target=lambda: os.kill(busy_worker(os.getpid()), signal.SIGKILL)).start()
        assert (
            "text: error: the compiler process was killed by signal 9" in kiln.compile(ENDLESS)[0]
        )

        assert kiln.binary(SQUARE, no_cache=1) == good
        (idle,) = children(os.getpid())
        os.kill(idle, signal.SIGKILL)
        wait_until(lambda: state_of(idle) == "Z")
        assert kiln.binary(SQUARE, no_cache=1) == good
    assert children(os.getpid()) == []


@case
def a_worker_is_replaced_before_its_leaks_add_up():
    # Linking an object is a single job.
    run("kiln", "compile", SQUARE, "-t", "gfx900", "--emit=object", "-o", code := Path("k.o"))
    with Library(no_cache=1) as kiln:
        first, workers = kiln.binary(code), children(os.getpid())
        assert all(kiln.binary(code) == first for _ in range(998))
        assert children(os.getpid()) == workers
        assert kiln.binary(code) == kiln.binary(code) == first
        assert children(os.getpid()) != workers


@case
def a_worker_ends_with_its_driver():
    write("endless.s", ENDLESS)
    for death in (signal.SIGKILL, signal.SIGINT):
        driver = subprocess.Popen(["kiln", "compile", "endless.s", "-t", "gfx900"])
        worker = busy_worker(driver.pid)
        driver.send_signal(death)
        assert driver.wait() == -death
        wait_until(lambda worker=worker: state_of(worker) == "Z")


@case
def a_forked_child_has_its_own_workers():
    with Library(no_cache=1, target="gfx90a") as kiln:
        good = kiln.binary(SQUARE)
        workers = children(os.getpid())
        if (child := os.fork()) == 0:
            same = kiln.binary(SQUARE) == good and len(children(os.getpid())) == 1
            kiln.__exit__()
            os._exit(0 if same else 1)
        assert os.waitpid(child, 0)[1] == 0
        assert kiln.binary(SQUARE) == good and children(os.getpid()) == workers


@case
def another_llvm_works_beside_it():
    llvm = run("llvm-config", "--libdir").stdout.strip() + "/libLLVM.so"
    load = (
        f"llvm = ctypes.CDLL({llvm!r}, ctypes.RTLD_GLOBAL); llvm.LLVMInitializeAMDGPUTargetInfo()"
    )
    use = "assert Library().binary(SQUARE, target='gfx90a', no_cache=1) == read('cold')"
    cold(SQUARE, target="gfx90a")
    for steps in ((load, use), (use, load, use)):
        script = [
            "import ctypes; from kilntest import *",
            *steps,
            "assert llvm.LLVMGetFirstTarget()",
        ]
        done = run(sys.executable, "-B", "-c", "\n".join(script))
        assert done.stdout + done.stderr == ""


@case
def it_is_thin_and_hides_its_llvm():
    library = BUILD / "lib/libkiln.so"
    exported = run("llvm-nm", "-Dj", "--defined-only", library).stdout.split()
    declared = re.findall(
        r"^KILN_(?:API|CHECKED) [^(]*?(\w+)\(",
        "".join(header.read_text() for header in SOURCE.glob("include/kiln/*.h")),
        re.M,
    )
    assert sorted(exported) == sorted(declared)
    imported = run("llvm-nm", "-Dj", "--undefined-only", library).stdout
    assert not re.search(r"^(sigaction|signal|sigaltstack|system|popen|fork)@", imported, re.M)
    for program in (library, BUILD / "bin/kiln", BUILD / "libexec/kiln/kiln-worker"):
        needed = re.findall(r"NEEDED.*\[(.*)\]", run("llvm-readelf", "-d", program).stdout)
        assert all(re.match(r"lib[cm]\.so|ld-linux", name) for name in needed), needed
