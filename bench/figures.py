"""Prints the manual's tables in Markdown and draws its chart, from the numbers that compare.py wrote."""

import argparse
import json
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from driver import chart
from driver.report import MEANS, Record, figure, values

PEER_TITLES = {"numpy": "NumPy", "torch": "PyTorch", "opencv": "OpenCV", "cupy": "CuPy"}
KILN_TITLES = {"cpu": "CPU plugin", "interpreter": "No compiler", "opencl": "OpenCL", "cuda": "CUDA"}

# The groups of each table, and of each panel of the chart.
SECTIONS = {
    "Listed workloads": MEANS["listed"],
    "Indexing": MEANS["indexing"],
    "Numerics": MEANS["numerics"],
    "Other fields": MEANS["fields"],
    "Trials": MEANS["trials"],
    "Gauges": {"gauge"},
}


def title(name: str) -> str:
    return (PEER_TITLES | KILN_TITLES).get(name, name)


def ratio_text(ratio: float | None) -> str:
    return f"{ratio:.2f}" if ratio else ""


def table_row(row: Record, kilns: list[str]) -> list[str]:
    first, rival = row["cells"].get(kilns[0], {}), row["cells"].get(row["rival"], {})
    return [
        row["workload"]["name"],
        title(row["rival"] or ""),
        *(figure(cell.get("seconds", 0) * 1e3) for cell in (rival, first)),
        f"{first['share_of_copy']:.0%}" if "share_of_copy" in first else "",
        *(ratio_text(row["cells"].get(name, {}).get("ratio")) for name in kilns),
    ]


def mean_row(heading: str, rows: list[Record], kilns: list[str]) -> list[str]:
    ratios = [values(rows, name, "ratio").values() for name in kilns]
    means = [f"**{statistics.geometric_mean(some):.2f}**" if some else "" for some in ratios]
    return [f"**{heading}, mean**", "", "", "", "", *means]


def markdown(sections: dict[str, list[Record]], kilns: list[str]) -> Iterator[str]:
    heads = [
        "Workload",
        "Fastest peer",
        "Its ms",
        f"{title(kilns[0])}, ms",
        "Share of copy",
        *map(title, kilns),
    ]
    yield f"| {' | '.join(heads)} |"
    yield "|---|---|" + "--:|" * (len(heads) - 2)
    for heading, rows in sections.items():
        lines = [table_row(row, kilns) for row in rows]
        for line in lines + [mean_row(heading, rows, kilns)] * (heading != "Gauges"):
            yield f"| {' | '.join(line)} |"


def merged(paths: list[Path]) -> tuple[list[str], list[Record], list[str]]:
    """Kiln's contestants, the rows of each file's first scale, and a line of facts for each file."""
    kilns: dict[str, None] = {}
    rows: dict[str, Record] = {}
    facts = []
    for path in paths:
        try:
            record = json.loads(path.read_text())
            part = next(iter(record["scales"].values()))
        except (OSError, ValueError, KeyError, TypeError) as error:
            sys.exit(f"{path} holds no results of compare.py ({error}); `make bench` writes them")
        kilns |= dict.fromkeys(record["kiln"])
        rows |= {row["workload"]["name"]: row for row in part["rows"]}
        peers = [
            f"{title(name)} {version}" for name, version in record["versions"].items() if name not in kilns
        ]
        copy = part["copy_bytes_per_second"]
        facts.append(
            f"Peers: {', '.join(peers)}." + (f" A copy moved {figure(copy / 1e9)} GB/s." if copy else "")
        )
    return list(kilns), list(rows.values()), facts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "results", nargs="+", type=Path, help="JSON files; a later row replaces an earlier one"
    )
    parser.add_argument("--chart", type=Path, help="where to write the SVG")
    options = parser.parse_args()
    kilns, rows, facts = merged(options.results)
    sections = {
        heading: some
        for heading, groups in SECTIONS.items()
        if (some := [row for row in rows if row["workload"]["group"] in groups])
    }
    print(*markdown(sections, kilns), "", *facts, sep="\n")
    if options.chart:
        series = {f"{title(kilns[0])}, native API": kilns[0]}
        if "libaf" in kilns[1:]:
            series["CPU plugin, through libaf"] = "libaf"
        panels = {
            heading: [values(some, name, "ratio") for name in series.values()]
            for heading, some in sections.items()
            if heading != "Gauges" and values(some, kilns[0], "ratio")
        }
        if not panels:
            sys.exit("there is nothing to draw: no workload was timed beside a peer")
        options.chart.write_text(chart.draw(list(series), panels))


if __name__ == "__main__":
    main()
