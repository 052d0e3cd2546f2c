#include "Commands.h"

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
    {"info", "Report the kernels of finished binaries", "FILE",
     "AMD code objects or cubins; - for standard input", ForInfo, R"(Examples:
  kiln info kernel.hsaco
  kiln info kernel.cubin --block-size 128 --dynamic-shared 32K --json)",
     runInfo},
    {"cache", "Show, prune or clear the cache", "ACTION",
     "stats, prune or clear", ForCache, R"(Examples:
  kiln cache stats
  kiln cache prune --cache-size 200M)",
     runCache},
    {"targets", "List the chips that kiln compiles for", "", "", 0, "",
     runTargets},
    {"doctor", "Show the tools that were found, and how to get the others", "",
     "", ForDoctor, "", runDoctor},
};

llvm::ArrayRef<CommandInfo> commands() { return table; }

} // namespace kiln
