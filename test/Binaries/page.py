# RUN: %python %s
# REQUIRES: chromium
"""The page that --html writes, in a real browser."""

from pathlib import Path

from binaries import AMD, build, bundle, compressed, save
from binaries import module as module_of
from browser import Browser
from kilntest import INPUTS, by_name, case, read, report, run, write

NAMES = "#rows .row > :first-child"
HOSTILE = [
    "</script><script>document.title='taken'</script>",
    "<img src=x onerror=\"document.title='taken'\">",
    "<!--<script>{{script}}&amp;'\\u2028\u2028",
]


def column(number):
    return browser.texts(f"#rows .row > :nth-child({number})")


def sort_by(number):
    browser.click(f"#heading > :nth-child({number}) button")


def templates():
    """Ten kernels, whose names differ in the middle, at the end, or only in their parameters."""
    filler = "N7library21a_rather_long_policy1E", "N7library21a_rather_long_policy2E"
    prefix = "_ZN7library6detail16transform_kernelI"
    symbols = [
        f"{prefix}{filler[0]}{middle}{filler[1]}Li{end}E{last}EEvPf"
        for middle in "fd"
        for end in (128, 256)
        for last in ("", filler[0])
    ]
    symbols += [f"{prefix}{filler[0]}iEEv{parameter}" for parameter in ("Pf", "Pd")]
    return write("k.ll", module_of(dict.fromkeys(symbols, "light")))


def expect_a_quiet_page():
    assert not browser.seen("Runtime.exceptionThrown") and not browser.seen("Log.entryAdded")
    assert len(browser.seen("Network.requestWillBeSent")) == 1


with Browser() as browser:

    @case
    def the_chosen_kernel_is_marked_on_its_curves():
        run("kiln", "compile", INPUTS / "figures.amd.ll", "-t", "gfx90a", "-o", "k.hsaco")
        (module,) = report("info", "k.hsaco", "--html", "k.html")["modules"]
        browser.open("k.html")
        assert browser.texts(NAMES) == list(by_name(module))
        for number, kernel in enumerate(module["kernels"], 1):
            browser.click(f"#rows .row:nth-child({number})")
            waves, block = (kernel["occupancy"][key] for key in ("waves_per_simd", "block_size"))
            assert browser.texts("#name") == [kernel["name"]]
            unit = f"{waves} wave" + "s" * (waves != 1)
            assert browser.texts("figcaption output") == [
                f"{kernel['registers']} per thread: {unit}",
                f"{kernel['shared_bytes']:,} B per block: {unit}",
                f"{block:,} threads: {unit}",
            ]
            on_curve = """[...document.querySelectorAll("svg")].map((svg) => {
              const { cx, cy } = svg.querySelector(".marker");
              const point = new DOMPoint(cx.baseVal.value, cy.baseVal.value);
              return svg.querySelector(".curve").isPointInStroke(point);
            })"""
            assert browser.evaluate(on_curve) == [True] * 3, kernel["name"]
        browser.press("ArrowUp")
        assert browser.texts("#name") == [module["kernels"][-2]["name"]]
        expect_a_quiet_page()

    @case
    def names_stay_text():
        # The assembler would not take these, so they go into the finished file.
        stand_ins = [f"k{n}".ljust(len(name.encode()), "x") for n, name in enumerate(HOSTILE)]
        image = build("k.hsaco", "gfx90a", dict.fromkeys(stand_ins, "light"))
        for stand_in, name in zip(stand_ins, HOSTILE, strict=True):
            image = image.replace(stand_in.encode(), name.encode())
        file = save("<b onclick=x>.bin", bundle([(AMD + "gfx90a", image), (AMD + "gfx<i>", b"?")]))
        run("kiln", "info", file, "--html", "k.html", status=1)
        browser.open("k.html")
        assert browser.texts(NAMES) == HOSTILE and browser.texts("#title") == [file]
        assert "gfx<i>" in browser.texts("#problems li")[0]
        for number, name in enumerate(HOSTILE, 1):
            browser.click(f"#rows .row:nth-child({number})")
            assert browser.texts("#name") == [name]
        assert browser.texts("img, b, i") == [] and len(browser.texts("script")) == 2
        assert browser.evaluate("document.title").startswith(file)
        expect_a_quiet_page()

    @case
    def long_names_can_be_told_apart():
        run("kiln", "compile", templates(), "-t", "gfx90a", "-o", "k.hsaco")
        run("kiln", "info", "k.hsaco", "--html", "k.html")
        browser.open("k.html")
        for width in (1440, 1000):
            screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
            browser.call("Emulation.setDeviceMetricsOverride", **screen)
            names = browser.texts(NAMES)
            assert len(set(names)) == 10 and all(name.startswith("library:") for name in names)
            is_cut = "(cell) => cell.scrollWidth > cell.clientWidth"
            assert not browser.evaluate(f"[...document.querySelectorAll({NAMES!r})].some({is_cut})")
        browser.call("Emulation.clearDeviceMetricsOverride")
        expect_a_quiet_page()

    @case
    def a_hundred_thousand_rows():
        names = {f"k{n:02}_AAAA": "light" for n in range(49)} | {"last_AAAA": "spills"}
        image = build("k.hsaco", "gfx90a", names)
        entries = ([(AMD + "gfx90a", image.replace(b"AAAA", b"%04d" % n))] for n in range(2000))
        save("large", b"".join(compressed(bundle(one)) for one in entries))
        run("kiln", "info", "large", "--html", "k.html")
        browser.open("k.html")
        assert browser.texts("#count") == ["100,000 of 100,000 kernels"]
        # What keeps it quick.
        assert browser.evaluate("document.querySelectorAll('*').length") < 1000
        browser.evaluate("document.getElementById('table').scrollTo(0, 1e9)")
        assert browser.texts(NAMES)[-1] == "last_1999"

        sort_by(5)
        assert browser.texts(NAMES)[:2] == ["last_0000", "last_0001"] and "0" not in column(5)
        sort_by(5)
        assert set(column(5)) == {"0"}
        sort_by(1)
        assert browser.texts(NAMES)[:2] == ["k00_0000", "k00_0001"]
        browser.click("#search")
        browser.call("Input.insertText", text="K07 _123")
        assert browser.texts(NAMES) == [f"k07_123{n}" for n in range(10)]
        assert browser.texts("#count") == ["10 of 100,000 kernels"]
        expect_a_quiet_page()


@case
def where_the_page_goes():
    before = build("k.hsaco", "gfx90a", {"k": "spills"})
    run("kiln", "info", "k.hsaco", "--html", "k.html", "--max-spills", "0", status=3)
    assert not Path("k.html").exists()
    assert "overwrite" in run("kiln", "info", "k.hsaco", "--html", "k.hsaco", status=1).stderr
    assert read("k.hsaco") == before
    run("kiln", "info", "k.hsaco", "--html", "k.html")
    assert run("kiln", "info", "k.hsaco", "--html", "-").stdout.encode() == read("k.html")


@case
def the_tables_tell_long_names_apart_too():
    table = run("kiln", "compile", templates(), "-t", "gfx90a", "-o", "k.hsaco").stdout
    build("none.hsaco", "gfx90a", {"other": "light"})
    for text in (table, run("kiln", "diff", "none.hsaco", "k.hsaco").stdout):
        names = [row.split("gfx90a")[0] for row in text.splitlines() if row.startswith("library")]
        assert len(set(names)) == 10 and max(map(len, names)) < 70, text
