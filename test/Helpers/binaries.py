"""Writers of containers, from their specifications, and small kernels to put in them."""

import hashlib
import struct
import zlib
from pathlib import Path

from kilntest import read, run, write

AMD = "hipv4-amdgcn-amd-amdhsa--"
BODIES = {
    "light": "store volatile float 1.0, ptr addrspace(1) %p",
    "other": "store volatile float 2.0, ptr addrspace(1) %p",
    "heavy": "\n".join(
        [f"%v{n} = load volatile float, ptr addrspace(1) %p" for n in range(128)]
        + [f"store volatile float %v{n}, ptr addrspace(1) %p" for n in range(128)]
    ),
}


def module(kernels, nvidia=False):
    """LLVM IR. `kernels` maps names to keys of BODIES, or to "spills"."""
    lines = [f'target triple = "{"nvptx64-nvidia-cuda" if nvidia else "amdgcn-amd-amdhsa"}"']
    for name, body in kernels.items():
        quoted = "".join(f"\\{byte:02X}" for byte in name.encode("utf-8", "surrogateescape"))
        cap = '"nvvm.maxnreg"="24"' if nvidia else '"amdgpu-num-vgpr"="24"'
        size = "" if nvidia else '"amdgpu-flat-work-group-size"="256,256"'
        lines.append(
            f'define {"ptx" if nvidia else "amdgpu"}_kernel void @"{quoted}"(ptr addrspace(1) %p) '
            f"{size} {cap if body == 'spills' else ''} {{\n"
            f"{BODIES['heavy' if body == 'spills' else body]}\nret void\n}}"
        )
    return "\n".join(lines)


def build(output, targets, kernels, *options):
    source = write(f"{Path(output).stem}.ll", module(kernels, targets.startswith("sm_")))
    run("kiln", "compile", source, "-t", targets, "-o", output, *options)
    return read(output)


def save(path, data):
    Path(path).write_bytes(data)
    return path


def bundle(entries):
    """`entries` are pairs of an ID and bytes."""
    ids = [name.encode() for name, _ in entries]
    offset, table = 32 + sum(24 + len(name) for name in ids), b""
    for name, (_, data) in zip(ids, entries, strict=True):
        table += struct.pack("<QQQ", offset, len(data), len(name)) + name
        offset += len(data)
    head = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(entries))
    return head + table + b"".join(data for _, data in entries)


def compressed(plain, version=3, size=None):
    """With zlib. `size` is what the header claims."""
    payload, size = zlib.compress(plain), size or len(plain)
    sizes = {
        1: lambda: struct.pack("<I", size),
        2: lambda: struct.pack("<II", len(payload) + 24, size),
        3: lambda: struct.pack("<QQ", len(payload) + 32, size),
    }[version]()
    return (
        b"CCOB" + struct.pack("<HH", version, 0) + sizes + hashlib.md5(plain).digest()[:8] + payload
    )


def archive(members):
    out = b"!<arch>\n"
    for name, data in members:
        out += f"{name:<48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)
    return out


def host_object(path, section, data):
    """An x86-64 object with `data` in a section."""
    save("section.bin", data)
    write("section.s", f'.section {section},"a"\n.incbin "section.bin"\n')
    run("llvm-mc", "-triple=x86_64", "-filetype=obj", "section.s", "-o", path)
    return path


def kernels_of(report):
    return [(m["target"], k["name"]) for m in report["modules"] for k in m["kernels"]]
