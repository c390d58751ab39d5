"""Turns a finished contest into numbers, and those into tables."""

import math
import statistics
from collections.abc import Iterable
from typing import Any

from .contest import Cell, Contest, Row

Record = dict[str, Any]

# The workloads over which each geometric mean is taken, by their groups.
MEANS = {
    "first twelve": {"core"},
    "listed": {"core", "wider"},
    "indexing": {"indexing"},
    "numerics": {"numerics"},
    "fields": {"fields"},
    "trials": {"trials"},
}

# Kiln may use its inputs and outputs, this share more, and a constant for code, thread stacks and huge pages.
SPARE_SHARE, SPARE_BYTES = 0.1, 16 << 20

ELEMENT_BYTES = {"float32": 4, "float64": 8, "int64": 8}


def cell_record(cell: Cell) -> Record:
    record = (cell.rounds[-1] if cell.rounds else {}) | {
        "seconds": cell.seconds,
        "rounds": [reply["seconds"] for reply in cell.rounds],
        "peak_bytes": cell.peak_bytes,
        "error": cell.error,
        "disagreement": cell.disagreement,
    }
    return {key: value for key, value in record.items() if value is not None}


def row_record(row: Row, kilns: list[str]) -> Record:
    cells = {name: cell_record(cell) for name, cell in row.cells.items()}
    outputs = next((cell.outputs for cell in row.cells.values() if cell.outputs), [])
    stored = sum(output["bytes"] for output in outputs)
    given = sum(math.prod(spec["shape"]) * ELEMENT_BYTES[spec["dtype"]] for spec in row.workload["inputs"])
    peers = {name: cell["seconds"] for name, cell in cells.items() if name not in kilns and "seconds" in cell}
    rival = min(peers, key=lambda name: peers[name], default=None)
    for name in kilns:
        if rival and "seconds" in (cell := cells.get(name, {})) and "disagreement" not in cell:
            cell["ratio"] = peers[rival] / cell["seconds"]
    needed = given + (0 if row.workload["in_place"] else stored)
    return {"workload": row.workload, "bytes": needed, "output_bytes": stored, "rival": rival, "cells": cells}


def values(rows: Iterable[Record], name: str, key: str) -> dict[str, float]:
    """One contestant's figure for each workload that has it."""
    return {
        row["workload"]["name"]: row["cells"][name][key] for row in rows if key in row["cells"].get(name, {})
    }


def mean_of(ratios: dict[str, float]) -> Record:
    worst = min(ratios, key=lambda name: ratios[name])
    return {
        "mean": statistics.geometric_mean(ratios.values()),
        "count": len(ratios),
        "worst": [worst, ratios[worst]],
    }


def speed_against(rows: list[Record], name: str, other: str) -> dict[str, float]:
    mine, theirs = values(rows, name, "seconds"), values(rows, other, "seconds")
    return {workload: theirs[workload] / seconds for workload, seconds in mine.items() if workload in theirs}


def means(rows: list[Record], name: str, first: str) -> Record:
    """How many times as fast as others a Kiln backend is; `first` is the backend that was named first."""
    groups = {
        title: [row for row in rows if row["workload"]["group"] in kinds] for title, kinds in MEANS.items()
    }
    listed = groups["listed"]
    ratios = {f"fastest peer, {title}": values(some, name, "ratio") for title, some in groups.items()}
    if name == "interpreter":
        ratios |= {f"{peer}, listed": speed_against(listed, name, peer) for peer in ("numpy", "torch")}
    if name != first:
        slow = [row for row in listed if row["cells"].get("numpy", {}).get("seconds", 0) > 1e-3]
        ratios[f"Kiln on {first}, listed"] = speed_against(listed, name, first)
        ratios[f"Kiln on {first}, NumPy over 1 ms"] = speed_against(slow, name, first)
    return {title: mean_of(some) for title, some in ratios.items() if some}


def copy_bandwidth(rows: list[Record]) -> float | None:
    """Bytes read and written in a second, by whoever copied fastest."""
    rates = [
        2 * row["output_bytes"] / cell["seconds"]
        for row in rows
        if row["workload"]["name"] == "copy"
        for cell in row["cells"].values()
        if "seconds" in cell
    ]
    return max(rates, default=None)


def results(contest: Contest) -> Record:
    kilns = [each.name for each in contest.contestants if each.is_kiln]
    scales: Record = {}
    for scale in dict.fromkeys(row.scale for row in contest.rows):
        rows = [row_record(row, kilns) for row in contest.rows if row.scale == scale]
        bandwidth = copy_bandwidth(rows)
        for row in rows:
            for cell in row["cells"].values():
                if bandwidth and row["workload"]["memory_bound"] and "seconds" in cell:
                    cell["share_of_copy"] = row["bytes"] / cell["seconds"] / bandwidth
        scales[scale] = {
            "copy_bytes_per_second": bandwidth,
            "means": {name: means(rows, name, kilns[0]) for name in kilns},
            "rows": rows,
        }
    return {
        "kiln": kilns,
        "versions": {each.name: each.greeting["version"] for each in contest.contestants if each.greeting},
        "absent": contest.absent,
        "scales": scales,
    }


def figure(number: float | None, suffix: str = "") -> str:
    """Three significant digits, and never an exponent."""
    if not number:
        return "-"
    return f"{number:.{max(0, 2 - math.floor(math.log10(number)))}f}{suffix}"


def time_text(cell: Record) -> str:
    if "seconds" not in cell:
        return "failed" if cell else "-"
    interpreted = cell.get("interpreted") and cell["interpreted"] == cell["launches"]
    return figure(cell["seconds"] * 1e3, "!" if "disagreement" in cell else "i" if interpreted else "")


def peak_text(row: Record, cell: Record) -> str:
    if "peak_bytes" not in cell:
        return "-"
    return f"{cell['peak_bytes'] / 2**20:.0f}" + "!" * (
        cell["peak_bytes"] > row["bytes"] * (1 + SPARE_SHARE) + SPARE_BYTES
    )


def aligned(table: list[list[str]]) -> list[str]:
    """Lines of a table, without the columns that are empty."""
    columns = [column for column in zip(*table, strict=True) if set(column[1:]) != {"-"}]
    widths = [max(map(len, column)) for column in columns]
    return [
        " ".join(
            text.rjust(width + 1) if i else text.ljust(width)
            for i, (text, width) in enumerate(zip(line, widths))
        )
        for line in zip(*columns, strict=True)
    ]


def table(rows: list[Record], kilns: list[str], peers: list[str]) -> list[str]:
    lines = [
        [
            "ms",
            *peers,
            *(title for name in kilns for title in (name, "x", "copy", "MiB")),
            "in+out",
            "leanest",
        ]
    ]
    for row in rows:
        cells = [row["cells"].get(name, {}) for name in peers]
        line = [row["workload"]["name"], *map(time_text, cells)]
        for cell in (row["cells"].get(name, {}) for name in kilns):
            share = f"{cell['share_of_copy']:.0%}" if "share_of_copy" in cell else "-"
            line += [time_text(cell), figure(cell.get("ratio")), share, peak_text(row, cell)]
        # A peer that reuses memory which it never gave back can seem to need less than anyone can.
        peaks = [max(cell["peak_bytes"], row["bytes"]) for cell in cells if "peak_bytes" in cell]
        lines.append([*line, f"{row['bytes'] / 2**20:.0f}", f"{min(peaks) / 2**20:.0f}" if peaks else "-"])
    return aligned(lines)


def troubles(record: Record, names: Iterable[str]) -> list[str]:
    """A line for each distinct failure or disagreement of those contestants."""
    places: dict[tuple[str, str], list[str]] = {}
    for name in names:
        if name in record["absent"]:
            places[name, record["absent"][name]] = ["start"]
        for scale, part in record["scales"].items():
            for row in part["rows"]:
                cell = row["cells"].get(name, {})
                if what := cell.get("error") or cell.get("disagreement"):
                    places.setdefault((name, what), []).append(f"{row['workload']['name']} x{scale}")
    return [
        f"{name}, {', '.join(where)}: {' '.join(what.split())[:160]}"
        for (name, what), where in places.items()
    ]


def text(record: Record) -> str:
    kilns = record["kiln"]
    peers = [name for name in record["versions"] if name not in kilns]
    lines = [f"{name}: {record['versions'][name]}" for name in kilns if name in record["versions"]]
    lines.append(", ".join(f"{name} {record['versions'][name]}" for name in peers) or "No peers.")
    for scale, part in record["scales"].items():
        bandwidth = part["copy_bytes_per_second"]
        lines += [
            "",
            f"Scale {scale}" + (f"; a copy moves {figure(bandwidth / 1e9)} GB/s" if bandwidth else ""),
        ]
        lines += table(part["rows"], kilns, peers)
        lines += [
            f"{name} against {title}: {figure(mean['mean'])} times as fast over {mean['count']}, "
            f"least {figure(mean['worst'][1])} ({mean['worst'][0]})"
            for name in kilns
            for title, mean in part["means"][name].items()
        ]
    lines += [
        "",
        "x: times as fast as the fastest peer. copy: share of the copy bandwidth. MiB: peak memory.",
    ]
    lines.append("!: the result differs, or the memory is past its allowance. i: interpreted.")
    problems = troubles(record, dict.fromkeys([*kilns, *peers, *record["absent"]]))
    rows = [row for part in record["scales"].values() for row in part["rows"]]
    if alone := sum(row["rival"] is None for row in rows):
        problems.append(f"{alone} of {len(rows)} rows had no peer to be checked against.")
    return "\n".join([*lines, "", *(problems or ["All results agree."])])
