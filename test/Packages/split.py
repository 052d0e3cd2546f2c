# RUN: %python %s
# REQUIRES: hip, current-libs
"""--split divides what clang makes of HIP and OpenCL files, and the parts still work as one."""

from kilntest import case, edit, result_of, run, savings, write

SPLIT = ("-t", "gfx90a", "--split")
PROGRAM = """#include <hip/hip_runtime.h>
#include <cstdio>
__device__ int total[64];
__constant__ int factors[2] = {2, 3};
__global__ void fill() { total[threadIdx.x] = factors[blockIdx.x] * 10; }
__global__ void add() { total[threadIdx.x] += factors[1] + blockDim.x; }
int main() {
  int chosen[2] = {4, 5}, got[64];
  (void)hipMemcpyToSymbol(HIP_SYMBOL(factors), chosen, sizeof chosen);
  fill<<<1, 64>>>();
  add<<<1, 64>>>();
  (void)hipMemcpyFromSymbol(got, HIP_SYMBOL(total), sizeof got);
  printf("%d", got[63]);
}"""
OPENCL = """constant sampler_t nearest = CLK_FILTER_NEAREST;
constant int table[3] = {5, 6, 7};
int look_up(int i) { return table[i % 3]; }
kernel void first(global int *p) { *p = look_up(get_global_id(0) + 1); }
kernel void second(global int *p) { *p = look_up(get_local_size(0) + 1); }
kernel void reads(read_only image2d_t in, global float4 *p) { *p = read_imagef(in, nearest, 0); }
kernel void too(read_only image2d_t in, global float4 *p) { *p = read_imagef(in, nearest, 1); }
""".replace("nearest, ", "nearest, (int2)")


@case
def hip_kernels_share_their_variables_across_parts():
    request = (write("k.hip", PROGRAM), *SPLIT, "--code-object-version=4", "--emit=exe", "-o", "k")
    said = savings(*request)
    assert "--split made 3 parts; 0 came" in said and "tied" not in said
    assert run("kiln", "exec", "--", "./k").stdout == "109"
    edit("k.hip", "* 10", "* 100")
    # The part with the variables also has the mark of the source, and changes with it.
    assert "--split made 3 parts; 1 came" in savings(*request)
    assert run("kiln", "exec", "--", "./k").stdout == "469"


@case
def opencl_kernels_share_tables_and_samplers():
    said = savings(write("k.cl", OPENCL), *SPLIT, "-o", "out")
    assert "--split made 5 parts" in said and "tied" not in said
    assert result_of("out", "first", "i32[1]") == ["6"]
    assert result_of("out", "second", "i32[1]") == ["7"]
