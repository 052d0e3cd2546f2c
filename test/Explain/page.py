# RUN: %python %s
# REQUIRES: chromium, hip, current-libs
"""The page of `explain --html`, in a browser."""

from pathlib import Path

from browser import Browser
from kilntest import case, report, run, write

MARKUP = "</script><img src=x onerror=alert(1)> {{script}}"
SOURCE = f"""#include <hip/hip_runtime.h>
// {MARKUP}
__global__ void k(volatile float *p) {{
  float v[160], x;
#pragma unroll
  for (int i = 0; i < 160; ++i) v[i] = p[i];
#pragma unroll
  for (int i = 0; i < 160; ++i) p[i] = v[159 - i];
  asm volatile("global_load_dword %0, %1, off" : "=v"(x) : "v"(p));
  p[0] = x;
}}
__global__ void small(float *p) {{ *p = 1; }}
"""


def is_quiet():
    complaints = browser.seen("Runtime.exceptionThrown") + browser.seen("Log.entryAdded")
    return complaints == [] and len(browser.seen("Network.requestWillBeSent")) == 1


with Browser() as browser:

    @case
    def source_and_code_are_linked():
        made = report("explain", write("k.hip", SOURCE), "-t", "gfx942", "--html", "k.html")
        peak = made["modules"][0]["kernels"][0]["explanation"]["peak"]
        browser.open("k.html")
        assert browser.texts("#headline")[0].startswith("k for gfx942: 128 registers")
        assert browser.texts("#code .chosen .bar") == [str(peak["registers"])]
        assert browser.texts("#source .linked .faint") == [str(peak["line"])] == ["6"]
        assert browser.texts("#source .row > :last-child")[:-1] == SOURCE.splitlines()
        assert browser.texts("img") == []

        browser.click("#source .row:nth-child(8) .faint")
        assert browser.texts("#code .chosen > :nth-child(3)") == ["8"]
        browser.click("#to-spill")
        assert "of line 6's value" in browser.texts("#code .chosen")[0]
        browser.click("#to-finding")
        assert "insert `s_waitcnt vmcnt(0)`" in browser.texts("#status")[0]
        assert "p[0] = x" in browser.texts("#source .linked.finding")[0]
        before = browser.texts("#code .chosen")
        browser.click("#chart")
        assert browser.texts("#code .chosen") != before
        browser.evaluate("showKernel(1)")
        assert browser.texts("#headline")[0].startswith("small for gfx942")
        assert is_quiet()

    @case
    def only_sources_are_copied_in():
        write("secret", "not for the page\n" * 20)
        source = write("k.hip", SOURCE.replace("// ", '#line 3 "secret"\n// '))
        run("kiln", "explain", source, "-t", "gfx942", "--html", "k.html")
        assert "not for the page" not in Path("k.html").read_text()
        run("kiln", "compile", source, "-t", "gfx942", "-o", "k.hsaco")
        run("kiln", "explain", "k.hsaco", "--html", "bare.html")
        for page in ("k.html", "bare.html"):
            browser.open(page)
            assert "the peak" in browser.texts("#code .chosen")[0]
            assert is_quiet()
