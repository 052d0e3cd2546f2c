"""Checks that `kiln disasm` and `kiln compile` give AMD code back unchanged.

usage: check_round_trip.py FILE_OR_FOLDER... [--kiln PROGRAM] [--jobs N] [--every N]

Each AMD code object, bare or in a bundle, program or library, is disassembled and built again.
The two are compared with a reader that shares no code with kiln or LLVM: the bytes of every
function and kernel descriptor, all other loaded bytes, exported symbols, relocations, metadata and
the ELF header's target. Needs nothing but Python; compressed bundles need the `zstd` program.
"""

import argparse
import mmap
import struct
import subprocess
import sys
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"
EM_AMDGPU = 224
SHT_PROGBITS, SHT_SYMTAB, SHT_RELA, SHT_NOTE, SHT_NOBITS, SHT_DYNSYM = 1, 2, 4, 7, 8, 11
SHT_INIT_ARRAY, SHT_FINI_ARRAY = 14, 15
SHF_ALLOC = 2
STT_OBJECT, STT_FUNC = 1, 2
NT_AMDGPU_METADATA = 32

Bytes = bytes | mmap.mmap


class Section(NamedTuple):
    name: str
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int


class Symbol(NamedTuple):
    name: str
    type: int
    binding: int
    section: int
    address: int
    size: int


def string_at(data: Bytes, offset: int) -> str:
    return data[offset : data.find(b"\0", offset)].decode(errors="replace")


def sections_of(data: Bytes) -> list[Section]:
    start, count, names = struct.unpack_from("<Q12xHH", data, 40)
    rows = [struct.unpack_from("<IIQQQQI", data, start + 64 * index) for index in range(count)]
    return [Section(string_at(data, rows[names][4] + row[0]), *row[1:]) for row in rows]


class CodeObject:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.sections = sections_of(data)

    def content(self, section: Section) -> bytes:
        return b"" if section.type == SHT_NOBITS else self.data[section.offset :][: section.size]

    def of_type(self, *types: int) -> list[Section]:
        return [section for section in self.sections if section.type in types]

    def symbols(self, table: Section) -> list[Symbol]:
        names = self.sections[table.link].offset
        return [
            Symbol(string_at(self.data, names + name), info & 15, info >> 4, *rest)
            for name, info, *rest in struct.iter_unpack("<IBxHQQ", self.content(table))
        ]

    def bytes_of(self, symbol: Symbol) -> bytes:
        """Hand-written functions have no size, and then count to the end of their section."""
        section = self.sections[symbol.section]
        start = section.offset + symbol.address - section.address
        return self.data[
            start : start + symbol.size if symbol.size else section.offset + section.size
        ]

    def notes(self) -> Iterator[bytes]:
        for section in self.of_type(SHT_NOTE):
            content, at = self.content(section), 0
            while at < len(content):
                owner, size, kind = struct.unpack_from("<III", content, at)
                at += 12 + (owner + 3 & ~3)
                if kind == NT_AMDGPU_METADATA:
                    yield content[at : at + size]
                at += size + 3 & ~3

    def facts(self) -> dict[tuple[str, str], object]:
        """All that has to survive, by kind and name."""
        facts: dict[tuple[str, str], object] = {
            ("header", "target"): (self.data[7:9], self.data[48:52]),
            ("metadata", "note"): list(self.notes()),
        }
        for table in self.of_type(SHT_DYNSYM, SHT_SYMTAB):
            for symbol in self.symbols(table):
                is_defined = 0 < symbol.section < len(self.sections)
                if is_defined and symbol.type == STT_FUNC:
                    facts.setdefault(("function", symbol.name), self.bytes_of(symbol))
                if is_defined and symbol.type == STT_OBJECT and symbol.name.endswith(".kd"):
                    facts["descriptor", symbol.name] = self.bytes_of(symbol)
                if table.type == SHT_DYNSYM:
                    facts["export", symbol.name] = symbol._replace(section=is_defined)
        for section in self.of_type(SHT_PROGBITS, SHT_NOBITS, SHT_INIT_ARRAY, SHT_FINI_ARRAY):
            is_rebuilt = section.name.startswith((".relro_padding", ".eh_frame"))
            if section.flags & SHF_ALLOC and section.size and not is_rebuilt:
                facts["section", section.name] = (section.size, self.content(section))
        for section in self.of_type(SHT_RELA):
            symbols = self.symbols(self.sections[section.link])
            for at, _, index, addend in struct.iter_unpack("<QIIq", self.content(section)):
                symbol = symbols[index]
                facts["relocation", hex(at)] = (
                    symbol.address + addend,
                    "" if symbol.section else symbol.name,
                )
        return facts


def differences(original: bytes, rebuilt: bytes) -> list[str]:
    before, after = CodeObject(original).facts(), CodeObject(rebuilt).facts()
    # Functions that had no symbol get one.
    keys = before.keys() | {key for key in after if key[0] != "function"}
    return sorted(" ".join(key) for key in keys if before.get(key) != after.get(key))


def is_code_object(data: Bytes) -> bool:
    return data[:4] == b"\x7fELF" and struct.unpack_from("<HH", data, 16) == (3, EM_AMDGPU)


def bundled(data: Bytes, start: int, end: int) -> Iterator[bytes]:
    """The code objects of the bundles in a stretch of `data`, which zeros may separate."""
    while start < end:
        if data[start : start + 4] == b"CCOB":
            version, method = struct.unpack_from("<HH", data, start + 4)
            header, field = (32, "<Q") if version == 3 else (24, "<I")
            (size,) = struct.unpack_from(field, data, start + 8)
            payload = data[start + header : start + size]
            plain = zlib.decompress(payload) if method == 0 else unzstd(payload)
            yield from bundled(plain, 0, len(plain))
        elif data[start : start + len(BUNDLE)] == BUNDLE:
            (count,), at, size = struct.unpack_from("<Q", data, start + 24), start + 32, 32
            for _ in range(count):
                offset, length, name = struct.unpack_from("<QQQ", data, at)
                at, size = at + 24 + name, max(size, offset + length)
                if is_code_object(image := data[start + offset : start + offset + length]):
                    yield image
        else:
            size = 1
        start += size


def unzstd(payload: bytes) -> bytes:
    return subprocess.run(["zstd", "-d"], input=payload, capture_output=True, check=True).stdout


def code_objects(path: Path) -> Iterator[bytes]:
    if path.stat().st_size < 64:
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        if is_code_object(data):
            yield data[:]
        elif data[:6] == b"\x7fELF\2\1":
            for section in sections_of(data):
                if section.name.startswith(".hip_fatbin") and section.type == SHT_PROGBITS:
                    yield from bundled(data, section.offset, section.offset + section.size)
        elif data[:4] in (b"CCOB", BUNDLE[:4]):
            yield from bundled(data, 0, len(data))


def check(kiln: str, name: str, image: bytes) -> Counter[str]:
    counts = Counter(kind for kind, _ in CodeObject(image).facts())
    with tempfile.TemporaryDirectory() as scratch:
        original, text, rebuilt = (Path(scratch, name) for name in ("a.hsaco", "a.s", "b.hsaco"))
        original.write_bytes(image)
        for action, source, output in (("disasm", original, text), ("compile", text, rebuilt)):
            command = [kiln, action, str(source), "-o", str(output), "--no-cache"]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
            if done.returncode != 0:
                faults = [f"{action} failed: {done.stderr.strip()}"]
                break
        else:
            faults = differences(image, rebuilt.read_bytes())
            assembly = text.read_bytes()
            counts["raw"] = assembly[: assembly.find(b".amdhsa_kernel")].count(b" ; ")
    if faults:
        print(f"{name}: {len(faults)} differ: {'; '.join(faults[:3])}", flush=True)
    return counts + Counter(image=1, failed=bool(faults))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--kiln", default=str(Path(__file__).parents[1] / "build/bin/kiln"))
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--every", type=int, default=1, help="check only every Nth code object")
    arguments = parser.parse_args()
    files = [f for path in arguments.paths for f in (path, *sorted(path.rglob("*"))) if f.is_file()]

    def share(job: int) -> Counter[str]:
        counts: Counter[str] = Counter()
        images = ((f, *image) for f in files for image in enumerate(code_objects(f)))
        for position, (file, index, image) in enumerate(images):
            if position % (arguments.every * arguments.jobs) == job * arguments.every:
                counts += check(arguments.kiln, f"{file}, code object {index}", image)
        return counts

    with ThreadPoolExecutor(arguments.jobs) as pool:
        total = sum(pool.map(share, range(arguments.jobs)), Counter[str]())
    print(
        f"{total['image'] - total['failed']} of {total['image']} code objects are identical "
        f"({total['descriptor']} kernels, {total['function']} functions, "
        f"{total['raw']} instructions kept as raw words)"
    )
    sys.exit(1 if total["failed"] or not total["image"] else 0)


if __name__ == "__main__":
    main()
