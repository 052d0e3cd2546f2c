"""The kernel table, as text and as HTML."""

from __future__ import annotations

from collections.abc import Sequence

from ._report import Kernel

_HEADING = ("kernel", "target", "registers", "spills", "shared", "stack", "occupancy")
_HEADING_REST = ("limited by", "next step")
_NUMERIC = frozenset(_HEADING[2:])
_NAME_WIDTH = 56


def printable(text: str) -> str:
    """Names come from files, and must not steer a terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def short_name(name: str) -> str:
    if len(name) > _NAME_WIDTH and name.endswith(")"):
        name = name.removeprefix("void ").rpartition("(")[0]
    return name if len(name) <= _NAME_WIDTH else f"{name[: _NAME_WIDTH - 19]}...{name[-16:]}"


def _figure(value: int | None, unit: str = "") -> str:
    return "?" if value is None else f"{value}{unit if value else ''}"


def _spills(kernel: Kernel) -> str:
    if kernel.spilled_vgprs is None or kernel.spilled_sgprs is None:
        return _figure(kernel.spill_store_bytes, " B")
    kinds = ((kernel.spilled_vgprs, "VGPR"), (kernel.spilled_sgprs, "SGPR"))
    return ", ".join(f"{count} {kind}" for count, kind in kinds if count) or "0"


def _occupancy(kernel: Kernel) -> list[str]:
    if not (occupancy := kernel.occupancy):
        return ["?", "", ""]
    waves = occupancy.waves_per_simd or occupancy.warps_per_sm
    most = round(waves / occupancy.fraction) if waves else 0
    shown = f"{waves}/{most} {100 * waves // most:3}%" if waves else "0%"
    limits = ", ".join(occupancy.limited_by).replace("_", " ")
    return [("<=" if kernel.unlinked else "") + shown, limits or "-", occupancy.next_step or "-"]


def kernel_rows(kernels: Sequence[Kernel]) -> list[list[str]]:
    """The first row is the heading."""
    rows = [["module", *_HEADING, *_HEADING_REST]]
    rows += (
        [
            kernel.module,
            short_name(kernel.demangled),
            kernel.target + (" unlinked" if kernel.unlinked else ""),
            _figure(kernel.registers) + ("+" if kernel.unlinked else ""),
            _spills(kernel),
            _figure(kernel.shared_bytes, " B") + ("+" if kernel.unlinked else ""),
            _figure(kernel.stack_bytes, " B")
            + ("+" if kernel.dynamic_stack or kernel.unlinked else ""),
            *_occupancy(kernel),
        ]
        for kernel in kernels
    )
    several_modules = len({kernel.module for kernel in kernels}) > 1
    return rows if several_modules else [row[1:] for row in rows]


def as_text(rows: list[list[str]], footer: str = "") -> str:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            cell.rjust(width) if title in _NUMERIC else cell.ljust(width)
            for cell, width, title in zip(row, widths, rows[0], strict=True)
        ).rstrip()
        for row in rows
    ]
    return "\n".join([*lines, footer] if footer else lines)


def as_html(rows: list[list[str]], footer: str = "") -> str:
    from html import escape

    def line(row: list[str], tag: str) -> str:
        # A notebook would take what stands between two $ for mathematics, but not in <code>.
        cells = (
            f'<{tag} style="text-align: {"right" if title in _NUMERIC else "left"}">'
            + (f"<code>{escape(cell)}</code>" if "$" in cell else escape(cell))
            + f"</{tag}>"
            for cell, title in zip(row, rows[0], strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    body = "\n".join(line(row, "td") for row in rows[1:])
    table = f"<table>\n<thead>{line(rows[0], 'th')}</thead>\n<tbody>\n{body}\n</tbody>\n</table>"
    return table + (f"\n<p>{escape(footer)}</p>" if footer else "")
