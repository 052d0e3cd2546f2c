# RUN: env PYTHONPATH=$PYTHONPATH:%S/Inputs %python %s
# REQUIRES: hip, ptxas, cuda-headers
"""What can be checked of the vendors' drivers without a GPU."""

import json
import re
import sys
from pathlib import Path

from kilntest import BUILD, CUDA, SOURCE, case, code_of, run, write
from launching import answer_ir, build_example, with_variables

HERE = Path.cwd()
run("clang", "-shared", "-fPIC", "-w", f"-I{CUDA}/include",
    Path(__file__).parent / "Inputs/libcuda.c", "-o", "libcuda.so.1")  # fmt: skip

# Enumerations travel as int.
SAME_CALL = """#include <type_traits>
using Pointer = unsigned long long;
template <class T> using Plain = std::conditional_t<std::is_enum_v<T>, int, T>;
template <class Result, class... Ts>
auto plain(Result (*)(Ts...)) -> Plain<Result> (*)(Plain<Ts>...);
"""


def on_mock(*words, status=0, **variables):
    return run(*words, status=status, **with_variables(LD_LIBRARY_PATH=HERE, **variables))


def launch(file, *words, **options):
    return on_mock("kiln", "run", file, "answer", "--device", "cuda:1", "--json", "--grid", "2,3,4",
                   "--block", "5,6,7", "i32[1]", *(words or ["i32:7"]), **options)  # fmt: skip


def nvidia(operation, output, *options):
    source = write("made.ll", answer_ir(operation, "ptx_kernel"))
    run("kiln", "compile", source, "-o", output, *options)
    return output


@case
def each_call_is_as_the_header_declares_it():
    for name, header in (("Cuda", "cuda.h"), ("Hip", "hip/hip_runtime_api.h")):
        table = (SOURCE / f"lib/Runtime/{name}Driver.h").read_text()
        calls = re.findall(r'Call<([^>]*)>\s+\w+\{\s*"(\w+)"\}', table)
        assert len(calls) == table.count("Call<") > 10
        # The cast picks among overloads; enumerations need the other way.
        checks = [
            f"static_assert(std::is_same_v<decltype(plain({symbol})), int (*)({types})>);"
            if name == "Cuda"
            else f"auto is{symbol} = static_cast<hipError_t (*)({types})>({symbol});"
            for types, symbol in calls
        ]
        source = write("calls.cpp", f"#include <{header}>\n{SAME_CALL}" + "\n".join(checks))
        run("clang++", "-fsyntax-only", "-D__HIP_PLATFORM_AMD__", f"-I{CUDA}/include", source)


@case
def the_drivers_are_not_linked():
    for file in ("bin/kiln", "lib/libkiln.so"):
        needed = re.findall(r"NEEDED.*", run("llvm-readelf", "-d", BUILD / file).stdout)
        assert needed and not re.search("cuda|hip", str(needed))


@case
def a_launch_reaches_libcuda():
    source = write("answer.ll", answer_ir("mul i32 %x, 6", "ptx_kernel"))
    done = launch(source, "i32:7", "--dynamic-shared", "64K")
    result = json.loads(done.stdout)
    assert done.stderr == "answer 2,3,4 5,6,7 65536\n" and result["buffers"] == {"0": [-7]}
    assert result["modules"][0]["target"] == "sm_90a"
    assert code_of("loaded.cubin") == code_of(nvidia("mul i32 %x, 6", "six", "-t", "sm_90a"))
    assert "does not fit argument 1" in launch(source, "f32:7", status=2).stderr
    assert "does not fit argument 1" in launch("six", "i64:7", status=2).stderr
    elsewhere = run("kiln", "run", "six", "answer", "--grid", 1, "--block", 1, status=1)
    assert "--device cuda:0" in elsewhere.stderr
    assert "CUDA_ERROR_NO_DEVICE: no GPU" in launch(source, status=1, NO_GPU=1).stderr
    assert "cuCtxSynchronize failed with 700" in launch(source, status=1, FAULT=1).stderr


@case
def images_and_replacements_for_nvidia():
    ptx = nvidia("add i32 %x, 1", "sm_90.ptx", "-t", "sm_80")
    run("kiln", "compile", ptx, "-t", "sm_90a", "-o", "expected")
    jit = build_example()
    assert (
        on_mock(jit, "cuda:0", KILN_JIT_REPLACEMENT_OBJECT="{target}.ptx").stdout == "cuda:0: -7\n"
    )
    assert code_of("loaded.cubin") == code_of("expected")
    assert "the driver sees 2 GPUs" in on_mock(jit, "cuda:2", status=1).stderr

    # An older chip's PTX is compiled; the chip's own cubin is taken as it is.
    for targets, chosen in (("sm_80,sm_100", "sm_90a"), ("sm_80,sm_90", "sm_90")):
        fatbin = nvidia("add i32 %x, 1", "both.fatbin", "-t", targets)
        (module,) = json.loads(launch(fatbin).stdout)["modules"]
        assert module["target"] == chosen and bool(module["timings_ms"]) == (chosen == "sm_90a")
    error = launch(nvidia("add i32 %x, 1", "new.fatbin", "-t", "sm_100"), status=1).stderr
    assert "sm_90" in error and "sm_100" in error


@case
def a_driver_that_is_older_than_ptxas():
    source = write("answer.ll", answer_ir("mul i32 %x, 6", "ptx_kernel"))
    release = re.search(r"release ([\d.]+)", run("ptxas", "--version").stdout)[1]
    error = launch(source, status=1, DRIVER=11080).stderr
    assert f"ptxas of CUDA {release}, but the driver is for CUDA 11.8" in error
    error = launch(source, status=1, REFUSE=1).stderr
    assert "cuModuleLoadData failed" in error and "ptxas" not in error


@case
def a_forked_child_gets_an_error_from_a_real_gpu():
    source = nvidia("mul i32 %x, 6", "answer.ptx", "-t", "sm_80")
    program = f"""if True:
        import array, kiln, os, pathlib
        device = kiln.Device("cuda:1")
        kernel = device.load(pathlib.Path({source!r}))["answer"]
        if os.fork() == 0:
            out = array.array("i", [0])
            for call in (lambda: kernel[1, 1](out, 7), lambda: kiln.Device("cuda:1")):
                try:
                    call()
                except kiln.Error as error:
                    print(error, flush=True)
            os._exit(0)
        os.wait()
        kernel[1, 1](array.array("i", [0]), 7)
    """
    assert on_mock(sys.executable, "-B", "-c", program).stdout.count("was forked") == 2
