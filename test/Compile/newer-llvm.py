# RUN: %python %s
# REQUIRES: clang-23, ptxas, current-libs
"""What LLVM 23 and 24 print means the same to kiln. clang 23 prints it, and says what it means."""

import random
import re
import struct

from kilntest import (
    CLANG_23,
    SQUARE,
    case,
    code_of,
    compiled,
    descriptors_of,
    ir_kernel,
    read,
    refusal,
    result_of,
    run,
    sections,
    write,
)

AMD = ("--target=amdgcn-amd-amdhsa", "-nogpulib", "-Wno-override-module")
NEWER = 'target triple = "amdgpu9.42-amd-amdhsa"\n'


def assembly_of(ir, *options):
    return run("kiln", "compile", write("k.ll", ir), *options, "--emit=asm", "-o", "-").stdout


@case
def a_triple_may_hold_the_chip():
    write("new.ll", SQUARE.read_text().replace("amdgcn-amd", "amdgpu9.42-amd"))
    run("kiln", "compile", "new.ll", "-o", "new.hsaco")
    run("kiln", "compile", SQUARE, "-t", "gfx942", "-o", "old.hsaco")
    assert read("new.hsaco") == read("old.hsaco")
    assert re.search("gfx942.*gfx1100", refusal("new.ll", "-t", "gfx1100"))

    # Runtimes get the target ID that they know.
    old = assembly_of(SQUARE.read_text(), "-t", "gfx942")
    write("new.s", old.replace("amdgcn-amd-amdhsa--", "amdgpu9.42-amd-amdhsa-unknown-"))
    run("kiln", "compile", "new.s", "-o", "new.hsaco")
    assert read("new.hsaco") == read("old.hsaco") and "amdgpu9" in read("new.s").decode()


@case
def constants_keep_their_bits():
    chance, lines = random.Random(1), []
    kinds = {"half": (16, 10), "bfloat": (16, 7), "float": (32, 23), "double": (64, 52)}
    for kind, (width, fraction) in {**kinds, "fp128": (128, 112)}.items():
        top = (1 << width - 1) - (1 << fraction)
        values = [0, 1, top, top + 1, top - 1, top + (1 << fraction - 1), (1 << width - 1) - 1]
        values += [value | 1 << width - 1 for value in values]
        values += [chance.getrandbits(width) for _ in range(300)]
        if kind == "float":
            values += struct.unpack("<100I", struct.pack("<100f", *(n / 10 for n in range(100))))
        items = ", ".join(f"{kind} bitcast (i{width} {value} to {kind})" for value in values)
        lines.append(f"@{kind} = addrspace(1) global [{len(values)} x {kind}] [{items}]")
    write("old.ll", "\n".join(lines))
    run(CLANG_23, *AMD, "-mcpu=gfx942", "-S", "-emit-llvm", "old.ll", "-o", "new.ll")
    printed = read("new.ll").decode()
    assert all(form in printed for form in ("f0x", "-inf", "+qnan", "snan(", "t 3.000000e-01"))
    run("kiln", "compile", "new.ll", "-t", "gfx942", "-o", "kiln.o")
    run("clang-22", *AMD, "-mcpu=gfx942", "-c", "old.ll", "-o", "clang.o")
    assert sections("kiln.o")[".data"] == sections("clang.o")[".data"]


@case
def a_constant_has_the_type_before_it():
    body = """
      %h = fadd <2 x half> splat (half 3.000000e-01), <half -0.0, half +0x1.0p+0> ; f0x -inf
      %wide = fpext <2 x half> %h to <2 x float>
      %first = extractelement <2 x float> %wide, i32 0
      %same = fcmp oeq float %first, f0x3E99A000
      %f = select i1 %same, float 1.000000e-01, float -inf
      %n = sitofp contract nnan i32 7 to float
      store float %f, ptr addrspace(1) %p
      br label %f0x00000000
    f0x00000000:"""
    text = '@text = constant [14 x i8] c"float 3.00e-01"\n'
    write("k.ll", text + ir_kernel(body))
    assert result_of("k.ll", "k", "u32[1]") == [str(0x3DCCCCCD)]
    assert (
        'c"float 3.00e-01"' in run("kiln", "compile", "k.ll", "-tgfx942", "--emit=ir", "-o-").stdout
    )


@case
def attributes_keep_their_meaning():
    for attributes in (
        "denormal_fpenv(preservesign)",
        "denormal_fpenv(float: preservesign)",
        "denormal_fpenv(preservesign, float: ieee)",
        "denormal_fpenv(ieee|preservesign, float: preservesign|ieee) nooutline",
        '"uniform-work-group-size" "amdgpu-tg-split"',
        "memory(argmem: write, target_mem: read)",
    ):
        for ir in (
            ir_kernel("", attributes),
            ir_kernel("", "#0") + f"attributes #0 = {{ {attributes} }}",
        ):
            ours = assembly_of(ir, "-t", "gfx942")
            theirs = run(CLANG_23, *AMD, "-mcpu=gfx942", "-O3", "-S", "k.ll", "-o", "-").stdout
            setting = r"(?:denorm_mode\w+|tg_split|uniform_work_group_size:) \d"
            assert re.findall(setting, ours) == re.findall(setting, theirs), ir
    # Bitcode is not respelled, but is read as far as LLVM 22 can.
    write("k.ll", ir_kernel("", '"uniform-work-group-size"'))
    run(CLANG_23, *AMD, "-mcpu=gfx942", "-c", "-emit-llvm", "k.ll", "-o", "k.bc")
    printed = run("kiln", "compile", "k.bc", "-t", "gfx942", "--emit=asm", "-o", "-").stdout
    assert "uniform_work_group_size: 1" in printed


@case
def module_flags_set_the_target():
    flags = '!llvm.module.flags = !{!0}\n!0 = !{i32 1, !"amdgpu.xnack", i32 0}\n'
    write("k.ll", NEWER + ir_kernel() + flags)
    assert compiled("k.ll")["target"] == "gfx942:xnack-"
    assert "made for gfx942:xnack-" in refusal("k.ll", "-t", "gfx942:xnack+")


@case
def a_buffers_size_may_have_32_bits():
    name = "@llvm.amdgcn.make.buffer.rsrc.p7.p1.i32"
    body = f"""
      %r = tail call ptr addrspace(7) {name}(ptr addrspace(1) %p, i16 0, i32 noundef %n, i32 159744)
      %second = getelementptr i32, ptr addrspace(7) %r, i32 1
      store volatile i32 1, ptr addrspace(7) %r
      store volatile i32 2, ptr addrspace(7) %second"""
    declaration = f"declare ptr addrspace(7) {name}(ptr addrspace(1), i16, i32, i32)\n"
    write("k.ll", ir_kernel(body, parameters="ptr addrspace(1) %p, i32 %n") + declaration)
    assert result_of("k.ll", "k", "u32[2]", "u32:4") == ["1", "0"]
    assert result_of("k.ll", "k", "u32[2]", "u32:8", "--llvm", CLANG_23) == ["1", "2"]
    # The size has no sign.
    write("k.ll", ir_kernel(body.replace("%n", "-1")) + declaration)
    assert "i64 4294967295" in run("kiln", "compile", "k.ll", "-tgfx942", "--emit=ir", "-o-").stdout


@case
def nvidias_rounding_may_be_an_argument():
    body = """
      %a = call float @llvm.nvvm.fadd.ftz.f32(float %x, float %x, /* rnd=rz */ i32 0)
      %b = call float @llvm.nvvm.fma.f32(float %a, float %x, float %x, i32 2)
      %c = call double @llvm.nvvm.fmul.f64(double %y, double %y, i32 3)
      store volatile float %b, ptr %p
      store volatile double %c, ptr %p"""
    ptx = assembly_of(
        ir_kernel(body, "", "ptr %p, float %x, double %y", "ptx_kernel"), "-t", "sm_90"
    )
    assert all(word in ptx for word in ("add.rz.ftz.f32", "fma.rp.f32", "mul.rm.f64")), ptx


@case
def short_pointers_stay_short():
    body = """
      %end = getelementptr ptr addrspace(3), ptr null, i32 1
      store ptr %end, ptr %p"""
    ir = ir_kernel(body, parameters="ptr %p", convention="ptx_kernel")
    for options in ([], ["--llvm", CLANG_23]):
        for layout, size in (("e-p3:32:32-i64:64", 4), ("e-i64:64", 8), ("e-p3:32:32-i64:64", 4)):
            ptx = assembly_of(f'target datalayout = "{layout}"\n{ir}', "-t", "sm_90", *options)
            assert re.search(rf"st\.\S+\s+\[%rd\d\], {size};", ptx), ptx


@case
def what_is_not_understood_is_refused_by_name():
    longer = "llvm.amdgcn.readfirstlane.async.i32"
    flag = '!llvm.module.flags = !{!0}\n!0 = !{i32 1, !"amdgpu.future", i32 1}\n'
    for name, line, ir in (
        ("noipa", 2, ir_kernel("", "noipa")),
        ("b32", 3, ir_kernel("%x = load b32, ptr addrspace(1) %p")),
        ("amdgpu-no-fwd-progress", 2, ir_kernel("", '"amdgpu-no-fwd-progress"')),
        ("coexec", 2, ir_kernel("", '"amdgpu-sched-strategy"="coexec"')),
        ("amdgpu.future", 7, ir_kernel() + flag),
        (
            "llvm.amdgcn.next",
            3,
            ir_kernel("call void @llvm.amdgcn.next()") + "declare void @llvm.amdgcn.next()",
        ),
        (longer, 3, ir_kernel(f"%x = call i32 @{longer}(i32 1)") + f"declare i32 @{longer}(i32)"),
    ):
        headline = refusal(write("k.ll", NEWER + ir)).splitlines()[0]
        assert headline.startswith(f"k.ll:{line}:") and name in headline, headline
        assert "--llvm CLANG" in headline, headline
    # The advice works.
    assert compiled(write("k.ll", NEWER + ir_kernel("", "noipa")), "--llvm", CLANG_23)["kernels"]


@case
def ordinary_mistakes_are_not_blamed_on_the_version():
    write("typo.ll", SQUARE.read_text().replace("fmul", "fmol"))
    assert "newer" not in refusal("typo.ll", "-t", "gfx942")
    write("k.ll", ir_kernel("", '"amdgpu-wave-per-eu"="2"'))
    said = run("kiln", "compile", "k.ll", "-t", "gfx942").stderr
    assert re.match(r"k.ll:1:\d+: warning: .*amdgpu-wave-per-eu.* no effect", said), said
    write("k.ll", ir_kernel("store float 1.0e+60, ptr addrspace(1) %p"))
    assert refusal("k.ll", "-t", "gfx942").startswith("k.ll:2:")


@case
def errors_point_at_the_users_text():
    line = "%x = fadd float 3.000000e-01, %nothing"
    said = refusal(write("k.ll", ir_kernel(line)), "-t", "gfx942")
    assert said.startswith(f"k.ll:2:{line.index('%nothing') + 1}:") and line in said, said


CALLS = """
  __attribute__((noinline)) half twice(half x) { return x + x; }
  __attribute__((noinline)) float outer(global half *p, float y) {
    __asm volatile("" ::: "v40", "v41", "s40");
    return y * 0.3f + twice(p[0]) * twice(p[1]);
  }
  kernel void k(global half *p, global float *out, int n) {
    for (int i = 0; i < n; ++i) out[i] = outer(p + i, out[i]) + (float)i;
  }
  __asm(".set first, 1\\n.set second, 2");"""


@case
def what_clang_23_prints_compiles():
    write("k.cl", "#pragma OPENCL EXTENSION cl_khr_fp16 : enable" + CALLS)
    for chip in ("gfx90a", "gfx1030", "gfx1100", "gfx1201"):
        clang = (CLANG_23, *AMD, f"-mcpu={chip}", "-O3", "-g", "-fvisibility=protected")
        run(*clang, "-S", "-emit-llvm", "k.cl", "-o", "k.ll")
        made = run("kiln", "compile", "k.ll", "--log", "-o", "kiln.hsaco")
        assert made.stderr == "" and "feature" not in made.stdout, made

        run(*clang, "-S", "k.cl", "-o", "k.s")
        assert "cfi_llvm_register_pair" in read("k.s").decode()
        run("kiln", "compile", "k.s", "-o", "kiln.o")
        run(*clang[:-2], "-c", "k.s", "-o", "clang.o")
        assert code_of("kiln.o") == code_of("clang.o"), chip
        assert descriptors_of("kiln.o") == descriptors_of("clang.o"), chip
        frames = (
            run("llvm-dwarfdump", "--debug-frame", name).stdout for name in ("kiln.o", "clang.o")
        )
        ours, theirs = (re.findall(r"DW_CFA_expression.*", text) for text in frames)
        assert ours == theirs and ours, chip


@case
def each_directive_and_encoding_is_that_of_clang_23():
    body = """.cfi_sections .debug_frame
    k: .cfi_startproc
      .cfi_llvm_register_pair 16, 2, 31, 63, 32
      .cfi_llvm_vector_registers 65, 1576, 2, 32
      .cfi_llvm_vector_registers 16, 1576, 0, 32, 1576, 1, 32
      .cfi_llvm_vector_offset 1576, 32, 17, 64, -4
      .cfi_llvm_vector_register_mask 1576, 2560, 32, 17, 64
      v_mul_f32_e64 v1, s0, s0
      v_fma_f32 v1, s0, s0, s0
      v_fmac_f32_e64 v1, v2, s0
      v_pk_add_f16 v1, v2, s0
      v_mov_b16_e64 v1.h, v200.l
      v_add_f32_e64_dpp v1, v2, v3 quad_perm:[0,1,2,3]
      .fill COUNT, 4, 0xbf800000
    .Lend: .cfi_endproc
      .rodata
      .long instprefsize(.Lend - k) ; instprefsize(
    """
    for chip, count in (("gfx1100", 19), ("gfx1100", 20), ("gfx1100", 4000), ("gfx1201", 9000)):
        write("k.s", body.replace("COUNT", str(count)))
        run("kiln", "compile", "k.s", "-t", chip, "-o", "kiln.o")
        run("kiln", "compile", "k.s", "-t", chip, "-o", "clang.o", "--llvm", CLANG_23)
        ours, theirs = sections("kiln.o"), sections("clang.o")
        assert (ours[".text"], ours[".rodata"]) == (theirs[".text"], theirs[".rodata"])
        assert ours[".debug_frame"][-0x70:] == theirs[".debug_frame"][-0x70:]


@case
def either_form_of_16_bit_operands_assembles():
    for chip in ("gfx1100", "gfx1201"):
        write("half.inc", "v_add_f16 v0.l, v1.l, v2.l\n")
        codes = []
        for text in (
            "v_add_f16 v0.l, v1.l, v2.l",
            "v_add_f16 v0, v1, v2 ; v0.l",
            '.include "half.inc"',
        ):
            run("kiln", "compile", write("k.s", text), "-t", chip, "-o", "k.o")
            codes.append(code_of("k.o"))
        assert codes == codes[:1] * 3
        said = refusal(write("k.s", "v_add_f16 v0, v1, v2\nv_mistake v0\n"), "-t", chip)
        assert said.startswith("k.s:2:") and said.count("error") == 1, said
    body = """%v = load half, ptr addrspace(1) %p
      %h = fadd half %v, %v
      store half %h, ptr addrspace(1) %p"""
    assert "v0.l" in assembly_of(
        ir_kernel(body, '"target-features"="+real-true16"'), "-t", "gfx1201"
    )


@case
def dual_halves_may_share_a_register_from_gfx12_on():
    line = "v_dual_mul_f32 v0, v0, v4 :: v_dual_mul_f32 v1, v1, "
    run("kiln", "compile", write("same.s", line + "v4"), "-t", "gfx1201", "-o", "k.o")
    for source, chip in ((write("bank.s", line + "v8"), "gfx1201"), ("same.s", "gfx1100")):
        for llvm in ([], ["--llvm", CLANG_23]):
            assert "different VGPR banks" in refusal(source, "-t", chip, *llvm)


@case
def contraction_is_a_choice():
    body = "%a = fmul float %x, %x\n%b = fadd float %a, -1.0\nstore float %b, ptr addrspace(1) %p"
    write("k.ll", ir_kernel(body, parameters="ptr addrspace(1) %p, float %x"))
    # (1 + 2^-12)^2 - 1, with and without its last term.
    launch = ("k.ll", "k", "u32[1]", f"f32:{1 + 2**-12}")
    for llvm in ([], ["--llvm", CLANG_23]):
        for options, value in (([], 2**-11), (["--fp-contract=fast"], 2**-11 + 2**-24)):
            (bits,) = struct.unpack("<I", struct.pack("<f", value))
            assert result_of(*launch, *llvm, *options) == [str(bits)]
