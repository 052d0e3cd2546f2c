# RUN: env PYTHONPATH=$PYTHONPATH:%S/Inputs %python %s
# REQUIRES: hip, current-libs
"""kiln exec, and the stand-in for HIP that it preloads."""

import os
import re
import shutil
import signal
from pathlib import Path

from kilntest import BUILD, SOURCE, case, edit, run, write
from launching import with_variables

HERE = Path.cwd()
EXAMPLE = SOURCE / "examples/square.hip"
STAND_IN = BUILD / "libexec/kiln/hip-stand-in.so"


def kiln(*words):
    """Shares a cache between the cases, since precompiling headers takes seconds."""
    return run("kiln", "compile", *words, "--cache-dir", HERE / "shared-cache")


def execute(*words, **options):
    return run("kiln", "exec", *words, **options)


def variant(name, old, new, target="gfx90a"):
    edit(shutil.copy(HERE / f"square-{target}.s", name), old, new)
    return name


kiln(EXAMPLE, "-t", "gfx90a,gfx1100", "--emit", "asm", "-o", "./")
kiln(EXAMPLE, "--emit", "host-asm", "-o", "host.s")
kiln("host.s", "square-gfx90a.s", "square-gfx1100.s", "--emit", "exe", "-o", "square")
SQUARE = HERE / "square"


@case
def square_from_edited_assembly():
    for target in ("gfx90a", "gfx1100"):
        for name, new, status, verdict in (
            ("harmless", "s_nop 0\n\tv_mul_f32", 0, "PASSED!\n"),
            ("adding", "v_add_f32", 1, "FAILED: 0.5 squared is not 1\n"),
        ):
            device = variant(f"{name}.s", "v_mul_f32", new, target)
            kiln(HERE / "host.s", device, "--emit", "exe", "-o", name)
            done = execute("--", f"./{name}", status=status)
            assert (done.stdout, done.stderr) == (verdict, "")
        assert execute("--device", f"emu:{target}", SQUARE).stdout == "PASSED!\n"
    error = execute("--device", "emu:gfx942", SQUARE, status=2).stderr
    assert all(word in error for word in ("square", "gfx942", "gfx90a", "gfx1100"))


@case
def compressed_and_not_position_independent():
    parts = (HERE / "host.s", HERE / "square-gfx90a.s")
    kiln(*parts, "--emit", "host-object", "--compress", "-o", "square.o")
    run("clang++", "square.o", "-no-pie", "-Wl,-z,now", "-lamdhip64", "-o", "square")
    assert execute("./square").stdout == "PASSED!\n"


@case
def a_code_object_is_swapped_as_the_program_loads():
    kiln(variant("add.s", "v_mul_f32", "v_add_f32"), "-o", "add.hsaco")
    for replacement in ("binary=add.hsaco", "asm=add.s"):
        done = execute("--replace", replacement, "--", "env", "-C", "/", SQUARE, status=1)
        assert "FAILED" in done.stdout and "note: replaces the stage" in done.stderr
    execute(SQUARE, status=1, **with_variables(KILN_JIT_REPLACEMENT_OBJECT="add.hsaco"))

    execute("--dump", "dump", SQUARE)
    (dumped,) = Path("dump").glob("square-*/gfx90a/6-binary.hsaco")
    assert not execute("--replace", "dump", "--strict-replace", SQUARE).stderr
    shutil.copy("add.hsaco", dumped)
    execute("--replace", "dump", SQUARE, status=1)

    kiln(variant("other.s", "_Z6square", "_Z6sqUare"), "-o", "other.hsaco")
    for strict, severity in (([], "warning"), (["--strict-replace"], "error")):
        done = execute("--replace", "binary=other.hsaco", *strict, SQUARE, status=len(strict))
        assert done.stdout == "PASSED!\n"
        assert f"other.hsaco: {severity}: this replacement is not used" in done.stderr
    done = execute("--replace", "binary=absent", "--", "echo", "started", status=1)
    assert done.stderr.startswith("absent: error") and not done.stdout
    done = execute("--device", "emu:gfx1100", "--replace", "binary=add.hsaco", SQUARE, status=2)
    assert re.search(r"add.hsaco: error: .*gfx90a.*gfx1100", done.stderr)


@case
def each_source_file_has_a_code_object_of_its_own():
    for name, value in (("a", 1), ("b", 2), ("edited/b", 3)):
        write(f"{name}.hip", f"""#include <hip/hip_runtime.h>
          __global__ void k{name[-1]}(int *x) {{ *x = *x * 10 + {value}; }}
          void {name[-1]}(int *x) {{ k{name[-1]}<<<1, 1>>>(x); }}""")  # fmt: skip
    write("main.cpp", """void a(int *), b(int *);
      extern "C" int hipMallocManaged(int **, long, int);
      int main() { int *x; hipMallocManaged(&x, 4, 1); *x = 0;
        a(x), b(x); return *x; }""")  # fmt: skip
    kiln("a.hip", "b.hip", "main.cpp", "-t", "gfx90a", "--emit", "exe", "-o", "two")
    kiln("edited/b.hip", "-t", "gfx90a", "-o", "b.hsaco")
    execute("--dump", "dump", "./two", status=12)
    assert {path.name.split("-")[0] for path in Path("dump").iterdir()} == {"two", "two.2"}
    done = execute("--strict-replace", "--replace", "binary=b.hsaco", "./two", status=13)
    assert done.stderr.count("\n") == 1


@case
def faults_and_time_limits_reach_the_program():
    for old, new, reason in (
        ("s_waitcnt vmcnt(0)", "", "s_waitcnt"),
        ("s_endpgm", "s_branch -1", "timed out"),
    ):
        replacement = f"asm={variant('bad.s', old, new)}"
        limit = 0.2 if reason == "timed out" else 600
        done = execute("--timeout", limit, "--replace", replacement, SQUARE, status=2)
        assert reason in done.stderr and "HIP: a kernel failed" in done.stderr, done.stderr


@case
def the_program_keeps_its_words_and_status():
    words = ["[a,b]", "", "--", "--json", "-h", "$HOME; *", "++", "%%", "{}"]
    assert execute("--", "printf", "%s\n", *words).stdout.splitlines() == words
    execute("--", "sh", "-c", "exit 7", status=7)
    execute("--", "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)
    assert "did you mean ./here?" in execute(write("here", ""), status=1).stderr
    assert "put -- before" in execute("true", "--version", status=2).stderr
    assert "run the program by itself" in execute("--device", "hip:0", "true", status=2).stderr


@case
def an_installation_with_a_space_in_its_path():
    for file in [BUILD / "bin/kiln", *(BUILD / "libexec/kiln").glob("*.so*")]:
        copy = Path("my tools", file.relative_to(BUILD))
        copy.parent.mkdir(parents=True, exist_ok=True)
        os.link(file, copy)
    done = run("my tools/bin/kiln", "exec", SQUARE)
    assert (done.stdout, done.stderr) == ("PASSED!\n", "")


@case
def the_common_calls():
    source = Path(__file__).parent / "Inputs/calls.hip"
    kiln(source, "-t", "gfx90a,gfx1100", "--emit", "exe", "-o", "calls")
    kiln(source, "-t", "gfx90a,gfx1100", "--emit", "bundle", "-o", "calls.hipfb")
    for chip, figures in (("gfx90a", "9.0 wave64"), ("gfx1100", "11.0 wave32")):
        done = {
            part: execute("--device", f"emu:{chip}", "./calls", part)
            for part in ("memory", "symbols", "streams", "queries", "faults", "calls.hipfb")
        }
        assert done["queries"].stdout == f"emu:{chip} {chip} {figures}\n"
        assert "hipMemcpy: 16 bytes at offset 4 do not fit" in done["memory"].stderr
        assert "hipDestroyTextureObject is not supported" in done["faults"].stderr
        assert "lane 4" in done["faults"].stderr


@case
def every_call_and_code_of_the_installed_hip():
    def calls(library):
        listing = run("llvm-nm", "-D", "--defined-only", library).stdout
        return set(re.findall(r" [TW] ([^@\s]+)", listing))

    real = calls(run("clang", "-print-file-name=libamdhip64.so").stdout.strip())
    assert len(real) > 400
    assert not {name for name in real - calls(STAND_IN) if not name.startswith("amd_dbgapi")}

    codes = (SOURCE / "tools/hip-stand-in/Codes.def").read_text()
    checks = [
        f'static_assert(hipError{name} == {number}, "");'
        for name, number in re.findall(r"^CODE\((\w+), ([1-9]\d*)", codes, re.M)
    ]
    header = "#include <hip/hip_runtime_api.h>\n"
    source = write("codes.cpp", header + "\n".join(checks))
    run("clang++", "-fsyntax-only", "-D__HIP_PLATFORM_AMD__", source)


@case
def programs_for_later_releases_need_no_hip():
    """Each is linked against a library with that release's name and symbol versions."""
    calls = ["hipMalloc", "hipPointerGetAttributes", "hipGetLastError", "hipSetDevice"]
    write(
        "calls.c", "".join(f"void {c}(void) {{}}" for c in [*calls, "hipGetDevicePropertiesR0600"])
    )
    write("map", f"hip_4.2 {{ {'; '.join(calls)}; }}; hip_6.0 {{ hipGetDevicePropertiesR0600; }};")
    write("main.c", """#include <stdio.h>
      int main(void) {
        char properties[1472]; void *memory; int attributes[8];
        hipGetDevicePropertiesR0600(properties, 0);
        hipMalloc(&memory, 8L), hipPointerGetAttributes(attributes, memory);
        hipSetDevice(1), hipSetDevice(0);
        printf("%s %d %d %d", properties + 1160, *(int *)(properties + 308), *attributes,
               hipGetLastError()); }""")  # fmt: skip
    for major, last_error in ((6, 0), (7, 101)):
        name = f"libamdhip64.so.{major}"
        run("clang", "-shared", "calls.c", f"-Wl,-soname,{name},--version-script=map", "-o", "hip")
        run("clang", "-std=gnu89", "-w", "main.c", "hip", "-o", "main")
        done = execute("--device", "emu:gfx1030", "./main")
        assert (done.stdout, done.stderr) == (f"gfx1030 32 2 {last_error}", "")


@case
def kernels_are_found_by_the_name_in_their_metadata():
    text = (HERE / "square-gfx90a.s").read_text()
    name = re.search(r"\.amdhsa_kernel (\w+)", text)[1]
    moved = re.sub(r"(\.name: +)other\b", rf"\g<1>{name}", text.replace(name, "other"))
    kiln(HERE / "host.s", write("moved.s", moved), "--emit", "exe", "-o", "moved")
    assert execute("./moved").stdout == "PASSED!\n"
    # Through HIP's own calls, either name works for kiln.
    kiln("moved.s", "-o", "moved.hsaco")
    for word in (name, "other"):
        launch = ("kiln", "run", "moved.hsaco", word, "--device=hip:0", "--grid=1", "--block=1")
        execute("--device", "emu:gfx90a", "--", *launch, "f32[1]", "f32[1]", "u32:1")

    write("renamed.s", re.sub(rf"(\.name: +){name}\b", r"\g<1>other", text))
    error = run("kiln", "compile", HERE / "host.s", "renamed.s", "--emit", "exe", status=1).stderr
    assert "lacks that kernel" in error
    error = run("kiln", "patch", SQUARE, "--with", "renamed.s", "-o", "patched", status=1).stderr
    assert "changes the .name" in error
    kiln("renamed.s", "-o", "renamed.hsaco")
    write("find.c", """#include <stdio.h>
      int main(int count, char **words) {
        void *module, *function;
        hipModuleLoad(&module, "renamed.hsaco");
        printf("%d ", hipModuleGetFunction(&function, module, "other"));
        printf("%d", hipModuleGetFunction(&function, module, words[1])); }""")  # fmt: skip
    run("clang", "-std=gnu89", "-w", "find.c", "-lamdhip64", "-o", "find")
    assert execute("--device", "emu:gfx90a", "./find", name).stdout == "0 500"


@case
def a_runtime_that_cannot_read_compressed_bundles():
    for version, warns in (("6.1.60102", True), ("6.2.60200", False)):
        library = Path(version, "lib", f"libamdhip64.so.{version}")
        write(f"{version}/include/hip/hip_runtime.h", "")
        library.parent.mkdir()
        shutil.copy(STAND_IN, library)
        library.with_name("libamdhip64.so").symlink_to(library.name)
        parts = (HERE / "host.s", HERE / "square-gfx90a.s", "--rocm-path", version)
        for flags in ([], ["--compress"]):
            warnings = kiln(*parts, *flags, "--emit", "exe", "-o", "square").stderr
            assert ("cannot read compressed bundles" in warnings) == (warns and bool(flags))
