# RUN: %python %s
"""The layer check passes on kiln, and fails on each kind of fault that is planted for it."""

import sys

from kilntest import SOURCE, case, run, write

CHECK = (sys.executable, SOURCE / "scripts/check_layers.py")


def plant(path, code):
    write(path, f"namespace kiln {{\n\n{code}\n\n}} // namespace kiln\n")


def faults():
    return run(*CHECK, status=1).stderr.splitlines()


@case
def kiln_passes():
    run(*CHECK, cwd=SOURCE)


@case
def an_include_may_only_lead_down():
    write("lib/Compile/Plan.cpp", '#include "Binary/Amd/Metadata.h"\n')
    run(*CHECK)
    write("lib/Binary/Amd/Metadata.h", '#include "Compile/Plan.h"\n')
    assert faults() == ["lib/Binary/Amd/Metadata.h: lib/Binary may not include lib/Compile"]


@case
def a_function_is_not_declared_below_its_definition():
    declaration = "llvm::Expected<Plan>\nmakePlan(const Options &options = {}, char end = ')');"
    plant("lib/Compile/Plan.cpp", "llvm::Expected<Plan> makePlan(const Options &, char) {}")
    plant("lib/Compile/Plan.h", declaration)
    run(*CHECK)
    plant("lib/Job/Actions.h", declaration)
    assert faults() == [
        "lib/Job/Actions.h: lib/Job may not declare makePlan(), which lib/Compile defines"
    ]


@case
def nor_is_a_method_an_overload_or_a_class():
    plant("lib/Job/Job.h", "struct Job {\n  int run() const;\n};\nint size(int);\nint size(Job);")
    plant("lib/Job/Job.cpp", "int size(int) { return 0; }")
    plant("lib/Job/Request.h", "struct Settings;")
    plant("lib/Compile/Loading.h", "struct Settings {};")
    plant("tools/kiln/Main.cpp", "int Job::run() const { return 0; }\nint size(Job) { return 1; }")
    assert faults() == [
        "lib/Job/Job.h: lib/Job may not declare Job::run(), which tools/kiln defines",
        "lib/Job/Job.h: lib/Job may not declare size(), which tools/kiln defines",
        "lib/Job/Request.h: lib/Job may not declare Settings, which lib/Compile defines",
    ]


@case
def what_only_looks_like_a_fault_passes():
    plant("lib/Job/Job.h", "// int plan();\ninline int f() { return plan(); }\nint run();")
    plant("lib/Job/Task.h", "struct Task {\n  virtual int plan() = 0;\n};")
    plant("lib/Compile/Plan.cpp", "int plan() {}\nstatic int run() {}")
    plant("lib/Compile/Emit.cpp", "namespace {\nint run() {}\n}")
    run(*CHECK)
