# RUN: %python %s
# REQUIRES: clang-offload-bundler, rocrand
"""info and extract on AMD files, most of them made by clang and LLVM's tools."""

import ctypes
import os
import re
from pathlib import Path

from binaries import AMD, archive, build, bundle, compressed, host_object, kernels_of, save
from kilntest import INPUTS, SQUARE, Library, case, read, report, run, sections, write

ROCRAND = os.environ["TEST_ROCRAND"]
CHIPS = ["gfx1100", "gfx90a"]


def hip_object(name, *flags):
    source = f"""struct dim3 {{ unsigned x, y, z; }};
    extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
    extern "C" __attribute__((global)) void {name}(int *p) {{ *p = 1; }}"""
    write(f"{name}.hip", source)
    chips = f"--offload-arch={','.join(CHIPS)}"
    run("clang", "-c", "-fPIC", "-nogpuinc", "-nogpulib", "-O1", chips, *flags, f"{name}.hip")
    return f"{name}.o"


def extracted(*words):
    return [read(m["output"]) for m in report("extract", *words, "-o", "out")["modules"]]


@case
def a_library_of_three_hip_files_compressed_and_plain():
    names = {"first": ["--offload-compress"], "second": [], "third": ["--offload-compress"]}
    objects = [hip_object(name, *flags) for name, flags in names.items()]
    run("ld.lld", "-shared", *objects, "-o", "lib.so")
    run("llvm-ar", "rc", "lib.a", *objects)
    theirs = []
    for file in objects:
        save("bundle", sections(file)[".hip_fatbin"])
        for chip in CHIPS:
            words = ("--unbundle", "--type=o", "--input=bundle", "--output=image")
            run("clang-offload-bundler", *words, f"--targets={AMD}{chip}")
            theirs.append(read("image"))
    for file in ("lib.so", "lib.a"):
        found = report("info", file)
        assert kernels_of(found) == [(chip, name) for name in names for chip in CHIPS]
        images = [module["image"] for module in found["modules"]]
        assert [image["compression"] for image in images[::2]] == ["zstd", None, "zstd"]
        assert read(file)[images[2]["offset"] :].startswith(theirs[2])
        assert extracted(file) == theirs
    path = [(level["kind"], level["entry"]) for level in images[2]["containers"]]
    assert path == [("archive", "second.o"), ("elf", ".hip_fatbin"), ("bundle", AMD + "gfx1100")]
    assert sorted(os.listdir("out"))[:2] == ["lib-0-gfx1100.hsaco", "lib-1-gfx90a.hsaco"]
    assert extracted("lib.so", "-t", "gfx90a", "--kernel", "th*") == [theirs[5]]
    assert extracted("lib.so", "--image", "1") == [theirs[1]]


@case
def relocatable_device_code_is_listed_as_ir():
    for flags in (["-fgpu-rdc", "--no-offload-new-driver"], ["-fgpu-rdc", "--offload-new-driver"]):
        file = hip_object("k", *flags)
        modules = report("info", file)["modules"]
        assert [(m["target"], m["format"]) for m in modules] == [(c, "bitcode") for c in CHIPS]
        assert re.search(r"gfx90a IR +1 +\?", run("kiln", "info", file).stdout)
        assert "it is IR" in run("kiln", "info", file, "--max-spills=0", status=1).stderr
        assert extracted(file, "-t", "gfx90a")[0].startswith(b"BC")


@case
def rocrand_agrees_with_llvm_readelf():
    modules = report("extract", ROCRAND, "-o", "out")["modules"]
    assert len(modules) == 7 and len(kernels_of({"modules": modules})) == 560
    keys = {
        "vgpr_count": "registers",
        "sgpr_count": "sgprs",
        "sgpr_spill_count": "spilled_sgprs",
        "vgpr_spill_count": "spilled_vgprs",
        "group_segment_fixed_size": "shared_bytes",
        "private_segment_fixed_size": "stack_bytes",
        "name": "name",
    }
    for module in modules:
        notes = run("llvm-readelf", "--notes", module["output"]).stdout
        for theirs, ours in keys.items():
            values = re.findall(rf"^  [ -] \.{theirs}: +(\S+)", notes, re.M)
            assert values == [str(kernel[ours]) for kernel in module["kernels"]], theirs
    summary, table = run("kiln", "info", ROCRAND).stdout.split("\n\n")
    assert len(table.splitlines()) == 561
    for module in modules:
        kernels = module["kernels"]
        spilling = sum(k["spilled_vgprs"] + k["spilled_sgprs"] > 0 for k in kernels)
        worst = min(k["occupancy"]["waves_per_simd"] for k in kernels)
        row = rf"{re.escape(module['target'])} +1 +80 +1\.\d MiB +{spilling} +\d+ +{worst}/"
        assert re.search(row, summary), summary
    assert report("info", ROCRAND, "-j1") == report("info", ROCRAND, "-j4")


@case
def filtering_and_sorting():
    build("k.hipfb", "gfx1100,gfx90a", {"_Z4axpyIfEvPT_": "light", "b": "heavy", "a": "spills"})
    for pattern in ("_Z4axpy*", "axpy<float>", "void axpy<float>(float*)", "ax?y*"):
        found = report("info", "k.hipfb", "--kernel", pattern, "-t", "gfx90a")
        assert kernels_of(found) == [("gfx90a", "_Z4axpyIfEvPT_")]
    assert (
        "no kernel matches 'xpy'" in run("kiln", "info", "k.hipfb", "--kernel=xpy", status=1).stderr
    )
    assert "the last is 1" in run("kiln", "info", "k.hipfb", "--image=2", status=1).stderr
    run("kiln", "info", "k.hipfb", "--kernel=[", status=2)
    firsts = {"kernel": "0 a", "target": "1 void", "image": "0 void", "spills": ". a"}
    firsts |= dict.fromkeys(["registers", "occupancy", "limited-by", "next-step"], ". b")
    for column, first in firsts.items():
        table = run("kiln", "info", "k.hipfb", "--sort", column).stdout
        assert re.match(first, " ".join(table.splitlines()[1].split())), (column, table)


@case
def why_no_image_fits():
    build("k.hipfb", "gfx90a:sramecc+:xnack-,gfx11-generic,gfx1101", {"k": "light"})
    save("packed", compressed(read("k.hipfb")))

    def refusal(*words):
        return run("kiln", "info", *words, status=1).stderr

    for file in ("k.hipfb", "packed"):
        for target, chosen in {"gfx1101": "gfx1101", "gfx1102": "gfx11-generic"}.items():
            assert kernels_of(report("info", file, "-t", target)) == [(chosen, "k")]
        assert "gfx1101, gfx11-generic: built for another chip" in refusal(file, "-t", "gfx942")
        assert "xnack-: needs xnack off" in refusal(file, "-t", "gfx90a:xnack+")
        assert "xnack-: needs sramecc on" in refusal(file, "-t", "gfx90a:sramecc-")
        older = refusal(file, "-t", "gfx90a", "--code-object-version", "5")
        assert "code object version 6, and the newest allowed is 5" in older
    old = bytearray(build("k.hsaco", "gfx90a", {"k": "light"}))
    old[8] = 1
    assert "code object version 3" in refusal(save("old", old), "-t", "gfx90a")


@case
def other_wrappings():
    image = build("k.hsaco", "gfx90a", {"k": "light"})
    plain = bundle([("host-x86_64-unknown-linux", b""), ("hip-amdgcn-amd-amdhsa-gfx90a", image)])
    files = {f"version{n}": compressed(plain, n) + b"\0" * 5 + plain for n in (1, 2, 3)}
    files["bsd.a"] = archive([("#1/7", b"k.hsaco" + image), ("inner/", archive([("b/", plain)]))])
    loose = b"CCOB __CLANG_OFFLOAD_BUNDLE__\0" + image + b"text" + compressed(plain)
    files["loose.o"] = read(host_object("loose.o", ".rodata", loose))
    files["no-sections"] = files["loose.o"][:40] + bytes(8) + files["loose.o"][48:]
    files["unknown"] = b"\1\0\2" + loose
    for name, data in files.items():
        assert extracted(save(name, data)) == [image, image], name
    with Path("version3").open() as file:
        piped = report("info", "-", stdin=file)
    assert kernels_of(piped) == [("gfx90a", "k")] * 2


@case
def kilns_own_packages():
    source = write(
        "k.mlir",
        """gpu.module @kernels { llvm.func @k(%p: !llvm.ptr<1>) attributes
        {gpu.kernel, rocdl.kernel, rocdl.reqd_work_group_size = array<i32: 64, 1, 1>}
        { llvm.return } }""",
    )
    run("kiln", "compile", source, "-t", "gfx90a:xnack-", "-o", "k.hsaco")
    for kind in ("bundle", "offload", "iree-rocm", "iree-hip", "mlir"):
        run("kiln", "compile", source, "-t", "gfx90a:xnack-", "--emit", kind, "-o", kind)
        assert kernels_of(report("info", kind)) == [("gfx90a:xnack-", "k")]
        assert extracted(kind) == [read("k.hsaco")]
    run("mlir-opt", "mlir", "--emit-bytecode", "-o", "bytecode")
    run("mlir-opt", "mlir", "--mlir-print-op-generic", "-o", "generic")
    assert extracted("bytecode") == extracted("generic") == [read("k.hsaco")]
    assert "compile it first" in run("kiln", "info", source, status=1).stderr


@case
def assembly_with_or_without_comments():
    source = INPUTS / "figures.amd.ll"
    llc = ("llc", "-mcpu=gfx942", source)
    run(*llc, "-filetype=obj", "-o", "k.o")
    (expected,) = report("info", "k.o")["modules"]
    for verbose in ("true", "false"):
        run(*llc, f"-asm-verbose={verbose}", "-o", "k.txt")
        assert ("Kernel info" in Path("k.txt").read_text()) == (verbose == "true")
        (module,) = report("info", "k.txt")["modules"]
        assert module["format"] == "asm" and module["kernels"] == expected["kernels"]
    write("bad.s", '.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\nv_nonsense\n')
    assert "bad.s:2:1: error" in run("kiln", "info", "bad.s", status=1).stderr


@case
def the_library_returns_artifacts_and_writes_nothing():
    run("kiln", "compile", SQUARE, "-t", "gfx90a,gfx1100", "--compress", "-o", "k.hipfb")

    def act(action, **options):
        request = ctypes.c_void_p(library.api.kiln_request_create(action))
        library.api.kiln_request_add_file(request, b"k.hipfb")
        for key, value in library.encoded(options):
            library.api.kiln_request_set(request, key, value)
        return library.run(request)[2]

    before = os.listdir()
    with Library() as library:
        images, page = act(b"extract"), act(b"info", html="-")
    assert os.listdir() == before and page["html"].startswith(b"<!DOCTYPE html>")
    assert list(images) == ["k-0/gfx90a/binary", "k-1/gfx1100/binary"]
    assert list(images.values()) == extracted("k.hipfb")


@case
def spirv_fits_every_amd_chip_that_has_nothing_better():
    spirv = ("hip-spirv64-amd-amdhsa--amdgcnspirv", b"\x03\x02\x23\x07" + bytes(16))
    code = [(AMD + t, build("k.hsaco", t, {"k": "light"})) for t in ("gfx90a", "gfx11-generic")]
    save("k.hipfb", bundle([spirv, *code]))
    for chip, chosen in (("gfx90a", 1), ("gfx1100", 2), ("gfx1030", 0)):
        (module,) = report("info", "k.hipfb", "-t", chip)["modules"]
        assert module["image"]["number"] == chosen
    assert "another chip" in run("kiln", "info", "k.hipfb", "-t", "sm_90", status=1).stderr
    assert "no figures" in run("kiln", "info", "k.hipfb", "--max-registers=64", status=1).stderr
    launch = ("run", "k.hipfb", "k", "--device=emu:gfx1030", "--grid=1", "--block=256", "f32[1]")
    assert "does not compile SPIR-V" in run("kiln", *launch, status=1).stderr
