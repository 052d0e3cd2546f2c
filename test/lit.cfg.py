# ruff: noqa: F821 (lit defines `config` and `lit_config`)
import ctypes.util
import os
import shutil
import sys
from pathlib import Path

import lit.formats

tests = Path(__file__).parent
deps = tests.parent / ".deps"
cuda = Path(config.cuda_root)

config.name = "kiln"
config.suffixes = [".test", ".py", ".mlir", ".ll"]
config.excludes = ["Helpers", "Inputs", "Unit", "lit.cfg.py", "lit.local.cfg"]
config.test_source_root = str(tests)
config.test_exec_root = f"{config.build}/test"
# Each test starts in an empty folder, with an empty cache.
config.test_format = lit.formats.ShTest(
    execute_external=True,
    preamble_commands=[
        "rm -rf %t %t.temp && mkdir -p %t %t.temp && cd %t",
        "export KILN_CACHE_DIR=%t/cache TMPDIR=%t.temp XDG_RUNTIME_DIR=%t.temp",
    ],
)

paths = {
    "SOURCE": tests.parent,
    "BUILD": config.build,
    "WORKLOADS": f"{config.build}/test/workloads",
    "INPUTS": tests / "Inputs",
    "CUDA": cuda,
    "CURRENT_LIBS": deps / "rocm/lib/amdgcn/bitcode",
    "CORPUS": deps / "corpus",
    "CLANG_23": deps / "clang-23/bin/clang-23",
    "ROCRAND": Path("/usr/lib/x86_64-linux-gnu/librocrand.so.1"),
    "OLD_LIBS": "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode",
}
for name, path in paths.items():
    config.environment[f"TEST_{name}"] = str(path)
    config.substitutions.append((f"%{{{name.lower()}}}", str(path)))
config.substitutions.append(("%venv", f"{deps}/venv/bin/python -B"))
config.substitutions.append(("%python", f"{sys.executable} -B"))

folders = [f"{config.build}/bin", tests / "Helpers", config.llvm_tools, cuda / "bin"]
folders += [deps / "cuda/bin", deps / "iree/iree/compiler/_mlir_libs"]
path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
packages = f"{tests}/Helpers:{config.build}/python"
config.environment.update(PATH=path, PYTHONPATH=packages, LC_ALL="C.UTF-8")
for name in ("CUDA_PATH", "CUDA_HOME", "KILLS", "SEEDS"):
    if name in os.environ:
        config.environment[name] = os.environ[name]

tools = ("clang-offload-bundler", "cuobjdump", "flatc", "iree-compile", "make", "redis-server")
features = {
    "ptxas": (cuda / "bin/ptxas").exists(),
    "nvptxcompiler": Path(config.build, "libexec/kiln/nvptxcompiler.so").exists(),
    "current-libs": paths["CURRENT_LIBS"].exists(),
    "old-libs": Path(paths["OLD_LIBS"]).exists(),
    "hip": Path("/usr/include/hip/hip_runtime.h").exists(),
    "libclc": Path("/usr/lib/clc/nvptx64--nvidiacl.bc").exists(),
    "corpus": (paths["CORPUS"] / ".made").exists(),
    "clang-23": paths["CLANG_23"].exists(),
    "numpy": all(any(deps.glob(f"venv/lib/*/*/{name}")) for name in ("numpy", "ml_dtypes")),
    "triton": (deps / "triton-3.9/triton").exists(),
    "rocprim": Path("/usr/include/rocprim").exists(),
    "rocrand": paths["ROCRAND"].exists(),
    "comgr": ctypes.util.find_library("amd_comgr"),
    **{tool: shutil.which(tool, path=path) for tool in tools},
}


def need(config, feature, present):
    """Declares a tool that tests require. A folder's lit.local.cfg may call it too."""
    if present:
        config.available_features.add(feature)
    elif os.environ.get("CI"):
        lit_config.error(f"{feature} is missing, and in CI no test may skip; run scripts/setup")
    else:
        lit_config.warning(f"{feature} is missing, so the tests that need it are skipped")


# lit pickles each configuration, and pickle finds a function by its module and name.
sys.modules[need.__module__].need = config.need = need
for feature, present in features.items():
    need(config, feature, present)
