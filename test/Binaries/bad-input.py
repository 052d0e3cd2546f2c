# RUN: %python %s
"""Damaged and hostile files. test/Unit/ContainersTest.cpp has the sweeps."""

import os
import resource
import struct
from pathlib import Path

from binaries import AMD, archive, build, bundle, compressed, host_object, kernels_of, save
from kilntest import case, read, report, run, write

IMAGE = build("k.hsaco", "gfx90a", {"k": "light"})
GOOD = bundle([(AMD + "gfx90a", IMAGE)])


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (5, 5))


def refusal(data):
    """What info says, within 200 MB and five seconds of processor time."""
    errors = run("kiln", "info", save("bad", data), "-j1", status=1, preexec_fn=capped).stderr
    assert errors.startswith("bad: error: "), errors
    return errors


def changed(data, offset, value):
    return data[:offset] + value + data[offset + len(value) :]


@case
def the_rest_is_listed_and_extracted():
    packed = compressed(GOOD)
    damaged = {
        "needs 4294967295 bytes": changed(GOOD, 40, b"\xff" * 4),
        "hash does not match": changed(packed, 24, b"12345678"),
        "zlib data is damaged": changed(packed, 32, b"junk"),
        "has version 9": changed(packed, 4, b"\x09"),
        "should start at offset": b"junk",
    }
    for cause, middle in damaged.items():
        file = host_object("lib.o", ".hip_fatbin", GOOD + middle + packed)
        found = report("info", file, status=1)
        message = found["diagnostics"][0]["message"]
        assert cause in message and "offset" in message, message
        good = [m["image"]["offset"] for m in found["modules"] if m["kernels"]]
        start = read(file).index(GOOD)
        assert good[0] == start + GOOD.index(IMAGE) and good[-1] == start + len(GOOD + middle)
        written = [m["output"] for m in report("extract", file, "-o", "out", status=1)["modules"]]
        assert read(written[0]) == read(written[-1]) == IMAGE


@case
def a_truncated_library_keeps_its_whole_images():
    whole = read(host_object("lib.o", ".hip_fatbin", GOOD * 3))
    found = report("info", save("cut", whole[: whole.index(GOOD) + 2 * len(GOOD) + 40]), status=1)
    assert len(kernels_of(found)) == 2
    assert "the section table needs" in found["diagnostics"][0]["message"]
    assert "at offset" in refusal(archive([("k/", GOOD)])[:-100])
    assert "at offset" in refusal(IMAGE[:-100])
    assert "empty" in refusal(b"") and "no known format" in refusal(b"\1\0\2\3" * 99)
    assert "thin archive" in refusal(b"!<thin>\n")
    assert "no GPU code" in refusal(read(host_object("plain.o", ".rodata", b"data")))


@case
def an_image_that_contradicts_its_entry():
    found = report("info", save("wrong", bundle([(AMD + "gfx906", IMAGE)])))
    assert "(gfx906, at offset 87) holds code for gfx90a" in found["diagnostics"][0]["message"]
    future = save("future", bundle([(AMD + "gfx9999", changed(IMAGE, 48, b"\xfe"))]))
    assert "does not know" in run("kiln", "info", future, status=1).stderr
    assert "extracted as it is" in run("kiln", "extract", future, "-o", "out").stderr


@case
def limits():
    nested = GOOD
    for _ in range(7):
        nested = archive([("inner/", nested)])
    assert kernels_of(report("info", save("deep", nested))) == [("gfx90a", "k")]
    assert "nested more than 8 deep" in refusal(archive([("inner/", nested)]))

    for claim in (1 << 30, 1 << 40, (1 << 64) - 1):
        assert "which is the limit" in refusal(compressed(GOOD, size=claim))
    assert "expand to more than" in refusal(compressed(GOOD, size=1 << 26) * 1000)
    assert "but its header says" in refusal(compressed(GOOD, size=1 << 26))
    assert "longer than its header says" in refusal(compressed(GOOD + bytes(1 << 24), size=1 << 14))
    assert "does not expand to a bundle" in refusal(compressed(bytes(1 << 24)))
    # Version 1 has no length, so that finding its end takes decompressing it.
    endless = compressed(GOOD + bytes(1 << 24), version=1, size=(1 << 32) - 1)
    assert "which is the limit" in refusal(endless * 300)
    assert "the limit is 250000" in refusal(changed(GOOD, 24, b"\xff" * 8))

    # Many entries that share one large image.
    count, name = 5000, (AMD + "gfx90a").encode()
    entry = struct.pack("<QQQ", 32 + count * (24 + len(name)), 1 << 20, len(name)) + name
    shared = GOOD[:24] + struct.pack("<Q", count) + entry * count + IMAGE.ljust(1 << 20, b"\0")
    assert "expand to more than" in refusal(shared)
    aliases = "".join(f".globl k{n}.kd\n.type k{n}.kd,@object\nk{n}.kd:\n" for n in range(2000))
    write("many.s", f".rodata\n{aliases}.zero 64\n")
    run(
        "llvm-mc",
        "-triple=amdgcn-amd-amdhsa",
        "-mcpu=gfx90a",
        "-filetype=obj",
        "many.s",
        "-o=many.o",
    )
    many = compressed(bundle([(AMD + "gfx90a", read("many.o"))]))
    assert "kernels, which is the limit" in refusal(many * 1000)
    assert "limit" in refusal(b"\1\0" + b"CCOB" * 1_000_000)


@case
def names_never_steer_extract():
    ids = [AMD + "gfx/../../../up", "hip-/tmp/absolute", "hip-..", AMD + "gfx\n\x1b[2J" + "x" * 900]
    inner = bundle([(name, IMAGE) for name in ids])
    save("lib.a", archive([("../../member/", inner), ("/", b"")]))
    done = run("kiln", "extract", "lib.a", "-o", "deep/er/out")
    written = [path for path in Path("deep").rglob("*") if path.is_file()]
    assert [(path.parent, read(path)) for path in written] == [(Path("deep/er/out"), IMAGE)] * 4
    assert sorted(os.listdir()) == ["deep", "lib.a"]
    assert "\x1b" not in done.stdout + done.stderr + run("kiln", "info", "lib.a").stdout


@case
def extract_loses_nothing():
    save("k-gfx90a.hsaco", IMAGE)
    assert "overwrite" in run("kiln", "extract", "k-gfx90a.hsaco", "-o", ".", status=1).stderr
    Path("other").mkdir()
    files = save("same", GOOD), save("other/same", GOOD)
    assert "both give" in run("kiln", "extract", *files, "-o", "out", status=1).stderr
    assert os.listdir("out") == []
    assert "--image" in run("kiln", "extract", save("two", GOOD * 2), "-o", "-", status=2).stderr
    run("sh", "-c", "kiln extract two --image 1 -o - > piped")
    assert read("piped") == IMAGE
