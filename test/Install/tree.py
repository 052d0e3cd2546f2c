# REQUIRES: pkg-config, dpkg-shlibdeps, make, hip, ptxas, current-libs
# RUN: %python %s
"""An installed tree, moved elsewhere; the same in a wheel's layout; and CPack's packages."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from kilntest import BUILD, CUDA, INPUTS, SOURCE, SQUARE, WORKLOADS, case, edit, read, run, write

CONSUMER = Path(__file__).parent / "consumer"
PREFIX = Path("moved [here]").absolute()

run("cmake", "--install", BUILD, "--prefix", "first", "--strip")
Path("first").rename(PREFIX)
for name in ("CUDA_PATH", "CUDA_HOME", "PYTHONPATH"):
    os.environ.pop(name, None)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def found_by_doctor(command):
    rows = re.findall(r"^(\S.*?) +(?:ok|found) +(/.*)", run(command, "doctor").stdout, re.M)
    return {tool: Path(path) for tool, path in rows}


@case
def the_tree_stands_alone():
    helpers = {path.name for path in (BUILD / "libexec/kiln").iterdir()}
    local = {"deps", "ptxas-of-same-release", "nvptxcompiler.so"}
    assert {path.name for path in (PREFIX / "libexec/kiln").iterdir()} == helpers - local | {
        "device-libs"
    }
    for path in map(PREFIX.joinpath, files_in(PREFIX)):
        assert path.resolve().is_relative_to(PREFIX)
        data = read(path)
        assert bytes(SOURCE) not in data and bytes(BUILD) not in data, path
        if data.startswith(b"\x7fELF") and path.name != "libKilnMLIR.so":
            for library in re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", path).stdout):
                is_glibc = re.match(r"(libc|libm|ld-linux-x86-64)\.so", library)
                assert is_glibc or (path.parent / library).exists(), (path, library)
    assert "[libkiln.so.0]" in run("readelf", "-d", PREFIX / "lib/libkiln.so").stdout


@case
def the_command_and_the_plugin():
    kiln = PREFIX / "bin/kiln"
    for command, output in ((kiln, "installed"), ("kiln", "built")):
        run(
            command,
            "compile",
            WORKLOADS / "medium.amd.ll",
            "-t",
            "gfx1100",
            "-o",
            output,
            "--no-cache",
        )
    assert read("installed") == read("built")
    if not Path("/opt/rocm").exists():
        assert found_by_doctor(kiln)["AMD device libraries"].is_relative_to(PREFIX)
    run(
        kiln,
        "compile",
        SOURCE / "examples/square.hip",
        "-t",
        "gfx942",
        "--emit",
        "exe",
        "-o",
        "square",
    )
    assert "PASSED!" in run(kiln, "exec", "--", "./square").stdout
    assert str(PREFIX / "lib/libkiln.so.0") in run("ldd", PREFIX / "lib/libKilnMLIR.so").stdout


@case
def c_with_pkg_config():
    Path("prefix").symlink_to(PREFIX)
    variables = {**os.environ, "PKG_CONFIG_PATH": "prefix/lib/pkgconfig"}
    flags = shlex.split(
        run("pkg-config", "--cflags", "--libs", "kiln >= 0.1", env=variables).stdout
    )
    run("gcc", "-std=c99", "-Wall", "-Werror", CONSUMER / "square.c", *flags, "-o", "square")
    printed = run("./square", SQUARE, env={**os.environ, "LD_LIBRARY_PATH": "prefix/lib"}).stdout
    assert '"waves_per_simd": 8' in printed and printed.endswith("values: 9 16\n")


@case
def cpp_with_cmake():
    # CMake's own files cannot lie under a name with brackets.
    shutil.copytree(PREFIX, "a prefix", symlinks=True, copy_function=os.link)
    shutil.copytree(CONSUMER, "my project")
    for generator, factor in (("Ninja", 3), ("Unix Makefiles", 5)):
        prefix = f"-DCMAKE_PREFIX_PATH={Path('a prefix').absolute()}"
        run("cmake", "-S", "my project", "-B", generator, "-G", generator, prefix)
        run("cmake", "--build", generator)
        assert "Compiling" not in run("cmake", "--build", generator).stdout
        edit("my project/headers/factor.h", str(factor), str(factor + 2))
        run("cmake", "--build", generator)
        printed = run(f"{generator}/consumer").stdout
        assert '"target": "gfx942"' in printed and '"target": "gfx1100"' in printed
        assert printed.endswith(
            f"values: {' '.join(str((factor + 2) * x + 2) for x in (1, 2, 3, 4))}\n"
        )

    edit("my project/CMakeLists.txt", "NAME scaleKernels", "NAME scale-kernels")
    assert "takes a C identifier" in run("cmake", "Ninja", status=1).stderr


@case
def as_a_wheel_lays_it_out():
    packages = Path("env [1]/lib/python3.99/site-packages").absolute()
    shutil.copytree(PREFIX, packages / "kiln", symlinks=True, copy_function=os.link)
    shutil.copytree(SOURCE / "python/kiln", packages / "kiln", dirs_exist_ok=True)
    Path("env [1]/bin").mkdir()
    launcher = shutil.copy(BUILD / "python/scripts/kiln", "env [1]/bin")

    # NVIDIA's wheels win over the system's toolkit, but only with the parts that they have.
    wheels = packages / "nvidia/cu13"
    write(wheels / "include/cuda_runtime.h", "#error only the runtime's wheel is here\n")
    for name in ("bin/ptxas", "nvvm/libdevice/libdevice.10.bc"):
        (wheels / name).parent.mkdir(parents=True)
        (wheels / name).symlink_to(CUDA / name)
    found = found_by_doctor(launcher)
    assert found["compiler"].is_relative_to(packages)
    assert found["ptxas"].is_relative_to(wheels) and found["libdevice"].is_relative_to(wheels)
    assert f"{wheels}\n" not in run(launcher, "doctor").stdout

    variables = {**os.environ, "PYTHONPATH": str(packages)}
    program = "import kiln, sys; print(kiln.compile(sys.stdin.read(), target='sm_90'))"
    source = (INPUTS / "square.nv.ll").read_text()
    assert "sm_90" in run(sys.executable, "-c", program, input=source, env=variables).stdout
    assert run(sys.executable, "-m", "kiln", "--version", env=variables).stdout.startswith("kiln 0")
    shutil.rmtree(packages)
    assert "python -m kiln" in run(launcher, status=1).stderr


@case
def packages():
    # Compressing the worker would take most of this test's time.
    run(
        "cpack",
        "--config",
        BUILD / "CPackConfig.cmake",
        "-G",
        "DEB",
        "-B",
        Path.cwd(),
        "-D",
        "CPACK_DEBIAN_COMPRESSION_TYPE=zstd",
    )
    (deb,) = Path().glob("kiln_*.deb")
    assert re.fullmatch(
        r"libc6 \(>= [\d.]+\)(, lib(gcc-s1|stdc\+\+6) \S+ \S+)*\n",
        run("dpkg-deb", "-f", deb, "Depends").stdout,
    )
    run("dpkg-deb", "-x", deb, "root")
    assert files_in(Path("root/usr")) == files_in(PREFIX)
    assert "square" in run("root/usr/bin/kiln", "compile", SQUARE, "-t", "gfx942").stdout
    shutil.rmtree("_CPack_Packages")
