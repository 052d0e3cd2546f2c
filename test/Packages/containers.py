# RUN: %python %s
# REQUIRES: ptxas, cuobjdump, clang-offload-bundler
"""Bundles, fatbins and offload binaries, against the vendors' own tools."""

import re
from pathlib import Path

from kilntest import INPUTS, SQUARE, Library, case, code_of, read, report, run, write

NVIDIA = INPUTS / "square.nv.ll"


def kiln(*words, **options):
    return run("kiln", "compile", *words, **options).stderr


@case
def a_bundle_is_what_clangs_bundler_makes():
    targets = ["gfx90a:xnack+", "gfx90a:xnack-", "gfx11-generic"]
    kiln(SQUARE, "-t", ",".join(targets), "-o", "images")
    kiln(SQUARE, "-t", ",".join(targets), "-o", "kiln.hipfb")
    ids = ["host-x86_64-unknown-linux-gnu"] + [f"hipv4-amdgcn-amd-amdhsa--{t}" for t in targets]
    inputs = ["--input=/dev/null"] + [f"--input=images/square-{t}.hsaco" for t in targets]
    bundler = ("clang-offload-bundler", "--type=o")
    run(
        *bundler,
        "--bundle-align=4096",
        f"--targets={','.join(ids)}",
        *inputs,
        "--output=clang.hipfb",
    )
    assert read("kiln.hipfb") == read("clang.hipfb")

    kiln(*(f"images/square-{t}.hsaco" for t in targets), "--compress", "-o", "small.hipfb")
    assert (
        read("small.hipfb")[:4] == b"CCOB"
        and len(read("small.hipfb")) < len(read("kiln.hipfb")) / 4
    )
    check = (
        "--unbundle",
        "--verbose",
        f"--targets={ids[2]}",
        "--input=small.hipfb",
        "--output=one",
    )
    assert "Hashes match: Yes" in run(*bundler, *check).stderr
    assert read("one") == read("images/square-gfx90a:xnack-.hsaco")
    with Library() as library:
        assert library.compile(SQUARE, target=",".join(targets), emit="bundle")[2] == {
            "bundle": read("kiln.hipfb")
        }


@case
def the_bundle_id_agrees_with_assembly_that_names_no_target():
    kiln(SQUARE, "-t", "gfx90a", "-o", "k.s")
    write("k.s", re.sub(r".*\.amdgcn_target.*", "", Path("k.s").read_text()))
    kiln("k.s", "-t", "gfx90a:xnack+", "-o", "k.hipfb")
    assert (
        read("k.hipfb").count(b"amdgcn-amd-amdhsa--gfx90a:xnack+") == 2
    )  # The ID and the metadata.


@case
def what_a_runtime_could_not_choose_between_is_refused():
    assert "a feature has to be set in both" in kiln(
        SQUARE, "-t", "gfx90a,gfx90a:xnack+", "-o", "k.hipfb", status=1
    )
    assert "two images for gfx900" in kiln(
        SQUARE, SQUARE, "-t", "gfx900", "-o", "k.hipfb", status=1
    )
    kiln(NVIDIA, "-t", "sm_80", "-o", "k.cubin")
    kiln(SQUARE, "-t", "gfx900", "-o", "k.hsaco")
    assert "cannot hold both" in kiln("k.cubin", "k.hsaco", "-o", "k.hipfb", status=1)


@case
def a_fatbin_is_what_nvidias_fatbinary_makes():
    chips = ("80", "90a", "100", "100f", "103a", "120")
    kiln(NVIDIA, *(f"--target=sm_{sm}" for sm in chips), "--keep-stages", "-o", "parts")
    cubins = [f"parts/square.nv-sm_{sm}.cubin" for sm in chips]
    kiln(*cubins, "-o", "kiln.fatbin")
    images = [f"--image3=kind=elf,sm={sm},file={f}" for sm, f in zip(chips, cubins, strict=True)]
    run("fatbinary", "-64", "--create", "nvidia.fatbin", "--compress=false", *images)
    assert read("kiln.fatbin") == read("nvidia.fatbin")

    for compress in ([], ["--compress"]):
        kiln(NVIDIA, "-t", "sm_80,sm_90a", *compress, "-o", "k.fatbin")
        listing = run("cuobjdump", "-lelf", "-lptx", "k.fatbin").stdout
        assert sorted(re.findall(r"sm_\w+\.\w+", listing)) == [
            "sm_80.cubin",
            "sm_80.ptx",
            "sm_90a.cubin",
            "sm_90a.ptx",
        ]
        assert ("compressed" in run("cuobjdump", "-ptx", "k.fatbin").stdout) == bool(compress)


@case
def offload_binaries_out():
    kiln(SQUARE, "-t", "gfx900,gfx942:xnack-", "-o", "parts")
    kiln(NVIDIA, "-t", "sm_80", "-o", "parts/")
    kiln(*Path("parts").iterdir(), "--emit", "offload", "-o", "all.offload")
    for path in Path("parts").iterdir():
        run(
            "llvm-offload-binary",
            "all.offload",
            f"--image=file=image,arch={path.stem.split('-', 1)[1]}",
        )
        assert read("image") == read(path)
    assert len(report("compile", "all.offload", "-o", "again")["modules"]) == 3


@case
def offload_binaries_in():
    run("llvm-as", SQUARE, "-o", "amd.bc")
    run("llvm-as", NVIDIA, "-o", "nvidia.bc")
    amd = "--image=file=amd.bc,triple=amdgcn-amd-amdhsa,arch=gfx90a,kind=openmp"
    nvidia = "--image=file=nvidia.bc,triple=nvptx64-nvidia-cuda,arch=sm_80,kind=openmp"
    run("llvm-offload-binary", amd, nvidia, "-o", "both")
    assert [m["target"] for m in report("compile", "both", "-o", "out")["modules"]] == [
        "gfx90a",
        "sm_80",
    ]
    kiln("both", "-t", "gfx90a", "-o", "chosen")
    kiln(SQUARE, "-t", "gfx90a", "-o", "direct")
    assert code_of("chosen") == code_of("direct")
    assert "no image is for gfx942; the file has gfx90a and sm_80" in kiln(
        "both", "-t", "gfx942", status=1
    )
    Path("cut").write_bytes(read("both")[:-100])
    assert "cut: error: cannot read the offload binary at offset" in kiln("cut", status=1)
