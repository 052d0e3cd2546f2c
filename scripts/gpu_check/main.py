"""Checks kiln on this machine's GPU, and prints a verdict."""

import argparse
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import kiln

from . import figures, loading, programs, results
from .driver import DriverError
from .gpu import Gpu, SkipError, WrongError

Check = Callable[[Gpu], str]
CHECKS: list[Check] = [
    loading.kiln_loads_every_output,
    loading.the_driver_loads_them_by_itself,
    loading.each_jit_variable_acts,
    loading.variables_and_threads_and_shared_memory_work,
    loading.a_fault_is_an_error,
    programs.linked_programs_run,
    programs.patched_programs_run_the_edit,
    figures.figures_equal_the_drivers,
    figures.an_sm_holds_the_reported_warps,
    results.random_kernels_equal_the_host,
    results.triton_kernels_equal_tritons_binaries,
    results.the_emulator_equals_the_gpu,
]
SECONDS_FOR_A_CHECK, LINES_OF_A_FAILURE = 500, 12
SKIPPED = 77


def title_of(check: Check) -> str:
    words = {"jit": "JIT", "sm": "SM", "gpu": "GPU", "triton": "Triton", "tritons": "Triton's",
             "drivers": "driver's"}  # fmt: skip
    return " ".join(words.get(word, word) for word in check.__name__.split("_"))


def say(outcome: str, title: str, detail: object) -> None:
    lines = "\n          ".join(str(detail).splitlines()[:LINES_OF_A_FAILURE])
    print(f"{outcome:8}{title}{': ' if lines else ''}{lines}", flush=True)


def the_device_opens(gpu: Gpu) -> str:
    return f"{gpu.name} is {gpu.target}, driver {gpu.driver.number('DriverGetVersion')}"


def perform(check: Check, device: str, libraries: list[Path], folder: str) -> None:
    os.chdir(folder)
    os.environ["KILN_CACHE_DIR"] = f"{folder}/cache"
    status = 0
    try:
        say("ok", title_of(check), check(Gpu(device, libraries)))
    except SkipError as reason:
        say("skipped", title_of(check), reason)
        status = SKIPPED
    except (WrongError, DriverError, kiln.Error) as error:
        say("FAILED", title_of(check), error)
        status = 1
    os._exit(status)


def status_of(check: Check, device: str, libraries: list[Path]) -> int | None:
    """Each check has a process of its own, since a fault spoils a driver for the whole process."""
    with tempfile.TemporaryDirectory() as folder:
        context = multiprocessing.get_context("fork")
        process = context.Process(target=perform, args=(check, device, libraries, folder))
        process.start()
        process.join(SECONDS_FOR_A_CHECK)
        status = process.exitcode
        process.kill()
        process.join()
    if status is None or status < 0:
        say("FAILED", title_of(check), f"ended by signal {-status}" if status else "out of time")
    return status


def main() -> None:
    parser = argparse.ArgumentParser(prog="check-gpu", description=__doc__)
    present = "hip:0" if Path("/dev/kfd").exists() else "cuda:0"
    parser.add_argument("--device", default=present, help="cuda:N or hip:N (here: %(default)s)")
    parser.add_argument(
        "--only", default="", metavar="WORDS", help="the checks with these in their name"
    )
    parser.add_argument("--figures-of", type=Path, action="append", default=[], metavar="FILE",
                        help="compare the figures of this library's kernels too")  # fmt: skip
    options = parser.parse_args()
    if not options.device.startswith(("cuda:", "hip:")):
        parser.error(f"--device takes cuda:N or hip:N, not '{options.device}'")
    checks = [check for check in CHECKS if options.only in title_of(check)]
    if not checks:
        parser.error(f"no check has '{options.only}' in its name")
    libraries = [file.absolute() for file in options.figures_of]

    if status_of(the_device_opens, options.device, []) != 0:
        sys.exit("Nothing was checked.")
    statuses = [status_of(check, options.device, libraries) for check in checks]
    passed, skipped = statuses.count(0), statuses.count(SKIPPED)
    failed = len(checks) - passed - skipped
    print(f"\n{passed} passed, {failed} failed, {skipped} skipped")
    sys.exit(1 if failed else 0)
