"""Draws the ratios of a benchmark run as a bar chart."""

import math
from html import escape

from harness import Ratio

ROW, LEFT, PLOT, TOP = 20, 400, 380, 34
STYLE = (
    "text{font:12px sans-serif;fill:#222}.end{text-anchor:end}.middle{text-anchor:middle}"
    ".group{font-weight:bold}"
)


def draw(ratios: list[Ratio]) -> str:
    ticks = [t for t in (1, 2, 5, 10, 20, 50, 100) if t < 2.5 * max(r.ratio for r in ratios)]

    def x(ratio: float) -> int:
        return round(LEFT + PLOT * math.log(max(ratio, 1)) / math.log(max(ticks[-1], 2)))

    marks = []
    for index, entry in enumerate(ratios):
        y = TOP + ROW * (index + 1)
        low, high = entry.span
        if index == 0 or entry.group != ratios[index - 1].group:
            marks.append(f'<text x="8" y="{y}" class="group">{escape(entry.group)}</text>')
        marks += [
            f'<text x="{LEFT - 8}" y="{y}" class="end">{escape(entry.what)}'
            f'<tspan fill="#777">&#160;/ {escape(entry.peer)}</tspan></text>',
            f'<rect x="{LEFT}" y="{y - 11}" width="{x(entry.ratio) - LEFT}" height="14" '
            'fill="#3b76b5"/>',
            f'<path d="M{x(low)} {y - 4}H{x(high)}" stroke="#9cc" stroke-width="4"/>',
            f'<text x="{x(high) + 6}" y="{y}">{entry.ratio:#.3g}x</text>',
        ]
    width, height = LEFT + PLOT + 60, TOP + ROW * len(ratios) + 12
    grid = [
        f'<path d="M{x(tick)} {TOP + 6}V{height}" stroke="#ddd"/>'
        f'<text x="{x(tick)}" y="{TOP}" class="middle">{tick}x</text>'
        for tick in ticks
    ]
    title = "Times as fast as the peer (log scale). Pale: the range of the runs."
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">',
            f'<style>{STYLE}</style><rect width="100%" height="100%" fill="#fff"/>',
            f'<text x="8" y="16" class="group">{title}</text>',
            *grid,
            *marks,
            "</svg>\n",
        ]
    )
