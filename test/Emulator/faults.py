# RUN: %python %s
"""What the emulator reports, and what it must let pass."""

import json
import random
import re
from pathlib import Path

import kiln
from emulated import CHIPS, WAIT, Device, assembly, build, fault_of, words
from kiln import DeviceError
from kilntest import case, read, run, sections, write

PRELUDE = '#include "lanes.h"\n'


def launch(chip, body, block=64, groups=1, timeout=60, **layout):
    code = assembly(
        chip, "v_lshlrev_b32 v1, 2, v0\n" + body.replace(";", "\n"), shared=256, **layout
    )
    module = Device(chip, timeout=timeout, jobs=3).load(code)
    module.launch("test", words(64), grid=(groups, 1, 1), block=(block, 1, 1))


def expect(chip, body, *parts, **options):
    message = fault_of(launch, chip, body, **options)
    assert all(part in message for part in parts), message
    return message


GLOBAL = "global_load_dword v2, v1, s[0:1]; global_load_dword v3, v1, s[0:1];"
SHARED = "ds_read_b32 v2, v1; ds_read_b32 v3, v1;"
SCALAR = "s_load_dword s4, s[0:1], 0; s_load_dword s5, s[0:1], 4;"
STORE = "global_store_dword v1, v0, s[0:1];"


@case
def a_fault_names_its_place():
    message = expect("gfx942", "s_mov_b64 exec, 0x60;" + GLOBAL + "v_mov_b32 v4, v3")
    listing = run("llvm-objdump", "-d", "test.hsaco").stdout
    (address,) = re.findall(r"v_mov_b32_e32 v4, v3 +// 0*(\w+):", listing)
    cause, place = message.splitlines()[:2]
    assert "error: reads v3 before its s_waitcnt: `global_load_dword v3, v1, s[0:1]`" in cause
    assert "`s_waitcnt vmcnt(0)`" in cause
    assert f"`v_mov_b32_e32 v4, v3` at 0x{address.lower()} (test+0x" in place, message
    assert place.endswith("in kernel 'test', workgroup (0, 0, 0), wave 0, lane 5"), message


@case
def counters_that_keep_order():
    for chip in ("gfx90a", "gfx1030", "gfx1100"):
        for loads, counter, other in ((GLOBAL, "vmcnt", "lgkmcnt"), (SHARED, "lgkmcnt", "vmcnt")):
            launch(chip, f"{loads} {loads} s_waitcnt {counter}(1); v_mov_b32 v4, v2")
            waits = f"s_waitcnt {counter}(1) {other}(0);"
            expect(chip, f"{loads} {waits} v_mov_b32 v4, v3", "reads v3", f"{counter}(0)")


@case
def gfx12_counts_each_kind_apart():
    loads = GLOBAL + SHARED.replace("v2", "v4").replace("v3", "v5") + SCALAR
    for wait, covered, others in (
        ("s_wait_loadcnt 1", "v2", ("v3", "v4", "s4")),
        ("s_wait_dscnt 1", "v4", ("v2", "v5", "s4")),
        ("s_wait_kmcnt 0", "s5", ("v2", "v4")),
        ("s_wait_loadcnt_dscnt 0x100", "v5", ("v3", "s4")),
    ):
        launch("gfx1201", f"{loads} {wait}; v_mov_b32 v6, {covered}")
        for other in others:
            expect(
                "gfx1201", f"{loads} {wait}; v_mov_b32 v6, {other}", f"reads {other}", "`s_wait_"
            )


@case
def stores_count_only_on_gfx9():
    body = GLOBAL + STORE + "s_waitcnt vmcnt(1); v_mov_b32 v4, v3"
    launch("gfx942", body)
    expect("gfx1030", body, "reads v3")
    expect("gfx1030", GLOBAL + "s_waitcnt_vscnt null, 0; v_mov_b32 v4, v2", "reads v2")


@case
def scalar_loads_return_in_any_order():
    expect("gfx942", SCALAR + "s_waitcnt lgkmcnt(1); s_mov_b32 s6, s4", "reads s4", "lgkmcnt(0)")
    expect("gfx942", SCALAR + "s_load_dword s4, s[0:1], 8", "writes s4")
    expect("gfx942", SHARED + SCALAR + "s_waitcnt lgkmcnt(2); v_mov_b32 v4, v2", "reads v2")
    launch("gfx942", SHARED + SCALAR + "s_waitcnt lgkmcnt(1); v_mov_b32 v4, v2")
    expect("gfx942", "s_load_dwordx2 vcc, s[0:1], 0; s_cbranch_vccz 0", "reads vcc")


@case
def overwriting_a_pending_load():
    expect("gfx942", GLOBAL + "v_mov_b32 v2, 0", "writes v2")
    expect("gfx942", GLOBAL + SHARED, "writes v2")
    launch("gfx942", "s_mov_b64 exec, 1;" + GLOBAL + "s_not_b64 exec, exec; v_mov_b32 v2, v3")
    # Mesa's README-ISA.md: from gfx11 on, a load may overwrite the other lanes too.
    other_lanes = "s_mov_b32 exec_lo, 1;" + GLOBAL + "s_not_b32 exec_lo, exec_lo; v_mov_b32 v2, 0"
    launch("gfx1030", other_lanes)
    expect("gfx1100", other_lanes, "writes v2")


@case
def flat_loads_need_the_counter_of_their_memory():
    body = "s_mov_b64 s[4:5], {}; v_mov_b32 v2, s4; v_mov_b32 v3, s5; flat_load_dword v4, v[2:3];"
    body += "s_waitcnt {}(0); v_mov_b32 v5, v4"
    launch("gfx1030", body.format("src_shared_base", "lgkmcnt"))
    expect("gfx1030", body.format("src_shared_base", "vmcnt"), "needs `s_waitcnt lgkmcnt(0)`")
    expect("gfx1030", body.format("s[0:1]", "lgkmcnt"), "needs `s_waitcnt vmcnt(0)`")
    # The CDNA 3 manual: a flat load may overtake a global one.
    body = "v_mov_b32 v4, s0; v_mov_b32 v5, s1; global_load_dword v2, v1, s[0:1];"
    body += "flat_load_dword v3, v[4:5]; s_waitcnt vmcnt(1); v_mov_b32 v6, v2"
    launch("gfx1030", body)
    expect("gfx942", body, "reads v2", "needs `s_waitcnt vmcnt(0)`")


@case
def each_wait_of_a_compiled_kernel_is_missed():
    source = write(
        "kernel.cpp",
        PRELUDE
        + """KERNEL(test) {
          SHARED u32 shared[block];
          shared[local()] = in[local()] + 1;
          asm volatile("" ::: "memory");
          out[local()] = shared[local() ^ 1];
        }""",
    )
    for chip in CHIPS:
        lines = build(source, chip, "-O3", "-S", output="kernel.s").read_text().splitlines()
        waits = [n for n, line in enumerate(lines) if re.match(WAIT, line)]
        assert len(waits) >= 3, lines
        device = Device(chip)
        for wait in [None, *waits]:
            edited = "\n".join(line for n, line in enumerate(lines) if n != wait)
            module = device.load(write("edited.s", edited + "\n"))
            arguments = module.launch, "test", words(64), words(64)
            if wait is None:
                module.launch(*arguments[1:])
            else:
                assert "before its s_waitcnt" in fault_of(*arguments), (chip, wait)


@case
def out_of_bounds():
    parts = "lane 63", "out of bounds: writes 4 bytes", "offset 256 of a 256-byte buffer"
    expect("gfx942", STORE[:-1] + " offset:4", *parts)
    expect("gfx1100", "global_load_b64 v[2:3], v1, s[0:1]", "wave 1, lane 31", "reads 8 bytes")
    expect("gfx942", "global_load_ubyte v2, v1, s[0:1] offset:-1", "1 byte before a 256-byte")
    expect("gfx942", "global_atomic_add v1, v0, s[0:1] offset:64", "lane 48", "updates")
    expect("gfx942", "global_atomic_add v0, v0, s[0:1]", "lane 1", "not a multiple of 4")
    expect("gfx942", "s_mov_b64 s[0:1], 0;" + GLOBAL, "null pointer")
    expect("gfx942", "s_load_dword s4, s[0:1], 256", "offset 256 of a 256-byte")
    expect("gfx942", "s_getpc_b64 s[0:1];" + STORE, "read-only", block=1)
    expect("gfx942", "ds_write_b32 v1, v0 offset:8", "lane 62", "offset 256 of LDS")
    for second, lane in ((1, 63), (5, 59)):
        pair = f"ds_read2_b32 v[2:3], v1 offset1:{second}"
        expect("gfx942", pair, f"lane {lane}", "offset 256 of LDS")
    stack = ".amdhsa_private_segment_fixed_size 16\n.amdhsa_enable_private_segment 1"
    expect("gfx942", "scratch_store_dword v1, v0, off", "lane 4", "16 of scratch", descriptor=stack)
    stack = stack.replace("segment 1", "segment 0")
    cause = "uses scratch, but the kernel's descriptor has .amdhsa_enable_private_segment 0"
    expect("gfx942", "scratch_store_dword off, v0, s8", cause, descriptor=stack)
    expect("gfx1030", "v_mov_b32 v200, 0", "needs 201 vector registers", "allocates 128")


@case
def compiled_code_that_goes_wrong():
    source = write(
        "kernel.cpp",
        PRELUDE
        + """[[gnu::noinline]] u32 deeper(volatile u32 n) { return deeper(n + 1) + n; }
        KERNEL(recurses) { out[0] = deeper(0); }
        KERNEL(traps) { if (id() == 9) __builtin_trap(); }
        KERNEL(callsNull) { reinterpret_cast<void (*)()>(u64(in[0]))(); }""",
    )
    for chip in ("gfx90a", "gfx1100"):
        module = Device(chip).load(build(source, chip, "-O1"))
        for kernel, part in (
            ("recurses", "of scratch"),
            ("traps", "the kernel trapped"),
            ("callsNull", "null pointer"),
        ):
            message = fault_of(module.launch, kernel, words(1), words(1))
            assert part in message, message


FIRST_WAVE = "v_readfirstlane_b32 s4, v0; s_cmp_eq_u32 s4, 0; s_cbranch_scc1 first;"


@case
def barriers():
    never = "`s_barrier`", "wave 1", "can never complete: wave 0 loops"
    for poll in ("ds_read_b32 v2, v1", "global_load_dword v2, v1, s[0:1] glc"):
        loop = f"first: {poll}; s_waitcnt 0; v_cmp_eq_u32 vcc, 7, v2; s_cbranch_vccz first"
        for groups in (1, 5):
            body = f"{FIRST_WAVE} s_barrier; s_endpgm; {loop}"
            expect("gfx90a", body, *never, block=128, groups=groups)
    # The hardware waits neither for a wave that has ended, nor at one place only.
    launch("gfx90a", f"{FIRST_WAVE} s_barrier; first:", block=128)
    slow = "first: s_add_u32 s4, s4, 1; s_cmp_lt_u32 s4, 100000; s_cbranch_scc1 first; s_barrier"
    launch("gfx90a", f"{FIRST_WAVE} s_barrier; s_endpgm; {slow}", block=128)
    # Workgroup 1 polls for what the slow workgroup 0 writes.
    polls = (
        "poll: s_load_dword s5, s[0:1], 4 glc; s_waitcnt 0; s_cmp_eq_u32 s5, 0; s_cbranch_scc1 poll"
    )
    writes = slow.replace("first", "slow").replace("100000", "3000000") + ";" + STORE
    roles = f"first: s_cmp_eq_u32 s2, 0; s_cbranch_scc1 slow; {polls}; s_endpgm; {writes}"
    launch("gfx90a", f"{FIRST_WAVE} s_barrier; s_endpgm; {roles}", block=128, groups=2)


@case
def split_barriers():
    signal, wait = "s_barrier_signal -1;", "s_barrier_wait -1;"
    launch("gfx1201", f"{signal} {wait} {signal} {wait}", block=128)
    body = f"{FIRST_WAVE} {signal} first: {wait}"
    expect("gfx1201", body, "wave 0 waits at it with no `s_barrier_signal`", block=128)


@case
def timeouts():
    expect("gfx942", "again: s_branch again", "`s_branch", "timed out after 0.05 s", timeout=0.05)
    expect("gfx942", "again: s_barrier; s_branch again", "timed out", timeout=0.05)
    module = Device("gfx942", timeout=0.05).load(assembly("gfx942", ""))
    assert "timed out" in fault_of(module.launch, "test", words(1), grid=(1 << 20, 1 << 15, 1))


@case
def what_is_not_emulated_is_refused_by_name():
    unknown = "v_mqsad_u32_u8 v[4:7], v[0:1], v2, v[8:11]"
    expect("gfx942", unknown, "the instruction v_mqsad_u32_u8 is not emulated")
    launch("gfx942", f"s_branch over; {unknown}; over:")
    expect("gfx1030", "ds_write_b32 v1, v0 gds", "the modifier gds on ds_write_b32")
    expect("gfx942", "s_mov_b32 s4, xnack_mask_lo", "the operand xnack_mask_lo")
    expect("gfx942", "s_getreg_b32 s4, hwreg(HW_REG_TRAPSTS)", "hardware register 3")
    expect("gfx942", ".long 0xffffffff", "`.long 0xffffffff`", "not an instruction")
    # LLVM's disassembler would crash on a literal in gfx9's VOP3, and on SDWA's selector 7.
    for encoding in ("0xd1010000, 0x000000ff", "0x7e0002f9, 0x00070600"):
        expect("gfx942", f".long {encoding}", "not an instruction")
    expect("gfx942", "s_setpc_b64 s[0:1]", "where there is no code")
    assert "gfx803 is not emulated" in fault_of(Device, "gfx803")


@case
def damaged_code_objects_do_no_harm():
    source = write(
        "kernel.cpp", PRELUDE + "u32 x, *p = &x; KERNEL(test) { out[id()] = *p + in[0]; }"
    )
    chance, outcomes = random.Random(1), set()
    for chip in ("gfx90a", "gfx1100"):
        original = read(build(source, chip, "-O0", "-s"))
        device = Device(chip, timeout=0.1)
        for _ in range(400):
            data = bytearray(original)
            for _ in range(3):
                data[chance.randrange(20, len(data))] ^= 1 << chance.randrange(8)
            Path("last.hsaco").write_bytes(data)
            try:
                device.load(bytes(data)).launch("test", words(64), words(64))
                outcomes.add("ran")
            # Damage can also change the kernel's name or arguments.
            except (DeviceError, KeyError, TypeError) as fault:
                outcomes.add("faulted" if ", lane " in str(fault) else "refused")
    assert outcomes == {"ran", "faulted", "refused"}


INLINED = """static void put(global int *to) {
  to[1000] = 1;
}
kernel void k(global int *out) {
  put(out);
}
"""


def failing(file, *words):
    return run("kiln", "run", file, "k", "--grid=1", "--block=1", "i32[4]", *words, status=1)


@case
def a_fault_starts_with_its_source_line():
    write("k.cl", INLINED)
    for flags in ((), ("-g",), ("-O0",)):
        lines = failing("k.cl", *flags).stderr.splitlines()
        assert lines[0].startswith("k.cl:2: error: out of bounds: writes 4 bytes"), lines
        assert "to[1000] = 1;" in lines[1] and "put(out);" in lines[3], lines
        assert re.match("k.cl:5: note: (inlined into 'k'|called from)", lines[2]), lines
        assert lines[4].endswith("wave 0, lane 0"), lines
    (finding,) = json.loads(failing("k.cl", "--json").stdout)["findings"]
    assert (finding["kind"], finding["file"], finding["line"]) == ("out-of-bounds", "k.cl", 2)


@case
def a_binary_has_lines_only_from_its_tables():
    run("kiln", "compile", write("k.cl", INLINED), "-t", "gfx942", "-o", "k.hsaco")
    assert "compile its source with -g" in failing("k.hsaco").stderr
    run("kiln", "compile", "k.cl", "-t", "gfx942", "-g", "-o", "k.hsaco")
    said = failing("k.hsaco").stderr
    address = re.search(r" at (0x\w+) \(k", said)[1]
    theirs = run("llvm-symbolizer", "--obj=k.hsaco", address).stdout
    # Its last frame is the wrapper that clang puts round an OpenCL kernel.
    assert re.findall(r"k\.cl:\d+", theirs)[:-1] == re.findall(r"k\.cl:\d+", said) != []


@case
def assembly_has_its_own_lines():
    run("kiln", "compile", write("k.cl", INLINED), "-t", "gfx942", "-o", "k.s")
    lines = [line for line in Path("k.s").read_text().splitlines() if "s_waitcnt" not in line]
    load, store = (
        next(n for n, line in enumerate(lines, 1) if name in line) for name in ("s_load", "_store")
    )
    write("k.s", "\n".join(lines))
    fault = json.loads(failing("k.s", "--json").stdout)["findings"][-1]
    assert (fault["kind"], fault["line"], fault["related"][0]["line"]) == ("wait", store, load)
    assert f"k.s:{store}: error: reads s" in failing("k.s").stderr


@case
def damaged_line_tables_do_not_hide_a_fault():
    write("k.cl", "kernel void k(global int *out) {\n  out[1000] = 1;\n}\n")
    run("kiln", "compile", "k.cl", "-t", "gfx942", "-g", "-o", "k.hsaco")
    intact, chance = read("k.hsaco"), random.Random(1)
    tables = [data for name, data in sections("k.hsaco").items() if name.startswith(".debug")]
    device = kiln.Device("emu:gfx942", no_cache=True)
    for _ in range(600):
        damaged, table = bytearray(intact), chance.choice(tables)
        damaged[intact.find(table) + chance.randrange(len(table))] = chance.choice((0, 1, 31, 255))
        try:
            device.load(bytes(damaged))["k"][1, 1](words(4))
        except DeviceError as error:
            assert "out of bounds" in str(error), error
        else:
            raise AssertionError("there was no fault")
