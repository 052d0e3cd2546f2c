# RUN: %python %s
# REQUIRES: ptxas, hip
"""The docs' `sh` blocks work as they stand, and their links lead somewhere."""

import os
import re
import shutil
from pathlib import Path

from kilntest import BUILD, SOURCE, case, run, write

PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.M | re.S)


@case
def commands_run():
    ran = set()
    for page in PAGES:
        if script := "".join(blocks(page, "sh")):
            shutil.copytree(SOURCE / "examples", Path(page.stem, "examples"))
            # A page may clear its cache, so those that compile HIP share one that none does.
            shared = {} if "kiln cache" in script else {"KILN_CACHE_DIR": os.path.abspath("shared")}
            variables = {**os.environ, **shared}
            run("bash", "-euxc", script, cwd=page.stem, env=variables)
            ran.add(page.stem)
    assert {"README", "stages", "sources", "patching", "running"} <= ran


@case
def the_output_that_is_shown_is_real():
    shutil.copytree(SOURCE / "examples", "examples")
    for page in (SOURCE / "README.md", SOURCE / "docs/explaining.md"):
        assert run("bash", "-ec", blocks(page, "sh")[0]).stdout == blocks(page, "text")[0]
    page = SOURCE / "docs/checking.md"
    printed = run("bash", "-ec", "exec 2>&1\n" + blocks(page, "sh")[0]).stdout
    assert blocks(page, "text")[0] in printed
    for page in (SOURCE / "docs/tuning.md", SOURCE / "docs/sanitizing.md"):
        printed = run("bash", "-ec", "exec 2>&1\n" + "".join(blocks(page, "sh"))).stdout
        assert all(block in printed for block in blocks(page, "text")), printed


@case
def the_c_example_runs():
    (program,) = blocks(SOURCE / "docs/library.md", "c")
    link = (f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lkiln")
    run("clang", "-Wall", "-Werror", write("a.c", program), f"-I{SOURCE}/include", *link)
    assert '"name": "square"' in run(Path("a.out").absolute(), cwd=SOURCE).stdout


@case
def links_resolve():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}

    linked = set()
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = (page.parent / path).resolve() if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"
            if page.name == "README.md":
                linked.add(target)
    assert linked >= {page.resolve() for page in PAGES[1:]}
