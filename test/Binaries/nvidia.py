# RUN: %python %s
# REQUIRES: ptxas, fatbinary, cuobjdump
"""info and extract on fatbins that NVIDIA's tools made."""

import re
from pathlib import Path

from binaries import build, host_object, kernels_of, save
from kilntest import INPUTS, case, read, report, run

SOURCE = INPUTS / "figures.nv.ll"


def fatbinary(output, *flags):
    images = [f"--image3=kind=elf,sm={sm},file={sm}.cubin" for sm in ("80", "90a")]
    run("fatbinary", f"--create={output}", *flags, *images, "--image3=kind=ptx,sm=80,file=80.ptx")
    return output


def make_images():
    for name in ("80.cubin", "90a.cubin", "80.ptx"):
        run("kiln", "compile", SOURCE, "-t", f"sm_{Path(name).stem}", "-o", name)


@case
def each_compression_in_any_section():
    make_images()
    modes = {
        None: ["--compress=false"],
        "lz4": ["--compress-all", "--compress-mode=speed"],
        "zstd": ["--compress-all", "--compress-mode=size"],
    }
    for method, flags in modes.items():
        fatbin = read(fatbinary("k.fatbin", *flags))
        host_object("usual.o", ".nv_fatbin", fatbin)
        host_object("hidden.o", ".ldata", b"other data" + fatbin + b"more")
        for file in ("k.fatbin", "usual.o", "hidden.o"):
            modules = report("extract", file, "-o", "out")["modules"]
            assert [m["target"] for m in modules] == ["sm_80", "sm_90a", "sm_80"]
            assert {m["image"]["compression"] for m in modules} == {method}
            assert [read(m["output"]) for m in modules[:2]] == [read("80.cubin"), read("90a.cubin")]
            run("ptxas", "-arch=sm_80", modules[2]["output"], "-o", "again.cubin")

        usage = run("cuobjdump", "-res-usage", "usual.o").stdout
        theirs = re.findall(r"Function (\S+):\s+REG:(\d+) STACK:(\d+)", usage)
        kernels = [kernel for module in modules[:2] for kernel in module["kernels"]]
        ours = [(k["name"], str(k["registers"]), str(k["stack_bytes"])) for k in kernels]
        assert len(ours) == 8 and sorted(ours) == sorted(theirs)
        assert [k["registers"] for k in modules[2]["kernels"]] == [None] * 4


@case
def a_target_selects_what_the_driver_would_load():
    make_images()
    fatbinary("k.fatbin")
    chosen = {"sm_80": [0, 2], "sm_86": [0], "sm_90": [1], "sm_120": [2]}
    for target, numbers in chosen.items():
        modules = report("info", "k.fatbin", "-t", target)["modules"]
        assert [module["image"]["number"] for module in modules] == numbers, target
    assert "newer chip" in run("kiln", "info", "k.fatbin", "-t", "sm_75", status=1).stderr
    assert "major version" in run("kiln", "info", "80.cubin", "-t", "sm_90", status=1).stderr
    # PTX has no figures, which matters only where it stands alone.
    run("kiln", "info", "k.fatbin", "--max-registers=255")
    assert "cannot check" in run("kiln", "info", "80.ptx", "--max-registers=255", status=1).stderr


@case
def a_large_table_leaves_spare_ptx_to_the_json():
    save("large", build("k.fatbin", "sm_90", {"k": "light"}, "--compress") * 50)
    assert len(kernels_of(report("info", "large"))) == 100
    summary, table = run("kiln", "info", "large").stdout.split("\n\n")
    assert re.search(r"sm_90 PTX +50 .*see --json", summary) and len(table.splitlines()) == 51
    assert run("kiln", "info", "large", "-t", "sm_120").stdout.count("sm_90 PTX") == 51
