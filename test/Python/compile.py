# REQUIRES: python-packages, ptxas, hip, iree-compile
# RUN: %venv %s
"""kiln.compile and its results, against the command."""

import os
import pickle
import sys
import warnings
from html.parser import HTMLParser
from pathlib import Path

import kiln
from expect import raises
from kilntest import SOURCE, SQUARE, WORKLOADS, case, compiled, edit, read, run, write

KERNELS = SOURCE / "examples/kernels.mlir"


@case
def every_kind_of_source_gives_the_commands_bytes():
    module = compiled(SQUARE, "-t", "gfx942", "-O2", "--fast-math", "-o", "square.hsaco")
    data = read(SQUARE)
    for source in (SQUARE, data, data.decode(), bytearray(data), memoryview(data), [SQUARE]):
        result = kiln.compile(source, target="gfx942", opt_level=2, fast_math=True, std=None)
        assert result.binary == read("square.hsaco")
    (expected,) = module["kernels"]
    kernel = result.kernels["square"]
    assert vars(kernel.occupancy) == expected.pop("occupancy")
    assert all(getattr(kernel, key) == value for key, value in expected.items())
    assert result.cached and result.target == "gfx942" and result.timings["asm"] > 0
    assert all(getattr(kiln, name) for name in dir(kiln)) and "Device" in dir(kiln)
    assert run("kiln", "--version").stdout.split()[1] == kiln.__version__


@case
def the_annotations_are_the_reports_keys():
    (module,) = kiln.compile(SQUARE, target="gfx942").modules
    kernel = module.kernels["square"]
    for record in (module, kernel, kernel.occupancy):
        assert vars(record).keys() == type(record).__annotations__.keys(), vars(record).keys()


@case
def a_module_of_another_mlir():
    sys.path.append(os.environ["TEST_IREE"])
    from iree.compiler import ir

    with ir.Context():
        module = ir.Module.parse(KERNELS.read_text())
        result = kiln.compile(module, target="gfx942")
    assert result.binary == kiln.compile(KERNELS, target="gfx942").binary


@case
def stages_are_those_of_the_command():
    compiled(SQUARE, "-t", "gfx942", "--keep-stages", "-o", "out.hsaco")
    source = write("square.ll", SQUARE.read_text())
    for options in ({}, {"keep_stages": True}, {"output": "mine.hsaco"}, {"emit": "bundle"}):
        result = pickle.loads(pickle.dumps(kiln.compile(source, target="gfx942", **options)))
        assert list(result.stages) == ["ir", "linked", "optimized", "asm", "object", "binary"]
        assert result.stages["asm"] == Path("out.asm.s").read_text()
        assert result.stages["object"] == read("out.object.o")
    assert [path.name for path in Path().glob("mine*")] == ["mine.hsaco"]
    assert result.binary.startswith(b"__CLANG_OFFLOAD_BUNDLE__")

    text = kiln.compile(source, target="gfx942", emit="asm")
    assert "v_mul_f32" in text.stages["asm"] and "fmul" in text.stages["optimized"]
    raises(kiln.Error, "no binary", lambda: text.binary)
    raises(KeyError, "no stage binary", lambda: text.stages["binary"])
    bitcode = kiln.compile(source, target="gfx942", output="out.bc")
    assert bitcode.stages["optimized"] == read("out.bc")
    raises(KeyError, "keep_stages=True", lambda: bitcode.stages["ir"])
    split = kiln.compile(KERNELS, target="gfx942", split=True)
    assert list(split.stages) == ["ir", "linked", "binary"]

    # Assembly that belongs to other code would be worse than none.
    stale = kiln.compile(source, target="gfx942")
    edit(source, "fmul", "fadd")
    raises(kiln.Error, "has changed", lambda: stale.stages["asm"])


@case
def several_targets():
    result = kiln.compile(KERNELS, target=["gfx942", "sm_90"])
    assert result["sm_90"].binary == kiln.compile(KERNELS, target="sm_90").binary
    assert ".entry saxpy" in result["sm_90"].stages["asm"] and "registers" in result["sm_90"].log
    assert result.kernels["saxpy@sm_90"] == result["sm_90"].kernels["saxpy"]
    assert len(result.kernels) == 4
    raises(kiln.Error, "kernels for gfx942, kernels for sm_90", lambda: result.binary)
    raises(KeyError, "saxpy@gfx942, saxpy@sm_90", lambda: result.kernels["saxpy"])
    raises(KeyError, "there are", lambda: result["gfx90a"])


@case
def source_text_with_defines():
    text = "#include <hip/hip_runtime.h>\n__global__ void fill(int *p) { *p = VALUE; }\n"
    result = kiln.compile(text, target="gfx942", define={"VALUE": 0x1234, "UNUSED": None})
    assert "0x1234" in result.stages["asm"]
    assert result.kernels["fill"].name == "_Z4fillPi"


@case
def the_table_is_the_commands():
    for source, targets in ((KERNELS, "gfx942,sm_90"), (WORKLOADS / "large.amd.ll", "gfx1030")):
        printed = run("kiln", "compile", source, "-t", targets, "-o", "out/").stdout
        result = kiln.compile(source, target=targets)
        assert printed.startswith(str(result) + "\n"), f"{printed}\n{result}"
        assert repr(pickle.loads(pickle.dumps(result))) == str(result)
    many = kiln.compile(WORKLOADS / "many64.amd.ll", target="gfx942", opt_level=0)
    assert repr(many).endswith("and 4 more kernels") and len(str(many).splitlines()) == 65


@case
def names_stay_text():
    name = "<script>&amp;$x$"
    result = kiln.compile(SQUARE, target="gfx942")
    result.report["modules"][0]["kernels"][0]["demangled"] = name
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(result._repr_html_())
    assert name in texts and tags == {"table", "thead", "tbody", "tr", "th", "td", "code"}
    result.report["modules"][0]["kernels"][0]["demangled"] = "\x1b[2J"
    assert "\x1b" not in str(pickle.loads(pickle.dumps(result)))


@case
def failures():
    def fails(text, source=SQUARE, kind=kiln.CompileError, **options):
        return raises(kind, text, lambda: kiln.compile(source, **{"target": "gfx942", **options}))

    broken = SQUARE.read_text().replace("fmul", "fmol")
    error = pickle.loads(pickle.dumps(fails("k.ll:15:8: error", broken, name="k.ll")))
    assert [(one.file, one.line, one.severity) for one in error.diagnostics] == [
        ("k.ll", 15, "error")
    ]
    assert "expected instruction" in error.log and "k.ll:15" in str(error)
    ptx = ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { bogus; }\n"
    assert "ptxas" in fails("bogus", ptx, target="sm_80").log
    assert fails("registers", max_registers=1).modules[0].kernels["square"].registers > 1
    fails("did you mean 'opt-level'", opt_levl=2)
    fails("from 0 to 3", opt_level=7)
    fails("absent.ll", Path("absent.ll"))
    fails("empty", "")
    fails("pass Path(", str(SQUARE))
    fails("not int", 3, TypeError)
    fails("cannot take object", kind=TypeError, passes=object())
    fails("NUL", kind=ValueError, target="gfx942\0x")


@case
def warnings_point_at_the_caller():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = kiln.compile("#warning mind\nkernel void k() {}\n", name="k.cl", target="gfx942")
    assert [(one.category, one.filename) for one in caught] == [(kiln.CompileWarning, __file__)]
    assert "k.cl:1:2: mind" in str(caught[0].message) and result.diagnostics[0].line == 1


@case
def a_session_has_its_own_defaults():
    with kiln.Session(target="gfx1100", cache_dir="own") as session:
        result = session.compile(SQUARE)
        assert not result.cached and any(Path("own").iterdir())
        assert session.compile(SQUARE, target="gfx90a").target == "gfx90a"
    assert "gfx1100" in pickle.loads(pickle.dumps(result)).stages["asm"]
    raises(kiln.CompileError, "unknown option", lambda: kiln.Session(job=1).compile(SQUARE))
