"""The ratios as an SVG: a bar from parity for each row, on a logarithmic scale, and its goal."""

import math
from collections.abc import Sequence
from html import escape

import tables
from results import Row

WIDTH, LEFT, RIGHT, TOP, LINE = 920, 390, 720, 78, 24

# It has its own background, since a page's theme need not be the system's.
STYLE = """
text { font: 13px system-ui, 'Segoe UI', 'DejaVu Sans', sans-serif; fill: #1f2328 }
.title { font-size: 15px; font-weight: 600 } .faint { fill: #59636e; font-size: 12px }
.paper { fill: #fff } .grid { stroke: #d8dee4 } .parity { stroke: #59636e }
.met { fill: #3b82d6 } .missed { fill: #e8891c } .goal { fill: #1f2328 }
@media (prefers-color-scheme: dark) {
  text, .goal { fill: #e6edf3 } .faint { fill: #9ba5b0 }
  .paper { fill: #0d1117 } .grid { stroke: #30363d } .parity { stroke: #9ba5b0 }
}
"""
TITLE = "How many times faster, or smaller, than the best peer"


def draw(rows: Sequence[Row]) -> str:
    values = [0.8, 10, *(value for row in rows for value in (row.ratio, row.comparison.goal))]
    low, high = min(values) / 1.2, max(values) * 1.2
    bottom = TOP + LINE * len(rows)

    def x(ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(ratio / low) / math.log(high / low)

    parts = [
        f'<rect class="paper" width="{WIDTH}" height="{bottom + 12}" rx="6"/>',
        _text(16, 28, TITLE, "title"),
    ]
    for at, (kind, width) in enumerate([("met", 14), ("missed", 14), ("goal", 2)]):
        left = 16 + (0, 62, 146)[at]
        parts += [_box(left, 42, width, 12, kind), _text(left + width + 6, 52, kind, "faint")]
    for power in range(math.ceil(math.log10(low)), math.floor(math.log10(high)) + 1):
        across, kind = x(10**power), "grid" if power else "parity"
        parts.append(f'<path class="{kind}" d="M{across:.1f} {TOP - 4}V{bottom}"/>')
        parts.append(_text(across, TOP - 10, f"{10**power:,g}×", "faint", "middle"))
    for at, row in enumerate(rows):
        top, (start, end) = TOP + LINE * at, sorted([x(1), x(row.ratio)])
        rival = row.rivals[0]
        parts += [
            _text(LEFT - 8, top + 16, row.comparison.title.replace("`", ""), anchor="end"),
            _box(start, top + 5, max(end - start, 1), 14, "met" if row.is_met else "missed"),
            _box(x(row.comparison.goal) - 1, top + 2, 2, 20, "goal"),
            _text(RIGHT + 48, top + 16, tables.ratio(row), anchor="end"),
            _text(RIGHT + 56, top + 16, rival.name + ", another run" * rival.is_recorded, "faint"),
        ]
    size = f'width="{WIDTH}" height="{bottom + 12}" viewBox="0 0 {WIDTH} {bottom + 12}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img"><title>{TITLE}</title>'
    return "\n".join([head, f"<style>{STYLE}</style>", *parts, "</svg>\n"])


def _text(x: float, y: float, words: str, kind: str = "", anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y}" class="{kind}" text-anchor="{anchor}">{escape(words)}</text>'


def _box(x: float, y: float, width: float, height: float, kind: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" class="{kind}"/>'
