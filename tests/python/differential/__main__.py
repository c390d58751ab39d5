"""Runs random array programs on Kiln, compares them with NumPy, and prints a small program for each fault.

Run it as `tests/python/python.sh -m differential`. Kiln's own variables choose the backend.
"""

from __future__ import annotations

import argparse
import itertools
import multiprocessing
import os
import re
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from .generate import generate
from .judge import judge, shrink
from .machine import Machine
from .model import OPERATIONS, repair
from .program import Program, join, parse


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="differential", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0, help="of the first program; the others follow it (0)")
    add("--count", type=int, default=1000, help="the most programs (1000)")
    add("--seconds", type=float, default=float("inf"), help="start no program after this time")
    add("--largest", type=int, default=300_000, help="elements in the largest inputs (300000)")
    add("--moves", type=int, default=24, help="the most moves in a program; fewer make fewer kernels (24)")
    add("--joint", type=int, default=1, help="programs to evaluate together, which saves compiles (1)")
    add("--processes", type=int, default=1, help="that share the programs (1)")
    add("--with", dest="settings", action="append", metavar="'NAME=VALUE ...'",
        help="run under these settings; give it again to compare several bit for bit")  # fmt: skip
    add("--without", nargs="+", default=[], choices=OPERATIONS, metavar="OPERATION", help="never use these")
    add("--replay", type=Path, help="run this file's programs instead; an empty line ends each")
    add("--faults", type=int, default=1, help="each process stops after this many (1)")
    add("--shrink", type=float, default=30, help="seconds to spend on shrinking a fault (30)")
    add("--patience", type=float, default=300, help="seconds after which a program has hung (300)")
    return parser.parse_args()


def read_cases(path: Path) -> list[Program]:
    cases = [parse(text) for text in re.split(r"\n\s*\n", path.read_text())]
    for number, program in enumerate(cases, 1):
        if repair(program)[0] != program:
            raise SystemExit(f"{path}: the model refuses part of case {number}")
    return cases


def batches(options: argparse.Namespace, share: int) -> Iterator[tuple[str, list[Program]]]:
    """One process's programs, in the groups that are evaluated together, each with words that name it."""
    cases = read_cases(options.replay) if options.replay else []
    numbers = range(len(cases)) if options.replay else range(options.seed, options.seed + options.count)
    for start in range(0, len(numbers), options.joint)[share :: options.processes]:
        batch = numbers[start : start + options.joint]
        if options.replay:
            yield f"from case {batch[0] + 1} of {options.replay}", [cases[number] for number in batch]
        else:
            yield (
                f"--seed {batch[0]} --count {len(batch)}",
                [generate(seed, options.largest, options.moves) for seed in batch],
            )


def report(machines: list[Machine], programs: list[Program], fault: str, seconds: float) -> str:
    alone = ((each, judge(machines, each)) for each in programs if len(programs) > 1 and seconds > 0)
    program, fault = next(((each, found) for each, found in alone if found), (join(programs), fault))
    program, fault = shrink(machines, program, fault, seconds)
    return "\n".join([*(f"# {line}" for line in fault.splitlines()[:40]), *map(str, program)])


def work(options: argparse.Namespace, share: int) -> tuple[int, int, str | None]:
    """The counts of programs and of faults, and the device's name."""
    machines = [Machine(settings, options.patience) for settings in options.settings or [""]]
    deadline = time.monotonic() + options.seconds
    count = faults = 0
    for name, programs in batches(options, share):
        count += len(programs)
        if fault := judge(machines, join(programs)):
            print(f"# {name}\n{report(machines, programs, fault, options.shrink)}\n", flush=True)
            faults += 1
        if faults >= options.faults or time.monotonic() > deadline:
            break
    return count, faults + sum(not machine.close() for machine in machines), machines[0].device


def main() -> int:
    options = parse_options()
    # pocl would compile each kernel a second time as it starts, for the size of its groups.
    os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
    for operation in options.without:
        del OPERATIONS[operation]
    with ProcessPoolExecutor(options.processes, multiprocessing.get_context("fork")) as pool:
        counts, faults, devices = zip(
            *pool.map(work, itertools.repeat(options), range(options.processes)), strict=True
        )
    print(f"{sum(counts)} programs on {max(devices, key=bool)}: {sum(faults)} faults")
    return 1 if sum(faults) or not sum(counts) else 0


if __name__ == "__main__":
    sys.exit(main())
