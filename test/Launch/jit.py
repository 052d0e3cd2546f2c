# RUN: env PYTHONPATH=$PYTHONPATH:%S/Inputs %python %s
"""The JIT's C API, its example, and the variables that steer it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path

from kilntest import case, code_of, edit, read, report, run, write
from launching import Device, answer_ir, build_example, refused, with_variables

JIT = build_example()
TWO = ("emu:gfx942", "emu:gfx1100")
TIMES_SIX = answer_ir("mul i32 %x, 6")


def answers(*devices, **variables):
    lines = run(JIT, *devices, **with_variables(**variables)).stdout.splitlines()
    return [int(line.split()[1]) for line in lines]


def failure(*devices, **variables):
    return run(JIT, *devices, status=1, **with_variables(**variables)).stderr


def make(operation, target, output, *options):
    source = write("made.ll", answer_ir(operation))
    run("kiln", "compile", source, "-t", target, "-o", output, *options)
    return Path(output)


def launch(file, *options, **variables):
    shape = ("--grid", 1, "--block", 1, "i32[1]", "i32:7")
    return report("run", file, "answer", *shape, *options, **with_variables(**variables))


def offload_binary(*images):
    run("llvm-offload-binary", "-o", "images", *(f"--image={image}" for image in images))
    return Path("images")


@case
def each_replacement_changes_the_answer():
    assert run(JIT).stdout == "emu:gfx942: 42\n"
    assert run(JIT, **with_variables(KILN_DEVICE="emu:gfx1030")).stdout == "emu:gfx1030: 42\n"
    run("llvm-as", write("add.ll", answer_ir("add i32 %x, 1")))
    for module in ("add.ll", "add.bc"):
        assert answers(*TWO, KILN_JIT_REPLACEMENT_MODULE=module) == [8, 8]
    for name in ("sub.o", "sub.s", "sub.hsaco"):
        make("sub i32 %x, 2", "gfx942", name)
        assert answers(KILN_JIT_REPLACEMENT_OBJECT=name) == [5]
    assert answers(KILN_JIT_REPLACEMENT_OBJECT="sub.o", KILN_JIT_REPLACEMENT_MODULE="none") == [5]
    assert answers(KILN_REPLACE="ir=add.ll") == [8]
    assert answers() == [42]


@case
def two_targets_in_one_process():
    for amount, target in enumerate(("gfx942", "gfx1100"), 1):
        write(f"{target}/answer.ll", answer_ir(f"add i32 %x, {amount}"))
        make(f"sub i32 %x, {amount}", target, f"answer-{target}.o")
    assert answers(*TWO, KILN_JIT_REPLACEMENT_MODULE="{target}/{module}.ll") == [8, 9]
    assert answers(*TWO, KILN_JIT_REPLACEMENT_OBJECT="{module}-{target}.o") == [6, 5]
    error = failure(*TWO, KILN_JIT_REPLACEMENT_OBJECT="answer-gfx942.o")
    assert error.startswith("answer-gfx942.o") and "gfx1100" in error


@case
def write_edit_and_feed_back():
    paths = {
        "KILN_JIT_PRE_OPT_IR_MODULE": "ir/{target}-pre.ll",
        "KILN_JIT_POST_OPT_IR_MODULE": "ir/{target}-post.ll",
    }
    for _ in ("cold", "warm"):
        assert answers(*TWO, **paths) == [42, 42]
        assert len(list(Path("ir").iterdir())) == 4
        Path("ir").rename(f"ir-{_}")
    edit("ir-warm/gfx1100-pre.ll", "%x, 6", "%x, 8")
    feed = {"KILN_JIT_REPLACEMENT_MODULE": "ir-warm/{target}-pre.ll"}
    assert answers(*TWO, **feed, **paths) == [42, 56]
    assert b"mul i32 %x, 8" in read("ir/gfx1100-pre.ll")
    assert b"shl i32 %x, 3" in read("ir/gfx1100-post.ll")

    edited = read("ir-warm/gfx1100-pre.ll")
    answers(*TWO, **feed, KILN_JIT_POST_OPT_IR_MODULE="ir-warm/{target}-pre.ll")
    assert read("ir-warm/gfx1100-pre.ll") == edited


@case
def optimisation_levels():
    source = write("eight.ll", answer_ir("mul i32 %x, 8"))

    def built(*options, **variables):
        dump = Path(f"dump{len(list(Path().glob('dump*')))}")
        result = launch(source, "--dump", dump, *options, **variables)
        assert result["buffers"]["0"] == [56] and not result["diagnostics"]
        (ir,), (binary,) = dump.glob("*/*/3-*"), dump.glob("*/*/6-*")
        return b"shl" in read(ir), code_of(binary)

    def expected(*options):
        run("kiln", "compile", source, "-t", "gfx942", "-o", "expected", *options)
        return code_of("expected")

    assert built() == (True, expected("-O3"))
    assert built(KILN_JIT_OPT_LEVEL=0) == (False, expected("-O0"))
    assert built("-O3", KILN_JIT_OPT_LEVEL=0) == (True, expected("-O3"))
    for value in ("TRUE", "true", "1"):
        assert built(KILN_JIT_SKIP_OPT=value) == (False, expected("--skip-opt"))
    for value in ("False", "0", ""):
        assert built(KILN_JIT_SKIP_OPT=value)[0]
    assert "KILN_JIT_OPT_LEVEL takes 0, 1, 2 or 3, not '4'" in failure(KILN_JIT_OPT_LEVEL=4)
    assert "KILN_JIT_SKIP_OPT takes" in failure(KILN_JIT_SKIP_OPT="maybe")


@case
def an_object_runs_only_the_last_step():
    # This parses, but no back end could compile it.
    broken = write("broken.ll", "declare i32 @absent()\n" + answer_ir("call i32 @absent()"))
    replacement = make("add i32 %x, 1", "gfx942:xnack-", "add.o")
    result = launch(
        broken, KILN_JIT_REPLACEMENT_OBJECT=replacement, KILN_JIT_PRE_OPT_IR_MODULE="pre.ll"
    )
    (module,) = result["modules"]
    assert result["buffers"]["0"] == [8] and set(module["timings_ms"]) <= {"object", "binary"}
    assert module["replaced"] == [{"stage": "object", "file": "add.o"}]
    assert not Path("pre.ll").exists() and "not written" in str(result["diagnostics"])

    finished = make("mul i32 %x, 6", "gfx942", "six.hsaco")
    module = write("sub.ll", answer_ir("sub i32 %x, 1"))
    assert launch(finished, KILN_JIT_REPLACEMENT_MODULE=module)["buffers"]["0"] == [6]


@case
def bad_replacements_are_named():
    wide = write("wide.ll", answer_ir("add i64 %x, 1", x="i64"))
    other = write("other.ll", TIMES_SIX.replace("answer", "question"))
    for source in (wide, other):
        run("kiln", "compile", source, "-t", "gfx942", "-o", source.with_suffix(".o"))
    write("junk.ll", "define junk")
    for kind, path, reason in (
        ("MODULE", "{target}.ll", "No such file"),
        ("OBJECT", "{target}.o", "No such file"),
        ("MODULE", "junk.ll", ":1:8: error"),
        ("OBJECT", "wide.ll", "cannot replace the stage 'object'"),
        ("MODULE", "wide.o", "cannot replace the stage 'ir'"),
        ("MODULE", "wide.ll", "changes the arguments"),
        ("OBJECT", "wide.o", "argument 1 was by_value of 4 bytes at 8 and is now"),
        ("MODULE", "other.ll", "lacks the kernel 'answer'"),
        ("OBJECT", "other.o", "lacks the kernel 'answer'"),
    ):
        error = failure(**{f"KILN_JIT_REPLACEMENT_{kind}": path})
        assert error.startswith(path.format(target="gfx942")) and reason in error, error
    assert failure(KILN_JIT_POST_OPT_IR_MODULE="junk.ll/post.ll").startswith("junk.ll")


@case
def openmp_names_are_for_openmp_images():
    run("llvm-as", write("six.ll", TIMES_SIX))
    write("add.ll", answer_ir("add i32 %x, 1"))
    write("sub.ll", answer_ir("sub i32 %x, 1"))
    theirs = {"LIBOMPTARGET_JIT_REPLACEMENT_MODULE": "add.ll"}
    image = "file=six.bc,triple=amdgcn-amd-amdhsa,arch=gfx942,kind="
    assert launch("six.bc", **theirs)["buffers"]["0"] == [42]
    assert launch(offload_binary(image + "hip"), **theirs)["buffers"]["0"] == [42]
    openmp = offload_binary(image + "openmp")
    assert launch(openmp, **theirs)["buffers"]["0"] == [8]
    assert launch(openmp, **theirs, KILN_JIT_REPLACEMENT_MODULE="sub.ll")["buffers"]["0"] == [6]
    launch(openmp, LIBOMPTARGET_JIT_POST_OPT_IR_MODULE="post.ll", LIBOMPTARGET_JIT_SKIP_OPT="TRUE")
    assert b"mul i32 %x, 6" in read("post.ll")


@case
def the_image_that_fits_is_picked():
    amounts = {"gfx90a:xnack+": 1, "gfx90a:xnack-": 2, "gfx11-generic": 3, "gfx1101": 4}
    parts = [make(f"add i32 %x, {n}", target, f"{n}.hsaco") for target, n in amounts.items()]
    for kind in (["bundle"], ["bundle", "--compress"], ["offload"]):
        run("kiln", "compile", *parts, "--emit", *kind, "-o", "package")
        for chip, n in {"gfx90a:xnack+": 1, "gfx90a": 2, "gfx1100": 3, "gfx1101": 4}.items():
            device = Device(f"emu:{chip}")
            assert device.answer(device.load(Path("package"))) == 7 + n, (kind, chip)
        error = refused(Device("emu:gfx942").load, Path("package"))
        assert all(word in error for word in ("package", "gfx942", *amounts)), error

    run("llvm-as", write("six.ll", TIMES_SIX))
    images = offload_binary(
        "file=six.bc,triple=amdgcn-amd-amdhsa,arch=generic,kind=openmp",
        "file=4.hsaco,triple=amdgcn-amd-amdhsa,arch=gfx1101,kind=openmp",
    )
    for chip, expected in (("gfx1101", 11), ("gfx942", 42)):
        assert launch(images, "--device", f"emu:{chip}")["buffers"]["0"] == [expected]


@case
def threads_compile_an_image_once():
    device = Device(None)
    start = threading.Barrier(8)

    def load(_):
        start.wait()
        return device.load(TIMES_SIX)

    with ThreadPoolExecutor(8) as pool:
        modules = list(pool.map(load, range(8)))
    assert [device.report(module)["modules"][0]["cached"] for module in modules].count(False) == 1
    device.api.kiln_device_destroy(Device(None).handle)
    assert {device.answer(module) for module in modules} == {42}


@case
def arguments_are_described():
    device = Device(None)

    def described(header):
        module = device.load(f"define amdgpu_kernel void {header} {{\n  ret void\n}}")
        device.api.kiln_module_kernel.restype = c_void_p
        kernel = c_void_p(device.api.kiln_module_kernel(module, c_size_t(0)))
        assert device.api.kiln_module_kernel(module, c_size_t(1)) is None
        found, size, kind = [], c_size_t(), c_int()
        while True:
            index = c_size_t(len(found))
            name = device.text("kernel_argument", kernel, index, byref(size), byref(kind))
            if name is None:
                return found
            found.append((name, size.value, kind.value))

    assert described("@none()") == []
    assert described(
        '@"odd (näme)"(ptr align(8) %"a,b", half %h, {i32, i8} %s, <2 x i32> %v, double %d)'
    ) == [("", 8, 1), ("f16", 2, 0), ("", 8, 0), ("", 8, 0), ("f64", 8, 0)]
    # k<float>(float const*, unsigned long, Pair<int, int>)
    assert described("@_Z1kIfEvPKT_m4PairIiiE(ptr %p, i64 %n, [2 x i32] %pair)") == [
        ("f32", 8, 1),
        ("u64", 8, 0),
        ("", 8, 0),
    ]


@case
def mistakes_are_errors():
    for name, reason in {
        "gpu:0": "choose emu:CHIP, cuda:N or hip:N",
        "cuda:-1": "unknown device",
        "emu:gfx999": "unknown target",
        "emu:sm_90": "AMD code only",
    }.items():
        assert reason in refused(Device, name)
    assert "--jobs" in refused(Device, None, jobs="many")

    device = Device(None)
    assert "module:1:8: error" in refused(device.load, "define junk")
    assert "empty" in refused(device.load, "")
    assert "takes no option 'target'" in refused(device.load, TIMES_SIX, target="gfx900")
    module = device.load(TIMES_SIX)
    assert "it has 'answer'" in refused(device.kernel, module, "anser")
    kernel, out, x = device.kernel(module, "answer"), device.upload(c_int32(0)), c_int32(7)
    assert "takes 2 arguments, not 1" in refused(device.launch, kernel, out)
    assert "no size may be 0" in refused(device.launch, kernel, out, x, grid=(1, 0, 1))
    assert "at most 1024" in refused(device.launch, kernel, out, x, block=(1 << 16, 1 << 16, 1))
    assert "was given NULL" in refused(device.launch, None, out, x)
    assert "buffer of 4 bytes" in refused(device.download, out, c_int64)
    assert "cannot allocate" in refused(
        device.call, "allocate", device.handle, c_size_t(-1), byref(c_int64())
    )
    device.call("free", device.handle, out)
    assert "answer" in refused(device.launch, kernel, out, x)
    assert device.answer(module) == 42


@case
def cancelling_stops_only_what_is_running():
    device = Device(None)
    module = device.load("""define amdgpu_kernel void @spin(ptr %flag) {
  br label %again
again:
  %set = load volatile i1, ptr %flag
  br i1 %set, label %end, label %again
end:
  ret void
}""")
    with ThreadPoolExecutor(1) as pool:
        spin = device.kernel(module, "spin")
        outcome = pool.submit(refused, device.launch, spin, device.upload(c_int32(0)))
        while not outcome.done():
            device.api.kiln_device_cancel(device.handle)
        assert "cancel" in outcome.result()
    assert device.answer(device.load(TIMES_SIX)) == 42
