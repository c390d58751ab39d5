"""Draws ratios as an SVG: bars from 1 on a log scale, so that a loss is as long as the same win."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from xml.sax.saxutils import escape

Ratios = dict[str, float]

WIDTH, LEFT, RIGHT, TOP = 760, 172, 20, 84
BAR, GAP, HEADING = 10, 7, 30

# Blue and orange stay apart for the colour-blind. The ground is opaque, so a dark page changes nothing.
COLOURS = ("#1f5fa8", "#e8923a")
INK, FAINT, LOSS = "#1c2128", "#d5d9de", "#fbeeee"


@dataclass
class Scale:
    """From 2^low to 2^high."""

    low: int
    high: int

    def x(self, ratio: float) -> float:
        return LEFT + (math.log2(ratio) - self.low) / (self.high - self.low) * (WIDTH - LEFT - RIGHT)


def text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'


def bar(scale: Scale, y: float, ratio: float, colour: str) -> Iterator[str]:
    one, end = scale.x(1), scale.x(ratio)
    yield box(min(one, end), y, abs(end - one), BAR - 1, colour)
    offset, anchor = (4, "start") if ratio >= 1 else (-4, "end")
    yield text(end + offset, y + BAR - 2, f"{ratio:.2f}", anchor, ' font-size="9"')


def grid(scale: Scale, height: float) -> Iterator[str]:
    yield box(LEFT, TOP, scale.x(1) - LEFT, height - TOP - HEADING, LOSS)
    for power in range(scale.low, scale.high + 1):
        x = scale.x(2**power)
        yield box(x - 0.5, TOP, 1, height - TOP - HEADING, FAINT if power else INK)
        for y in (TOP - 6, height - HEADING + 15):
            yield text(x, y, f"1/{2**-power}" if power < 0 else str(2**power), "middle")


def legend(series: list[str]) -> Iterator[str]:
    yield text(
        12,
        24,
        "Kiln's speed over the fastest peer's; left of 1 is a loss",
        style=' font-size="15" font-weight="bold"',
    )
    for i, (name, colour) in enumerate(zip(series, COLOURS)):
        yield box(12 + 200 * i, 38, 2 * BAR, BAR, colour)
        yield text(38 + 200 * i, 47, name)


def draw(series: list[str], panels: dict[str, list[Ratios]]) -> str:
    """Each panel has the ratios of each series. The first series orders its rows, and geometric means head it."""
    powers = [math.log2(ratio) for panel in panels.values() for some in panel for ratio in some.values()]
    room_for_label = 0.4
    scale = Scale(math.floor(min(*powers, 0) - room_for_label), math.ceil(max(*powers, 0) + room_for_label))
    marks: list[str] = []
    y = float(TOP)
    for heading, panel in panels.items():
        y += GAP
        rows = {heading: [statistics.geometric_mean(some.values()) if some else None for some in panel]}
        rows |= {
            name: [some.get(name) for some in panel]
            for name in sorted(panel[0], key=lambda name: -panel[0][name])
        }
        for name, ratios in rows.items():
            label, style = (f"{name}, mean", ' font-weight="bold"') if name == heading else (name, "")
            marks.append(text(LEFT - 8, y + BAR * len(series) / 2 + 3, label, "end", style))
            for ratio, colour in zip(ratios, COLOURS):
                marks += bar(scale, y, ratio, colour) if ratio else []
                y += BAR
            y += GAP
        marks.append(box(12, y, WIDTH - RIGHT - 12, 1, FAINT))
    height = y + HEADING
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height:.0f}" viewBox="0 0 {WIDTH} {height:.0f}" '
        f'font-family="sans-serif" font-size="11" fill="{INK}">'
    )
    return "\n".join(
        [opening, box(0, 0, WIDTH, height, "#fff"), *legend(series), *grid(scale, height), *marks, "</svg>\n"]
    )
