# RUN: %python %s
# REQUIRES: ptxas
"""Each operation in a gpu.module gets code, or an error with its line."""

import re

from kilntest import case, compiled, read, refusal, run, write

ARGUMENTS = "%m: memref<8xf32>, %x: f32, %n: i32, %i: index, %v: vector<4xf32>, %h: f16"
STORE = "memref.store %r, %m[%i] : memref<8xf32>"


def kernel(*lines, arguments=ARGUMENTS):
    """The first of `lines` is line 3."""
    body = "\n".join(lines)
    return write(
        "k.mlir",
        f"gpu.module @m {{\ngpu.func @k({arguments}) kernel {{\n{body}\ngpu.return\n}}\n}}",
    )


def launch(buffer, count, *more):
    """A memref is passed as two pointers, an offset, a size and a stride."""
    return ("k.mlir", "k", buffer, buffer, "i64:0", f"i64:{count}", "i64:1", *more)


@case
def an_assertion_traps():
    kernel(
        "%zero = arith.constant 0 : i32",
        "%ok = arith.cmpi eq, %n, %zero : i32",
        'cf.assert %ok, "zero"',
        arguments="%n: i32",
    )
    run("kiln", "run", "k.mlir", "k", "--grid=1", "--block=1", "i32:0")
    assert (
        "trap"
        in run("kiln", "run", "k.mlir", "k", "--grid=1", "--block=1", "i32:1", status=1).stderr
    )
    assert "__assertfail" in run("kiln", "compile", "k.mlir", "-tsm_90", "--emit=asm", "-o-").stdout


@case
def a_strided_copy_through_the_stack():
    odd = "memref<4xf32, strided<[2], offset: 1>>"
    kernel(
        f"%odd = memref.subview %m[1][4][2] : memref<8xf32> to {odd}",
        "%low = memref.subview %m[0][4][1] : memref<8xf32> to memref<4xf32, strided<[1]>>",
        "%spare = memref.alloca() : memref<4xf32>",
        f"memref.copy %odd, %spare : {odd} to memref<4xf32>",
        "memref.copy %spare, %low : memref<4xf32> to memref<4xf32, strided<[1]>>",
        arguments="%m: memref<8xf32>",
    )
    for level in ("-O0", "-O3"):
        printed = run(
            "kiln", "run", "--grid=1", "--block=1", level, *launch("f32[]=0,1,2,3,4,5,6,7", 8)
        )
        assert "= 1 3 5 7 4 5 6 7" in printed.stdout
    assert compiled("k.mlir", "-t", "sm_90")["kernels"]


@case
def a_tma_descriptor_is_an_argument():
    source = """!map = !nvgpu.tensormap.descriptor<tensor = memref<32x8xf32, 3>,
      swizzle = none, l2promo = none, oob = zero, interleave = none>
    gpu.module @m {
      func.func @warm(%map: !map) {
        nvgpu.tma.prefetch.descriptor %map : !map
        return
      }
      gpu.func @k(%first: !map, %n: i32, %second: !map) kernel {
        nvgpu.tma.prefetch.descriptor %first : !map
        func.call @warm(%second) : (!map) -> ()
        gpu.return
      }
    }"""
    run("kiln", "compile", write("k.mlir", source), "-t", "sm_90a", "-o", "k.ptx")
    entry = read("k.ptx").decode().split(".entry k")[1]
    assert entry.count("prefetch.tensormap") == 2 and compiled("k.ptx")["kernels"]


@case
def what_cannot_be_compiled_has_its_line():
    wide = "%w = vector.broadcast %x : f32 to vector<2x4xf32>"
    unranked = "%u = memref.cast %m : memref<8xf32> to memref<*xf32>"
    mfma = "rocdl.mfma.f32.4x4x1f32 %x, %x"
    for chip, line, said, *lines in (
        ("gfx942", 3, "use gpu.printf", "vector.print %x : f32"),
        ("sm_90", 3, "use gpu.printf", 'vector.print str "hello"'),
        ("gfx942", 4, "unranked", unranked, "memref.copy %u, %m : memref<*xf32> to memref<8xf32>"),
        (
            "gfx942",
            3,
            "malloc",
            "%a = memref.alloc() : memref<8xf32>",
            "%r = memref.load %a[%i] : memref<8xf32>",
            'llvm.inline_asm has_side_effects "", "v" %r : (f32) -> ()',
            "memref.store %x, %a[%i] : memref<8xf32>",
            "%p = memref.extract_aligned_pointer_as_index %a : memref<8xf32> -> index",
            "memref.store %x, %m[%p] : memref<8xf32>",
        ),
        (
            "sm_90",
            3,
            "cannot lower this",
            "%q, %ok = gpu.shuffle up %h, %n, %n : f16",
            "%r = arith.extf %q : f16 to f32",
            STORE,
        ),
        (
            "gfx942",
            4,
            "cannot lower this",
            wide,
            "%q = vector.insert %v, %w[%i] : vector<4xf32> into vector<2x4xf32>",
            "%r = vector.extract %q[1, %i] : f32 from vector<2x4xf32>",
            STORE,
        ),
        ("gfx942", 3, "constraints", '%r = llvm.inline_asm "", "=r,r,r" %x : (f32) -> f32', STORE),
        (
            "gfx942",
            3,
            "immarg",
            f"%q = {mfma}, %v, %n, %n, %n"
            " : (f32, f32, vector<4xf32>, i32, i32, i32) -> vector<4xf32>",
            "vector.store %q, %m[%i] : memref<8xf32>, vector<4xf32>",
        ),
        ("gfx942", 3, "number of arguments", f"%r = {mfma} : (f32, f32) -> f32", STORE),
        ("gfx942", 2, "something that the chip lacks", "rocdl.s.barrier.signal id = -1"),
    ):
        message = refusal(kernel(*lines), "-t", chip)
        assert re.search(f"^k.mlir:{line}:\\d+: error: .*{said}", message, re.M), message
        assert "crashed" not in message, message


@case
def a_kernel_has_no_result():
    function = "llvm.func @k(%x: i32) -> i32 attributes {gpu.kernel} {\nllvm.return %x : i32\n}"
    write("k.mlir", f"gpu.module @m {{\n{function}\n}}")
    assert re.match("k.mlir:2:.*cannot have a result", refusal("k.mlir", "-t", "sm_80"))


@case
def newer_syntax_is_said_to_be_so():
    kernel(
        "%r = rocdl.raw.ptr.buffer.load %p, %n, %n, 0 : i32", arguments="%p: !llvm.ptr<8>, %n: i32"
    )
    assert re.match("k.mlir:3:.*kiln reads MLIR 22.*newer", refusal("k.mlir", "-t", "gfx942"))
    assert "newer" not in refusal(kernel("%r = arith.addf %x : f32"), "-t", "gfx942")


@case
def the_log_has_upstreams_flag_too():
    for flag in ("compiler-diagnostics", "collect-compiler-diagnostics"):
        target = f'[#nvvm.target<chip = "sm_90", flags = {{"{flag}"}}>]'
        write("log.mlir", kernel().read_text().replace("@m", f"@m {target}"))
        assert run("kiln", "compile", "log.mlir", "-o", "out.mlir").stderr == ""
        assert 'ISACompilerLog = "ptxas info' in read("out.mlir").decode()
