#include "Commands.h"

#include "Completions.h"

namespace kiln {

constexpr CommandInfo table[] = {
    {"compile", "Compile kernels, and report what was made", "INPUT",
     "HIP, CUDA, OpenCL C, MLIR, LLVM IR, assembly or objects; - for standard "
     "input",
     ForCompile, R"(Examples:
  kiln compile saxpy.mlir -t gfx942,gfx1100,sm_90 -o out/
  kiln compile kernel.ll -t gfx90a:xnack- --emit asm --asm-verbose -o -
  kiln compile kernel.ptx -t sm_90a --log --max-spills 0
  kiln compile kernel.ll -t gfx942 --dump stages --replace stages
  kiln compile square.hip -t gfx942,gfx1100 --emit exe -o square

Options of the groups Tools, Stages and Session, and --skip-opt and --passes,
can also be set as variables: KILN_CACHE_DIR for --cache-dir.)",
     runCompile},
    {"batch", "Compile many kernels, one job to a line", "JOBS",
     "A JSON Lines file; - for standard input", ForCompile,
     R"(Each line is one compile, with any option by its long name:
  {"input": "a.ll", "target": "gfx942", "output": "out/a.hsaco", "opt-level": 2}
Options on the command line are the defaults for every line.

Example:
  kiln batch jobs.jsonl -j 8 --remote-cache redis://cache.example:6379)",
     runBatch},
    {"cc", "Run a build's compiler, and take over its device code", "COMPILER",
     "clang, hipcc or nvcc, and all its arguments", ForCc, R"(Examples:
  kiln cc nvcc -arch=sm_90 -c kernels.cu
  KILN_DUMP=stages KILN_REPLACE=stages make HIPCC="kiln cc hipcc"
  cmake -B build "-DCMAKE_HIP_COMPILER_LAUNCHER=kiln;cc"

Each option can also be set as a variable: KILN_MAX_SPILLS for --max-spills.
kiln-hipcc is the same with hipcc's defaults, for a machine without ROCm.)",
     runCc},
    {"info", "Report the kernels of any GPU binary", "FILE",
     "Device images, or the packages, objects, programs and libraries that "
     "hold them; - for standard input",
     ForInfo, R"(Examples:
  kiln info kernel.cubin --block-size 128 --dynamic-shared 32K --json
  kiln info librocrand.so -t gfx90a --kernel '*philox*' --sort registers
  kiln info libcublas.so --html cublas.html)",
     runInfo},
    {"diff", "Compare two binaries or saved reports, kernel by kernel", "FILE",
     "The old file and the new one", ForDiff, R"(Examples:
  kiln diff old.hsaco new.hsaco --instructions
  kiln diff baseline.json libkernels.so --check)",
     runDiff},
    {"extract", "Write each device image of a binary as a file", "FILE",
     "A file that info reads", ForExtract, R"(Example:
  kiln extract librocrand.so -t gfx90a -o images/)",
     runExtract},
    {"disasm", "Turn a binary into assembly that compiles again", "FILE",
     "A file that info reads", ForDisasm, R"(Examples:
  kiln disasm kernel.hsaco -o kernel.s
  kiln disasm librocrand.so -t gfx90a --kernel '*xorwow*' -o xorwow.s)",
     runDisasm},
    {"patch", "Put edited code into a binary, program or library", "FILE",
     "The file to make a patched copy of", ForPatch, R"(Example:
  kiln disasm square -t gfx942 -o square.s
  kiln patch square --with square.s -o square-edited)",
     runPatch},
    {"check", "Find missing waits and hazards in AMD code, and repair them",
     "FILE", "A file that compile or info reads; - for standard input",
     ForCheck, R"(Examples:
  kiln check edited.s
  kiln check edited.s --fix -o safe.s
  kiln check librocrand.so -t gfx90a --kernel '*philox*')",
     runCheck},
    {"explain", "Tell why a kernel takes its registers, and what would help",
     "FILE", "A file that compile or info reads; - for standard input",
     ForExplain, R"(Examples:
  kiln explain matmul.hip -t gfx942
  kiln explain attention.hsaco --html attention.html)",
     runExplain},
    {"run", "Launch one kernel, on the emulator or a GPU", "ARG",
     "A file that compile or info reads, the kernel's name, and its arguments",
     ForRun,
     R"(Arguments: i32:6 is a scalar; f32[256] is a zeroed buffer; f32[256]=iota,
f32[256]=7, f32[]=1,2,3 and @x.npy are filled ones; {f32[256],i32:6} is a struct;
local:f32[64] is memory for a local pointer of OpenCL C.

Examples:
  kiln run square.hip square --grid 1 --block 64 'f32[8]' 'f32[8]=iota' u32:8
  kiln run sum.hip sum --grid 4 --block 256 'f32[1]' @x.npy --sanitize --profile)",
     runKernel},
    {"exec", "Run a HIP program on the emulator", "PROGRAM",
     "After --, the program and its arguments", ForExec, R"(Examples:
  kiln exec --device emu:gfx1100 -- ./square
  kiln exec --replace binary=edited.hsaco --verify -- ./square
  kiln exec --sanitize -- ./square)",
     runExec},
    {"cache", "Show, prune or clear the cache", "ACTION",
     "stats, prune or clear", ForCache, R"(Examples:
  kiln cache stats
  kiln cache prune --cache-size 200M)",
     runCache},
    {"server", "Show or stop the server that --server starts", "ACTION",
     "status or stop", ForServer, R"(Example:
  KILN_SERVER=1 make -j8 && kiln server status)",
     runServer},
    {"targets", "List the chips that kiln compiles for", "", "", 0, "",
     runTargets},
    {"doctor", "Show the tools that were found, and how to get the others", "",
     "", ForDoctor, "", runDoctor},
    {"completions", "Print a shell's completion script", "SHELL",
     "bash, zsh or fish", 0, R"(Example:
  source <(kiln completions bash))",
     runCompletions},
};

llvm::ArrayRef<CommandInfo> commands() { return table; }

} // namespace kiln
