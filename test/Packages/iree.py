# RUN: %python %s
# REQUIRES: flatc, iree-compile
import json
import re
import struct
from pathlib import Path

from kilntest import INPUTS, SQUARE, case, read, report, run, write

PROGRAM = """func.func @f(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %r = arith.mulf %a, %b : tensor<?xf32>
  return %r : tensor<?xf32>
}"""
# The dispatch that IREE makes of it, as IREE hands it to LLVM.
KERNEL = """llvm.func @f_dispatch_0_elementwise_D_f32(
    %a: !llvm.ptr<1> {llvm.noalias, llvm.readonly}, %b: !llvm.ptr<1> {llvm.noalias, llvm.readonly},
    %r: !llvm.ptr<1> {llvm.noalias}, %c0: i32, %c1: i32, %c2: i32, %c3: i32)
    attributes {llvmgpu_workgroup_size = dense<[SIZE, 1, 1]> : vector<3xi32>} {
  %x = llvm.load %a : !llvm.ptr<1> -> f32
  %y = llvm.load %b : !llvm.ptr<1> -> f32
  %z = llvm.fmul %x, %y : f32
  llvm.store %z, %r : f32, !llvm.ptr<1>
  llvm.return
}"""
HIP = ("--iree-hal-target-device=hip", "--iree-rocm-target=gfx942")
CUDA = ("--iree-hal-target-device=cuda", "--iree-cuda-target=sm_80")


def decode(data, identifier):
    schema = (
        INPUTS / ("iree/rocm.fbs" if identifier == "ROCM" else "iree/current.fbs")
    ).read_text()
    if identifier != "ROCM":
        assert data[:64] == identifier.encode() + struct.pack("<IQ48x", 0, len(data) - 64)
        data = data[64:]
    Path("data.bin").write_bytes(data)
    write("schema.fbs", schema.replace('"HIP1"', f'"{identifier}"'))
    run("flatc", "--json", "--strict-json", "--defaults-json", "schema.fbs", "--", "data.bin")
    return json.loads(read("data.json"))


def made_by_iree(*options):
    hal = run("iree-compile", write("f.mlir", PROGRAM), *options, "--compile-to=hal").stdout
    return bytes.fromhex(re.search(r'executable.binary .*?dense<"0x(\w+)"', hal)[1])


def made_by_kiln(target, kind, *options, size=64):
    write("k.mlir", KERNEL.replace("SIZE", str(size)))
    run("kiln", "compile", "k.mlir", "-t", target, "--emit", kind, *options, "-o", "out")
    return read("out")


@case
def the_original_format():
    assert decode(made_by_kiln("gfx942", "iree-rocm"), "ROCM") == {
        "entry_points": ["f_dispatch_0_elementwise_D_f32"],
        "block_sizes": [{"x": 64, "y": 1, "z": 1}],
        "image": list(made_by_kiln("gfx942", "binary")),
    }


@case
def hip1_equals_irees_own_around_a_substituted_code_object():
    Path("kiln.hsaco").write_bytes(made_by_kiln("gfx942", "binary", "--code-object-version=5"))
    substitute = "--iree-hal-substitute-executable-object=f_dispatch_0=kiln.hsaco"
    ours = decode(made_by_kiln("gfx942", "iree-hip", "--code-object-version=5"), "HIP1")
    assert ours["exports"] == decode(made_by_iree(*HIP), "HIP1")["exports"]
    assert ours["modules"] == decode(made_by_iree(*HIP, substitute), "HIP1")["modules"]
    run("iree-compile", "f.mlir", *HIP, substitute, "-o", "f.vmfb")
    assert read("kiln.hsaco") in read("f.vmfb")


@case
def cda1_equals_irees_own():
    ours, theirs = (
        decode(made_by_kiln("sm_80", "iree-cuda", size=32), "CDA1"),
        decode(made_by_iree(*CUDA), "CDA1"),
    )
    # PTX does not say that a pointer is only read.
    assert ours["exports"] == [theirs["exports"][0] | {"binding_flags": [2, 2, 2]}]
    assert bytes(ours["modules"][0]["image"]) == made_by_kiln("sm_80", "asm", size=32)


@case
def what_iree_could_not_launch():
    request = ("kiln", "compile", SQUARE, "--emit", "iree-hip", "-o", "out", "-t")
    error = run(*request, "gfx942", status=1).stderr
    assert "square.ll:7:" in error and "llvmgpu_workgroup_size" in error and "--block-size" in error
    run(*request, "gfx942", "--block-size=256")
    assert decode(read("out"), "HIP1")["exports"][0]["block_dims"] == {"x": 256, "y": 1, "z": 1}
    assert (
        "but it takes at most 256" in run(*request, "gfx942", "--block-size=512", status=1).stderr
    )
    assert "for one target" in run(*request, "gfx942,gfx900", "--block-size=256", status=1).stderr
    write("k.mlir", KERNEL.replace("SIZE", "64").replace("%c3: i32", "%c3: i64"))
    assert (
        "32-bit constants"
        in run("kiln", "compile", "k.mlir", "-t", "gfx942", "--emit", "iree-hip").stderr
    )


def ptx_kernel(parameters=".param .u64 .ptr p", directive="", before=""):
    head = f".version 8.0\n.target sm_80\n.address_size 64\n{before}\n"
    return write("k.ptx", f"{head}.visible .entry k({parameters}) {directive} {{ ret; }}\n")


def exported(source, *options):
    done = run("kiln", "compile", source, "--emit", "iree-cuda", *options, "-o", "out")
    return decode(read("out"), "CDA1")["exports"][0], done.stderr


@case
def dynamic_shared_memory():
    source = ptx_kernel(directive=".reqntid 64", before=".extern .shared .b8 tile[];")
    export, warnings = exported(source, "--dynamic-shared=1024")
    assert (export["block_shared_memory_size"], warnings) == (1024, "")
    assert "give the size with --dynamic-shared" in exported(source)[1]
    # IREE's HIP runtime refuses any other size than 0.
    amd = (SQUARE, "-t", "gfx942", "--block-size=64", "--dynamic-shared=1024", "-o", "out")
    assert "without dynamic shared" in run("kiln", "compile", *amd, "--emit", "iree-hip").stderr
    assert decode(read("out"), "HIP1")["exports"][0]["block_shared_memory_size"] == 0


@case
def a_launch_bound_is_only_a_limit():
    for directive, options, expected in (
        (".maxntid 1024, 1, 1", ["--block-size=256"], [256, 1, 1]),
        (".maxntid 32, 4, 1", ["--block-size=128"], [32, 4, 1]),
        (".maxntid 32, 4, 1", [], [32, 4, 1]),
        (".maxntid 64", ["--block-size=256"], [64, 1, 1]),
        (".reqntid 512", ["--block-size=256"], [512, 1, 1]),
    ):
        export, warnings = exported(ptx_kernel(directive=directive), *options)
        assert list(export["block_dims"].values()) == expected, directive
        assert ("at most 64 threads" in warnings) == (directive == ".maxntid 64")


@case
def the_runtimes_limits():
    for kind, most, noun in ((".u64 .ptr", 16, "bindings"), (".u32", 64, "constants")):
        parameters = [f".param {kind} p{n}" for n in range(most + 1)]
        exported(ptx_kernel(", ".join(parameters[:-1])), "--block-size=64")
        request = ("compile", ptx_kernel(", ".join(parameters)), "--block-size=64")
        error = run("kiln", *request, "--emit", "iree-cuda", status=1).stderr
        assert "k.ptx" in error and f"at most {most} {noun}" in error
    pointers = ", ".join(f"ptr addrspace(1) %p{n}" for n in range(17))
    write("k.ll", f"define amdgpu_kernel void @k({pointers}) {{ ret void }}")
    request = ("compile", "k.ll", "-t", "gfx942", "--block-size=64", "--emit", "iree-hip")
    assert "at most 16 bindings" in run("kiln", *request, status=1).stderr


@case
def rocm_files_with_sizes_of_shared_memory():
    """As IREE wrote them from October 2023 to August 2024."""
    schema = (INPUTS / "iree/rocm.fbs").read_text()
    write("later.fbs", schema.replace("  image:", "  shared_memory_sizes: [uint32];\n  image:"))
    fields = decode(made_by_kiln("gfx942", "iree-rocm"), "ROCM") | {"shared_memory_sizes": [0]}
    run("flatc", "--binary", "later.fbs", write("later.json", json.dumps(fields)))
    for file in ("out", "later.bin"):
        (module,) = report("info", file)["modules"]
        assert [kernel["name"] for kernel in module["kernels"]] == fields["entry_points"]
        assert module["image"]["bytes"] == len(fields["image"])
