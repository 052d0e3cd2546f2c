# RUN: %python %s
# REQUIRES: ptxas, nvptxcompiler, cuobjdump
"""NVIDIA's figures equal those of `ptxas -v`, for every target that it accepts."""

import re

from kilntest import CUDA, INPUTS, WORKLOADS, by_name, case, code_of, compiled, report, run

PTXAS = CUDA / "bin/ptxas"


def figures_in(log):
    figures = {}
    for entry in log.split("Compiling entry function '")[1:]:

        def number(pattern, entry=entry):
            return int(found[1]) if (found := re.search(pattern, entry)) else 0

        figures[entry.split("'")[0]] = {
            "registers": number(r"Used (\d+) registers"),
            "spill_store_bytes": number(r"(\d+) bytes spill stores"),
            "spill_load_bytes": number(r"(\d+) bytes spill loads"),
            "stack_bytes": number(r"(\d+) bytes stack frame"),
            "shared_bytes": number(r"(\d+) bytes smem"),
        }
    return figures


def compare(source, target):
    ours = compiled(source, "-t", target, "--keep-stages", "-o", "kiln.cubin")
    log = run(PTXAS, "-v", "-arch", target, "kiln.asm.ptx", "-o", "ptxas.cubin").stderr
    assert code_of("kiln.cubin") == code_of("ptxas.cubin")
    theirs, (bare,) = figures_in(log), report("info", "ptxas.cubin")["modules"]
    assert theirs.keys() == by_name(ours).keys() and bare["target"] == target
    for name, figures in theirs.items():
        assert {key: by_name(ours)[name][key] for key in figures} == figures, (target, name)
        no_log = {"spill_store_bytes": None, "spill_load_bytes": None}
        if figures["spill_store_bytes"]:
            # The advice on spills needs the log too.
            assert "spills" in by_name(ours)[name]["occupancy"].pop("next_step")
            del by_name(bare)[name]["occupancy"]["next_step"]
        assert by_name(bare)[name] == by_name(ours)[name] | no_log
    return theirs


@case
def every_target():
    accepted = set(re.findall(r"'(sm_\d+[af]?)'", run(PTXAS, "--help").stdout))
    assert {"sm_90a", "sm_100f"} <= accepted
    for target in sorted(accepted):
        figures = compare(INPUTS / "figures.nv.ll", target)
        assert figures["spills"]["spill_store_bytes"] > 0 == figures["light"]["spill_store_bytes"]
        assert figures["private_array"]["stack_bytes"] == 400
        assert figures["private_array"]["spill_store_bytes"] == 0
        assert figures["tile"]["shared_bytes"] == 4000


@case
def workloads():
    for name in ("tiny", "medium", "large"):
        compare(WORKLOADS / f"{name}.nv.ll", "sm_90")


@case
def library_and_program_agree():
    source = WORKLOADS / "medium.nv.ll"
    assert "ptxas (built in)" in run("kiln", "doctor").stdout
    library = compiled(source, "-t", "sm_90a", "-o", "library.cubin")
    program = compiled(source, "-t", "sm_90a", "--ptxas", PTXAS, "-o", "program.cubin")
    assert code_of("library.cubin") == code_of("program.cubin")
    logs = [re.sub(r"time = .*", "", module["log"]) for module in (library, program)]
    assert logs[0] == logs[1] and "Used" in logs[0]
    usage = run("cuobjdump", "-res-usage", "library.cubin").stdout
    assert f"REG:{library['kernels'][0]['registers']} " in usage
