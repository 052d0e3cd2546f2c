# RUN: %python %s
# REQUIRES: ptxas, current-libs
"""A binary is right, or there is an error."""

import os
import re
from pathlib import Path

from kilntest import (
    CURRENT_LIBS,
    MISCOMPILED,
    case,
    code_of,
    compiled,
    ir_kernel,
    read,
    refusal,
    result_of,
    run,
    sections,
    write,
)

AMD = ("--target=amdgcn-amd-amdhsa", "-nogpulib", "-w")


def hand_written(body, directives):
    return f""".text\n.globl k\n.p2align 8\n.type k,@function\nk:\n{body}\ns_endpgm
    .rodata\n.p2align 6\n.amdhsa_kernel k\n{directives}\n.end_amdhsa_kernel\n"""


@case
def debug_information_leaves_ptxas_optimising():
    loop = "for (int i = 1; i < n; i++) *o += o[i] * o[i];"
    write("k.c", f"__attribute__((nvptx_kernel)) void k(float *o, int n) {{\n{loop}\n}}")
    clang = (
        "clang",
        "--target=nvptx64-nvidia-cuda",
        "-march=sm_80",
        "-O2",
        "-w",
        "-gline-tables-only",
    )
    ir = run(*clang, "-S", "-emit-llvm", "k.c", "-o", "-").stdout
    assert "DebugDirectivesOnly" in ir

    def size(*words):
        return compiled(*words, "-t", "sm_80", "-o", "k.cubin")["kernels"][0]["code_bytes"]

    wanted = size(write("k.ll", ir))
    for kind in ("LineTablesOnly", "FullDebug"):
        write("k.ll", ir.replace("DebugDirectivesOnly", kind))
        assert size("k.ll") == size("k.ll", "--llvm=clang-22") == wanted
        assert size("k.ll", "-O2", "-g") < size("k.ll", "-O0")
    ptx = run("llc", "-mcpu=sm_80", "k.ll", "-o", "-").stdout
    wanted = size(write("plain.ptx", ptx.replace(", debug", "")))
    assert ", debug" in ptx and size(write("k.ptx", ptx), "-g") == wanted
    assert ".debug_line" in sections("k.cubin")
    assert ", debug" in run("kiln", "compile", "k.ll", "-tsm_80", "-O0", "--emit=asm", "-o-").stdout


@case
def constructors_are_where_the_runtime_looks():
    entry = "[1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @set, ptr null }]"
    write(
        "k.ll",
        f"@llvm.global_ctors = appending global {entry}\n"
        f"@llvm.global_dtors = appending global {entry}\n"
        "@g = addrspace(1) global i32 0\n"
        "define internal void @set() {\nstore volatile i32 42, ptr addrspace(1) @g\nret void\n}\n",
    )
    run("kiln", "compile", "k.ll", "-t", "gfx942", "-o", "k.hsaco")
    made = sections("k.hsaco")
    assert len(made[".init_array"]) == len(made[".fini_array"]) == 8 and ".ctors" not in made


@case
def mlirs_flags_mean_what_they_do_upstream():
    Path("rocm/amdgcn").mkdir(parents=True)
    Path("rocm/amdgcn/bitcode").symlink_to(CURRENT_LIBS)
    source = """module attributes {gpu.container_module} {
      gpu.module @m [#rocdl.target<chip = "gfx942", flags = {FLAG}>] {
        llvm.func @__ocml_exp_f32(f32) -> f32
        llvm.func @k(%p: !llvm.ptr<1>, %a: f32, %b: f32) attributes {gpu.kernel, rocdl.kernel} {
          %sum = llvm.fadd %a, %b : f32
          %rest = llvm.fsub %sum, %a : f32
          %power = llvm.call @__ocml_exp_f32(%rest) : (f32) -> f32
          llvm.store %power, %p : f32, !llvm.ptr<1>
          llvm.return
        }
      }
    }"""

    for flag in ("", "fast", "daz"):
        write("k.mlir", source.replace("FLAG", flag))
        assert result_of("k.mlir", "k", "f32[1]", "f32:1e30", "f32:1") == ["1"]
        ours, theirs = (
            run("kiln", "compile", "k.mlir", "--emit=asm", "-o", "-").stdout,
            run("mlir-opt", "k.mlir", "--gpu-module-to-binary=format=isa toolkit=rocm").stdout,
        )
        # Float arithmetic, and the mode for denormals.
        shown = r"v_\w+_f32|denorm_mode_32 \d"
        assert sorted(re.findall(shown, ours)) == sorted(re.findall(shown, theirs)), flag


@case
def registers_of_linked_objects_are_checked():
    body = "%v = load volatile <96 x i32>, ptr %p\nstore volatile <96 x i32> %v, ptr %p\nret void"
    for visibility in ("hidden", ""):
        write("big.ll", f"define {visibility} void @big(ptr %p) {{\n{body}\n}}")
        write("small.ll", f"define {visibility} void @big(ptr %p) {{\nret void\n}}")
        write(
            "k.ll",
            ir_kernel("call void @big(ptr %p)", parameters="ptr %p")
            + f"declare {visibility} void @big(ptr)",
        )
        for name in ("big", "small", "k"):
            run(
                "kiln",
                "compile",
                f"{name}.ll",
                "-t",
                "gfx90a",
                "--allow-undefined",
                "-o",
                f"{name}.o",
            )
        for first, second in (("k.ll", "big.o"), ("k.o", "big.o"), ("big.o", "k.o")):
            said = refusal(first, "-t", "gfx90a", "--link", second)
            assert re.search(
                r"kernel 'k' uses the register v\d+, in .* of 'big'.*as LLVM IR", said
            ), said
        assert "uses the register" in refusal("k.ll", "-t", "gfx90a", "--link=big.o", "--split")
        for harmless in ("small.o", "big.ll"):
            assert run("kiln", "compile", "k.ll", "-t", "gfx90a", "--link", harmless).stderr == ""


@case
def a_call_through_a_pointer_is_a_warning():
    write(
        "big.ll",
        "define hidden void @big() {\n"
        'call void asm sideeffect "v_mov_b32 v99, 0", "~{v99}"()\nret void\n}',
    )
    body = "%f = load volatile ptr, ptr addrspace(1) @table\ncall void %f()"
    write(
        "k.ll",
        ir_kernel(body) + "declare hidden void @big()\n@table = addrspace(1) global ptr @big",
    )
    run("kiln", "compile", "big.ll", "-t", "gfx1100", "-o", "big.o")
    said = run("kiln", "compile", "k.ll", "-t", "gfx1100", "--link", "big.o").stderr
    assert "warning: kernel 'k' calls through a pointer, and so may use the register v99" in said
    assert run("kiln", "compile", "k.ll", "-t", "gfx1100", "--link", "big.ll").stderr == ""


@case
def only_the_functions_that_are_called_count():
    for visibility in ("hidden", ""):
        callees = f"""
          define {visibility} void @small() noinline {{
            call void asm sideeffect "s_nop 0", ""()
            ret void
          }}
          define {visibility} void @big() noinline {{
            call void asm sideeffect "v_mov_b32 v60, 0", "CLOBBERS"()
            ret void
          }}"""
        body = """store volatile ptr @big, ptr addrspace(1) %p
          br label %again
        again:
          call void @CALLEE()
          call void @small()
          call void @CALLEE()
          %more = load volatile i1, ptr addrspace(1) %p
          br i1 %more, label %again, label %done
        done:"""
        write(
            "right.ll",
            ir_kernel(body.replace("CALLEE", "small")) + callees.replace("CLOBBERS", "~{v60}"),
        )
        write(
            "wrong.ll", ir_kernel(body.replace("CALLEE", "big")) + callees.replace("CLOBBERS", "")
        )
        for chip in ("gfx906", "gfx1100", "gfx1201", "gfx1250"):
            for level in ("-O0", "-O3"):
                assert run("kiln", "compile", "right.ll", "-t", chip, level).stderr == ""
                run("kiln", "compile", "right.ll", "-t", chip, level, "-o", "right.s")
                assert run("kiln", "compile", "right.s").stderr == ""
                assert "uses the register v60" in refusal("wrong.ll", "-t", chip, level)


@case
def registers_of_inline_assembly_are_checked():
    for chip, instruction, register in (
        ("gfx942", "v_mov_b32 v90, 0", "v90"),
        ("gfx942", "v_accvgpr_write_b32 a20, 0", "a20"),
        ("gfx908", "v_accvgpr_write_b32 a20, 0", "a20"),
        ("gfx90a", "s_mov_b32 s90, 0", "s90"),
        ("gfx1100", ".long 0x7EB40280", "v90"),
    ):
        call = f'call void asm sideeffect "{instruction}", "CLOBBERS"()'
        call += "\nstore i32 1, ptr addrspace(1) %p"
        write("k.ll", ir_kernel(call.replace("CLOBBERS", "")))
        for split in ([], ["--split"]):
            said = refusal("k.ll", "-t", chip, *split)
            assert re.match(rf"k.ll:\d.*uses the register {register},.*clobbers", said), said
        write("k.ll", ir_kernel(call.replace("CLOBBERS", f"~{{{register}}}")))
        assert run("kiln", "compile", "k.ll", "-t", chip).stderr == ""


@case
def vcc_is_the_top_of_a_waves_sgprs():
    directives = """.amdhsa_next_free_vgpr 4\n.amdhsa_accum_offset 4\n.amdhsa_next_free_sgpr 16
      .amdhsa_reserve_flat_scratch 0\n.amdhsa_reserve_vcc """
    target = ("-t", "gfx90a:xnack-")
    for use in ("v_cmp_eq_u32 vcc, 0, v0", "s_mov_b32 vcc_hi, 0", "s_cbranch_vccz 0"):
        write("k.s", hand_written(f"s_mov_b32 s14, 1\n{use}", directives + "0"))
        assert re.match(
            r"k.s:6:.*s14.*16 SGPRs, of which the highest 2 are VCC", refusal("k.s", *target)
        )
        for body, reserved in (
            (f"s_mov_b32 s14, 1\n{use}", "1"),
            (f"s_mov_b32 s13, 1\n{use}", "0"),
        ):
            run("kiln", "compile", write("k.s", hand_written(body, directives + reserved)), *target)
    run("kiln", "disasm", "k.hsaco", "-o", "again.s")
    write("again.s", read("again.s").decode().replace("s13", "s14"))
    assert "uses s14" in refusal("again.s")


@case
def data_among_the_code_is_no_instruction():
    directives = ".amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 8"
    write("k.s", hand_written("s_branch over\n.long 0x7EB40280\nover:", directives))
    assert run("kiln", "compile", "k.s", "-t", "gfx1100").stderr == ""
    write("k.s", hand_written("s_cbranch_scc0 over\n.long 0x7EB40280\nover:", directives))
    assert "uses the register v90" in refusal("k.s", "-t", "gfx1100")


@case
def the_jit_checks_arguments_as_replace_does():
    original = "ptr addrspace(1) %p, i64 %v, <2 x i32> %pair"
    write("k.ll", ir_kernel("store i64 %v, ptr addrspace(1) %p", parameters=original))
    launch = ("k.ll", "k", "i64[1]", "i64:5", "i64:0")
    variables = {**os.environ, "KILN_JIT_REPLACEMENT_OBJECT": "other.o"}
    for other in ("i64 %v, ptr addrspace(1) %p, <2 x i32> %pair", original.replace("2 x", "4 x")):
        run(
            "kiln",
            "compile",
            write("other.ll", ir_kernel("", parameters=other)),
            "-t",
            "gfx942",
            "-o",
            "other.o",
        )
        wanted = refusal("k.ll", "-t", "gfx942", "--replace", "object=other.o").split("error: ")[1]
        said = run("kiln", "run", "--grid=1", "--block=1", *launch, env=variables, status=1).stderr
        assert f"other.o: error: {wanted}" in said and "arguments" in wanted, said

    # The original need not compile.
    write("other.ll", ir_kernel("store i64 7, ptr addrspace(1) %p", parameters=original))
    run("kiln", "compile", "other.ll", "-t", "gfx942", "-o", "other.o")
    write("k.ll", ir_kernel('call void asm sideeffect "nonsense", ""()', parameters=original))
    assert result_of(*launch, env=variables) == ["7"]


def is_clangs(source, chip, level):
    run("kiln", "compile", source, "-t", chip, level, "-o", "kiln.o")
    run("clang", *AMD, f"-mcpu={chip}", level, "-c", source, "-o", "clang.o")
    return code_of("kiln.o") == code_of("clang.o")


@case
def opposite_bit_tests_are_not_merged():
    for chip in ("gfx90a", "gfx942", "gfx1030", "gfx1100"):
        run(
            "kiln", "compile", write("k.cl", MISCOMPILED), "-t", chip, "--emit=linked", "-o", "k.ll"
        )
        for index, wanted in ((0, ["7", "2"]), (1, ["1", "7"])):
            arguments = ("u64[]=1,2,7,0,1000,1000", f"u32:{index}")
            assert result_of("k.ll", "k", f"--device=emu:{chip}", *arguments)[:2] == wanted
        assert not is_clangs("k.ll", chip, "-O3")
        assert "k: avoided LLVM 22's merging" in compiled("k.ll")["log"]
    # A single test is still merged with its mask.
    body = "%bit = and i32 %i, 4\n%c = icmp eq i32 %bit, 0\n%x = select i1 %c, i32 %i, i32 9"
    write("k.ll", ir_kernel(f"{body}\nstore i32 %x, ptr %p", parameters="ptr %p, i32 %i"))
    assert (
        is_clangs("k.ll", "gfx942", "-O3")
        and "s_bitcmp" in run("llvm-objdump", "-d", "kiln.o").stdout
    )


@case
def a_byte_swap_keeps_all_64_bits():
    body = """%i = call i32 @llvm.amdgcn.workitem.id.x()
      %q = getelementptr i64, ptr %p, i32 %i
      %x = load i64, ptr %q
      %y = call i64 @llvm.bswap.i64(i64 %x)
      store i64 %y, ptr %q"""
    ir = 'target triple = "amdgcn-amd-amdhsa"\n' + ir_kernel(body, parameters="ptr %p")
    for text in (ir.replace(") {", ") noinline optnone {"), ir):
        for level in ("-O0", "-O1", "-O3"):
            launch = (write("k.ll", text), "k", "--device=emu:gfx1100", level)
            assert result_of(*launch, "u64[]=0x0102030405060708") == [str(0x0807060504030201)]
    assert not is_clangs("k.ll", "gfx1100", "-O0")
    assert is_clangs("k.ll", "gfx1100", "-O3") and is_clangs("k.ll", "gfx1030", "-O0")
    write("k.ll", ir.replace("call i64 @llvm.bswap.i64(i64 %x)", "add i64 %x, 1"))
    assert is_clangs("k.ll", "gfx1100", "-O0")


@case
def a_barrier_at_the_top_of_a_loop_keeps_its_wait():
    source = """kernel void k(global int *out, int n) {
      local int a[128], b[128];
      local int *from = a, *to = b;
      int t = __builtin_amdgcn_workitem_id_x();
      a[t] = b[t] = t;
      for (int round = 0; round < n; ++round) {
        __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
        __builtin_amdgcn_s_barrier();
        __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
        to[t] = from[127 - t] + 1;
        local int *next = to;
        to = from, from = next;
      }
      out[t] = from[t];
    }"""
    for chip in ("gfx90a", "gfx942", "gfx1100"):
        run("kiln", "compile", write("k.cl", source), "-t", chip, "--emit=linked", "-o", "k.ll")
        launch = ("kiln", "run", "--sanitize", "--grid=1", "--block=128", f"--device=emu:{chip}")
        arguments = ("k.ll", "k", "i32[128]", "i32:5")
        run(*launch, *arguments)
        assert "k: avoided LLVM 22's loss of a fence's wait" in compiled("k.ll")["log"]
        said = run(*launch, *arguments, "--mllvm=-kiln-avoid-miscompiles=false", status=3).stderr
        assert "is not waited for before the barrier" in said
        # Where the wait has not been lost, nothing is added.
        sound = source.replace("round < n", "round < 2")
        run("kiln", "compile", write("k.cl", sound), "-t", chip, "--emit=linked", "-o", "k.ll")
        assert "avoided" not in compiled("k.ll")["log"]
