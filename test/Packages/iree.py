# RUN: %python %s
# REQUIRES: flatc, iree-compile
import json
import re
import struct
from pathlib import Path

from kilntest import INPUTS, SQUARE, case, read, run, write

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
