# RUN: %venv %s
# REQUIRES: numpy, current-libs
"""Structs and local memory as arguments of kiln run. clang decides where the members lie."""

import sys
from pathlib import Path

import numpy as np
from kilntest import case, read, report, run, write

KERNELS = Path.cwd() / "kernels.hsaco"
write("kernels.cl", """
typedef struct { char step; global const short *from; } View;
typedef struct { uchar first; global double *to; short pair[2]; View view; global int *none;
                 char last; } Job;
typedef struct { global int *only; } Wrapper;

kernel void gather(int index, Job job) {
  double values[] = {job.first, job.pair[0], job.pair[1], job.view.from[index * job.view.step],
                     job.none == 0, job.last};
  for (int i = 0; i < 6; ++i) job.to[i] = values[i];
}

kernel void wrapped(Wrapper wrapper) { *wrapper.only = 5; }

kernel void locals(global float *out, local char *a, local float4 *b) {
  local volatile short own[3];
  int i = get_local_id(0);
  own[i] = 1, a[i] = 10 * i, b[i] = 100 * i;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[i] = own[2 - i] + a[2 - i] + b[2 - i].w + 1000 * ((uint)b % 16);
}""")  # fmt: skip
run("kiln", "compile", "kernels.cl", "--std=CL2.0", "-t", "gfx942", "-o", KERNELS)
JOB = "{u8:200, f64[6], i16:-1,2, {i8:2,%s}, null, i8:-3}"


def launch(kernel, *words, threads=1):
    return ("run", KERNELS, kernel, "--grid=1", f"--block={threads}", *words)


def refusal(*words, status=2):
    return run("kiln", *launch(*words), status=status).stderr


@case
def members_lie_where_c_puts_them():
    words = launch("gather", "i32:1", JOB % "i16[]=7,8,9")
    assert run("kiln", *words).stdout == "1.1: f64[6] = 200 -1 2 9 1 -3\n1.3.1: i16[3] = 7 8 9\n"
    assert report(*words)["buffers"] == {"1.1": [200, -1, 2, 9, 1, -3], "1.3.1": [7, 8, 9]}
    assert report(*launch("wrapped", "{i32[1]}"))["buffers"] == {"0.0": [5]}


@case
def buffers_in_a_struct_are_read_and_saved():
    np.save("a,b.npy", np.arange(10, 20, dtype="i2"))
    run("kiln", *launch("gather", "i32:3", JOB % "@a,b.npy", "--save", "out"))
    assert np.load("out/1.1.npy")[3] == 16 and read("out/1.3.1.npy") == read("a,b.npy")
    assert "absent.npy: error" in refusal("gather", "i32:0", JOB % "@absent.npy", status=1)


@case
def mistakes_are_named():
    for word, reason in {
        "{f64[6],i32:1}": ", of 16 bytes, does not fit argument 1 of 'gather', which is: 56-byte",
        "{f64[6]": "must end with its closing brace",
        "{f64[6]},{i8:1}": "braces do not match",
        "{}": "a member is missing",
        "{i8:1,}": "a member is missing",
        "{f64[6],i9:1}": "'i9:1': the types are",
        "{f64[6],4}": "'f64[6],4': write a scalar as",
        "{local:i8[1]}": "cannot hold local memory",
        "{" * 1000 + "i8:1" + "}" * 1000: "nest at most 16 deep",
        "local:64": "as in local:f32[64]",
        "local:i8[1]": "does not fit argument 1",
    }.items():
        assert reason in refusal("gather", "i32:0", word), word
    assert "which is: local memory" in refusal("locals", "f32[3]", "i8[3]", "f32[12]")


@case
def local_memory_is_the_same_on_the_emulator_and_through_hip():
    by_size = ("local:i8[3]", "local:f32[3,4]")
    by_offset = ("u32:6", "u32:16", "--dynamic-shared=58")
    for arguments in (by_size, by_offset):
        words = launch("locals", "f32[3]", *arguments, threads=3)
        for command in (words, ("exec", "--", "kiln", *words, "--device=hip:0")):
            done = run("kiln", *command)
            assert (done.stdout, done.stderr) == ("0: f32[3] = 221 111 1\n", "")


@case
def hip_itself_ignores_the_values_of_local_pointers():
    write("where.cl", """kernel void where(global uint *out, local char *a, local long *b) {
      out[0] = (uint)a, out[1] = (uint)b; }""")  # fmt: skip
    run("kiln", "compile", "where.cl", "-t", "gfx942", "-o", "where.hsaco")
    script = """from ctypes import *
hip, module, kernel = CDLL("libamdhip64.so"), c_void_p(), c_void_p()
out, offset = pointer(c_uint()), c_uint(64)
hip.hipModuleLoad(byref(module), b"where.hsaco")
hip.hipModuleGetFunction(byref(kernel), module, b"where")
hip.hipHostMalloc(byref(out), c_size_t(8), 0)
arguments = (c_void_p * 3)(*map(addressof, (out, offset, offset)))
print(hip.hipModuleLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 128, None, arguments, None), out[:2])"""
    done = run("kiln", "exec", "--", sys.executable, "-c", script)
    assert done.stdout == "0 [0, 8]\n"
    assert "argument 2 of 'where' is a local pointer, whose value HIP ignores" in done.stderr
