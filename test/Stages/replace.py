# RUN: %python %s
# REQUIRES: ptxas
import os
import shutil
from pathlib import Path

from kilntest import (
    INPUTS,
    SOURCE,
    SQUARE,
    WORKLOADS,
    Library,
    case,
    code_of,
    compiled,
    edit,
    read,
    run,
    write,
)

AMD = (SQUARE, "-t", "gfx942", "-o", "out")
NVIDIA = (INPUTS / "square.nv.ll", "-t", "sm_80", "-o", "out")
BOTH_WAYS = ("--dump", "d", "--replace", "d")


def dumped(stage, target="*"):
    (path,) = Path("d").glob(f"*/{target}/?-{stage}.*")
    return path


def kiln(*words, **options):
    return run("kiln", "compile", *words, **options).stderr


def stages(module):
    return [replaced["stage"] for replaced in module["replaced"]]


def multiplies():
    return "v_mul_f32" in run("llvm-objdump", "-d", "out").stdout


@case
def an_unedited_dump_forced_back_gives_the_same_bytes():
    for source, count in (("medium.amd.mlir", 6), ("large.amd.mlir", 6), ("medium.nv.mlir", 5)):
        shutil.rmtree("d", ignore_errors=True)
        kiln(WORKLOADS / source, "-o", "plain")
        kiln(WORKLOADS / source, "--dump", "d", "-o", "out")
        files = sorted(Path("d").glob("*/*/?-*"))
        assert len(files) == count and read("out") == read("plain")
        for file in files:
            stage = file.stem[2:]
            module = compiled(WORKLOADS / source, "--replace", f"{stage}={file}", "-o", "out")
            assert stages(module) == [stage] and read("out") == read("plain"), file


@case
def an_edit_at_each_text_stage_shows_in_the_binary():
    for request, multiply, add in ((AMD, "v_mul_f32", "v_add_f32"), (NVIDIA, "mul.rn", "add.rn")):
        write("added.ll", request[0].read_text().replace("fmul", "fadd"))
        kiln("added.ll", *request[1:])
        added = code_of("out")
        for stage in ("ir", "linked", "optimized", "asm"):
            shutil.rmtree("d", ignore_errors=True)
            assert stages(compiled(*request, *BOTH_WAYS)) == [] and code_of("out") != added
            edit(dumped(stage), *((multiply, add) if stage == "asm" else ("fmul", "fadd")))
            edited = read(dumped(stage))
            for _ in ("cold", "cached"):
                assert f"{dumped(stage)}: note: replaces the stage '{stage}'" in kiln(
                    *request, *BOTH_WAYS
                )
                assert code_of("out") == added and read(dumped(stage)) == edited
                assert read(dumped("binary")) == read("out")
            assert f'"stage": "{stage}"' in (dumped(stage).parent / "report.json").read_text()


@case
def a_warm_cache_changes_nothing_and_stays_clean():
    kiln(*AMD)
    plain = read("out")
    kiln(*AMD, "--dump", "d")
    shutil.rmtree("d")
    assert compiled(*AMD, "--dump", "d")["cached"]
    edit(dumped("asm"), "v_mul_f32", "v_add_f32")
    assert not compiled(*AMD, "--replace", "d")["cached"] and not multiplies()
    assert compiled(*AMD)["cached"] and read("out") == plain


@case
def the_latest_edit_wins_and_no_edit_is_overwritten():
    kiln(*AMD, "--dump", "d")
    edit(dumped("ir"), "fmul", "fsub")
    edit(dumped("asm"), "v_mul_f32", "v_add_f32")
    edits = read(dumped("ir")), read(dumped("asm"))
    assert f"{dumped('ir')}: warning: this replacement is not used, because" in kiln(
        *AMD, *BOTH_WAYS
    )
    assert "v_add_f32" in run("llvm-objdump", "-d", "out").stdout
    kiln(*AMD, *BOTH_WAYS, "--strict-replace", status=1)
    assert kiln(*AMD, "--dump", "d", "-O1").count("is kept, but not used") == 2 and multiplies()
    assert (read(dumped("ir")), read(dumped("asm"))) == edits


@case
def a_file_without_a_record_counts_as_edited():
    kiln(*AMD, "--dump", "d")
    folder = Path("mine", *dumped("asm").parts[1:-1])
    write(folder / "9-asm.s", dumped("asm").read_text())
    write(folder / "9-asm.s~", "an editor's backup")
    assert stages(compiled(*AMD, "--replace", "mine", "--strict-replace")) == ["asm"]


@case
def an_unused_replacement_is_reported():
    shutil.copy(SQUARE, "square.ll")
    request = ("square.ll", *AMD[1:])
    kiln(*request, "--dump", "d")
    edit(dumped("asm"), "v_mul_f32", "v_add_f32")
    assert "target or stage that is not built" in kiln(
        *request, "--replace", "d", "-t", "gfx900", "--emit", "ir", "-o", "ir"
    )
    edit("square.ll", "256", "128")
    assert "another version of the input" in kiln(*request, "--replace", "d") and multiplies()
    write("out", "kept")
    assert "error: this replacement is not used" in kiln(
        *request, "--replace", "d", "--strict-replace", status=1
    )
    assert read("out") == b"kept"
    assert "no module is named 'square'" in kiln(*NVIDIA, "--replace", "d")
    assert "its path is not" in kiln(*request, "--replace", dumped("asm").parent)
    assert "the stage 'asm'" in kiln(*request, "--replace", f"asm={dumped('asm')}", "--emit", "ir")
    assert "unknown stage 'isa'" in kiln(*request, "--replace", "isa=x.s", status=2)
    assert "absent.s: error: cannot read" in kiln(*request, "--replace", "asm=absent.s", status=1)
    assert "is no folder" in kiln(*request, "--replace", "absent", status=1)


@case
def a_replacement_that_does_not_fit_is_refused():
    for request, other in ((AMD, "gfx1100"), (NVIDIA, "sm_90")):
        text = request[0].read_text()
        variants = {
            "lacks the kernel 'square'; it adds 'cube'": (
                text.replace("@square", "@cube"),
                request[2],
            ),
            "arguments of kernel 'square': it had 2": (
                text.replace("%in)", "%in, i32 %n)"),
                request[2],
            ),
            f"for {other}, but the target is {request[2]}": (text, other),
        }
        for message, (variant, target) in variants.items():
            shutil.rmtree("d", ignore_errors=True)
            kiln(write("variant.ll", variant), "-t", target, "--dump", "d", "-o", "variant")
            for file in Path("d").glob("*/*/?-*"):
                error = kiln(*request, "--replace", f"{file.stem[2:]}={file}", status=1)
                assert error.startswith(str(file)) and message in error, error
    assert "cannot replace the stage 'asm'" in kiln(*AMD, "--replace", f"asm={SQUARE}", status=1)
    write(
        "retyped.ll",
        (WORKLOADS / "tiny.amd.ll")
        .read_text()
        .replace("i32 noundef %3)", "i64 noundef %x)")
        .replace(", %3\n", ", 5\n"),
    )
    error = kiln(WORKLOADS / "tiny.amd.ll", *AMD[1:], "--replace", "ir=retyped.ll", status=1)
    assert "argument 3 was i32 and is now i64" in error


@case
def one_file_among_several_targets_goes_where_it_fits():
    request = (SOURCE / "examples/kernels.mlir", "-t", "gfx942,gfx1100,sm_80", "-o", "all")
    kiln(*request, "--dump", "d")
    for stage in ("optimized", "asm"):
        notes = kiln(*request, "--replace", f"{stage}={dumped(stage, 'gfx1100')}")
        assert notes.count("note:") == 1 and "for gfx1100" in notes


@case
def edited_ir_may_outdate_use_lists_and_call_new_library_functions():
    kiln(*AMD, "--dump", "d")
    edit(dumped("optimized"), "fmul float %x, %x", "call float @__ocml_exp_f32(float %x)")
    edit(
        dumped("optimized"),
        "ret void\n}",
        "ret void\n  uselistorder float %x, { 1, 0 }\n}\ndeclare float @__ocml_exp_f32(float)",
    )
    kiln(*AMD, "--replace", "d")
    assert "v_exp_f32" in run("llvm-objdump", "-d", "out").stdout


@case
def a_failed_compile_dumps_the_stages_before_the_failure():
    kiln(INPUTS / "bad/unselectable.ll", "-t", "gfx1100", "--dump", "d", status=1)
    assert [path.name for path in sorted(Path("d").glob("*/*/?-*"))][-1] == "3-optimized.ll"


@case
def variables_work_in_any_program():
    def in_a_program(**variables):
        os.environ.update(variables)
        with Library(target="gfx942") as library:
            for name in variables:
                del os.environ[name]
            return library.compile(SQUARE, output="out")

    in_a_program(KILN_DUMP="d")
    edit(dumped("asm"), "v_mul_f32", "v_add_f32")
    _, report, _ = in_a_program(KILN_REPLACE="d", KILN_STRICT_REPLACE="1")
    assert stages(report["modules"][0]) == ["asm"] and not multiplies()
    write("added.ll", SQUARE.read_text().replace("fmul", "fadd"))
    in_a_program(KILN_REPLACE="ir=added.ll", KILN_SKIP_OPT="true", KILN_DUMP="e")
    assert not multiplies() and "mul i32" in next(Path("e").glob("*/*/3-*")).read_text()


@case
def a_dump_of_version_1_still_opens():
    shutil.copytree(INPUTS / "formats/dump-1", "d")
    module = compiled(INPUTS / "formats/square.ll", *AMD[1:], *BOTH_WAYS, "--strict-replace")
    assert stages(module) == ["optimized"] and not multiplies()
    edit(dumped("ir").parent / ".kiln-dump.json", '"version": 1', '"version": 2')
    assert "a later release" in kiln(INPUTS / "formats/square.ll", *AMD[1:], *BOTH_WAYS, status=1)


@case
def a_record_of_endless_depth_is_only_damaged():
    kiln(*AMD, *BOTH_WAYS)
    write(dumped("ir").parent / ".kiln-dump.json", "[" * 1_000_000)
    assert "the record is damaged" in kiln(*AMD, *BOTH_WAYS, status=1)
