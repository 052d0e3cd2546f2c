# RUN: %venv %s
"""Triton programs with `import kiln.triton`, each in a process of its own."""

import json
import os
import sys
import textwrap
from pathlib import Path

from builds import dumped
from kilntest import SOURCE, case, edit, read, run, write

os.environ["TRITON_HOME"] = str(Path.cwd())
EXAMPLE = SOURCE / "examples/triton_add.py"
SUMS, PRODUCTS = "[3. 4. 5. 6.] 1002.0\n", "[0. 3. 6. 9.] 2997.0\n"
START = "import kiln.triton, triton, triton.language as tl, numpy as np\n"


def python(program, status=0, **variables):
    """`program` is a path, or text that starts on line 2."""
    if isinstance(program, str):
        program = write("program.py", START + textwrap.dedent(program).lstrip("\n"))
    given = {key if key.isupper() else f"KILN_{key.upper()}": v for key, v in variables.items()}
    return run(sys.executable, "-B", program, status=status, env=os.environ | given)


@case
def an_edit_changes_the_answer_on_a_cache_hit():
    plain = python(EXAMPLE)
    assert (plain.stdout, plain.stderr) == (SUMS, "")
    assert not python(EXAMPLE, dump="stages", replace="stages").stderr
    edit(dumped("add-*/gfx942/4-asm.s"), "_add_f32", "_mul_f32")
    edited = python(EXAMPLE, replace="stages", strict_replace="1")
    assert edited.stdout == PRODUCTS and "replaces the stage 'asm' of add" in edited.stderr
    said = python(EXAMPLE, replace="stages", verify="1", status=1).stderr
    assert "triton_add.py:17: note" in said and "where the original has 3" in said
    assert python(EXAMPLE).stdout == SUMS
    assert "is not used" in python(EXAMPLE, replace="stages", device="emu:gfx1100").stderr
    python(EXAMPLE, replace="stages", device="emu:gfx1100", strict_replace="1", status=1)


@case
def compiling_through_kiln_dumps_the_ir_too():
    assert python(EXAMPLE, triton_compile="1", dump="stages").stdout == SUMS
    edit(dumped("add-*/gfx942/3-optimized.ll"), "fadd", "fmul")
    fresh = {"triton_compile": "1", "TRITON_HOME": "fresh"}
    assert python(EXAMPLE, replace="stages", **fresh).stdout == PRODUCTS
    assert python(EXAMPLE, **fresh).stdout == SUMS


@case
def findings_name_the_python_line():
    unmasked = write("unmasked.py", EXAMPLE.read_text().replace("y + places, inside", "y + places"))
    for variables in ({}, {"dump": "stages"}):
        said = python(unmasked, status=1, **variables).stderr
        assert "unmasked.py:17: error:" in said and "4000-byte buffer" in said, said
    racing = """
        @triton.jit
        def last(out):
            tl.store(out, tl.program_id(0))
        last[(2,)](np.zeros(1, np.int32))
        """
    python(racing)
    assert "program.py:4: error: race" in python(racing, sanitize="1", status=1).stderr
    assert "triton_add.py:17" in python(EXAMPLE, profile="1", check_report="saved.json").stderr
    assert json.loads(read("saved.json"))["profile"]["global_bytes_used"] == 3 * 4000


@case
def printing_and_asserting():
    program = """
        @triton.jit(debug=True)
        def k(n):
            tl.device_print("n", n)
            tl.device_assert(n < 5, "too many")
        print("first")
        k[(1,)](4, num_warps=1)
        print("last")
        k[(1,)](7, num_warps=1)
        """
    done = python(program, status=1)
    lines = done.stdout.splitlines()
    assert lines[0] == "first" and lines[1].endswith("n: 4") and lines.index("last") == 65
    assert "too many" in done.stderr and "program.py:5" in done.stderr


@case
def autotuning_takes_the_first_that_fits():
    program = """
        tiles = (64, 512), (16, 16), (32, 16)
        configs = [triton.Config({"N": n, "K": k}, num_stages=3) for n, k in tiles]
        @triton.autotune(configs, key=["n"], reset_to_zero=["calls"], cache_results=True)
        @triton.jit
        def k(a, out, calls, n, N: tl.constexpr, K: tl.constexpr):
            rows, inner = tl.arange(0, N), tl.arange(0, K)
            total = tl.zeros((N, N), tl.float32)
            for start in range(0, n, K):
                left = tl.load(a + start + rows[:, None] * K + inner[None, :])
                total = tl.dot(left, tl.load(a + start + inner[:, None] * N + rows[None, :]), total)
            tl.store(out + rows[:, None] * N + rows[None, :], total)
            tl.atomic_add(calls, 1)
        for n in (32, 64):
            out, calls = np.zeros(4096, np.float32), np.zeros(1, np.int32)
            k[(1,)](ones := np.ones(65536, np.float16), out, calls, n)
            print(k.best_config.kwargs["N"], out[0], calls)
        assert triton.testing.do_bench(lambda: k[(1,)](ones, out, calls, 32), 1, 1) > 0
        """
    done = python(program)
    assert done.stdout == "16 32.0 [1]\n16 64.0 [1]\n"
    assert done.stderr.count("say nothing about speed") == 1
    assert not list(Path("..").rglob("*.autotune.json"))


@case
def every_kind_of_argument():
    program = """
        @triton.jit
        def k(out, pair, step, flag, wide, half: tl.float16, absent):
            source, factor = pair
            places = tl.arange(0, 4)
            values = tl.load(source + places * step) * factor + half + (wide >> 40)
            tl.store(out + places, tl.where(flag, values, 0))
        whole, out = np.arange(16.0).reshape(4, 4), np.zeros(6)
        k[(1,)](out[1:], (whole[:, 1], np.float32(2)), np.int64(4), True, 1 << 41, 0.5, absent=None)
        k[(0,)](out, (whole, 1.0), 4, True, 1 << 41, 0.5, None)
        print(out.tolist())
        """
    assert python(program).stdout == "[0.0, 4.5, 12.5, 20.5, 28.5, 0.0]\n"


@case
def on_a_gpu_triton_keeps_its_driver():
    # No GPU is at hand, so a driver that only writes down what it is to load stands in for one.
    program = """
        import sys, types
        from triton.backends import backends
        from triton.backends.compiler import GPUTarget
        target = GPUTarget(*TARGET)
        def load(name, binary, *_):
            open("loaded", "wb").write(binary)
            return None, None, 0, 0, 1024
        class Driver:
            is_active = staticmethod(lambda: True)
            utils = types.SimpleNamespace(load_binary=load)
            utils.get_device_properties = lambda _: {"max_shared_mem": 1}
            get_current_device = lambda self: 0
            launcher_cls = lambda *_: None
        backends["nvidia"].__dict__["driver"] = Driver
        @triton.jit
        def k(p):
            tl.store(p, tl.load(p) * 3.0)
        kernel = triton.compile(triton.compiler.ASTSource(k, {"p": "*fp32"}), target=target)
        kernel._init_handles()
        print(open("loaded", "rb").read() == kernel.kernel)
        """
    for target, pattern, old, new, shown in (
        (("hip", "gfx942", 64), "gfx942/4-asm.s", "v_mul_f32", "v_max_f32", "v_max_f32"),
        (("cuda", 90, 32), "sm_90a/4-asm.ptx", "mul.f32", "max.f32", "FMNMX"),
    ):
        text = program.replace("TARGET", repr(target))
        assert python(text, dump="stages", replace="stages").stdout == "True\n"
        edit(dumped(f"k-*/{pattern}"), old, new)
        done = python(text, replace="stages", sanitize="1")
        assert done.stdout == "False\n" and "KILN_SANITIZE needs the emulator" in done.stderr
        assert shown in run("kiln", "disasm", "loaded", "-o-").stdout


@case
def other_versions_of_triton_get_a_message():
    path = os.environ["PYTHONPATH"]
    older = python("", PYTHONPATH=path.replace("triton-3.9", "triton-3.6"))
    assert "tested with Triton 3.9, and this is Triton 3.6.0" in older.stderr
    absent = python(EXAMPLE, status=1, PYTHONPATH=path.replace("triton-3.9", "none"))
    assert "kiln-gpu[triton]" in absent.stderr
