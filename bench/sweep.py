"""Times each operation of sweep.def through both of Kiln's APIs and on NumPy, and prints the cases from the worst ratio up.

The exit status is 1 if Kiln failed, or gave a result of another size or sum of magnitudes.
"""

import argparse
import itertools
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, ndimage, signal, special

SHORT = 5
APIS = ["native", "libaf"]
LAYOUTS: dict[str, Callable[[Any], Any]] = {
    "contiguous": lambda a: a,
    "strided": lambda a: a[:, ::2],
    "reversed": lambda a: a[:, ::-1],
    "transposed": lambda a: a.T,
}
TYPES = {"f32": "f4", "f64": "f8", "i32": "i4", "i64": "i8", "u8": "u1", "i16": "i2", "c64": "c8"}
# NumPy adds an f32 column one element at a time.
TOLERANCE = 5e-3
# From here to 1 is a tie: two timings of one copy differ by as much.
TIE = 0.8
# A call that takes this many seconds varies little, so NumPy's is timed only once.
LONG_CALL = 0.05
# A decomposition of more elements takes a minute on each side, all of it in the same LAPACK.
LARGEST_MATRIX = 10**6


class Operation(NamedTuple):
    name: str
    kind: str
    types: str
    formula: str

    def axes(self, dtype: str, layout: str, shape: str) -> list[int | None]:
        """The axes to try on such inputs; none if they do not apply."""
        if dtype[0].replace("u", "i") not in self.types:
            return []
        if self.kind in ("reduce", "along"):
            return [0, 1, None] if self.kind == "reduce" and shape == "square" else [0, 1]
        if self.kind == "matrix" and layout not in ("contiguous", "transposed"):
            return []
        reads = self.kind not in ("create", "random")
        return [None] if shape == "square" and (reads or layout == "contiguous") else []


class Case(NamedTuple):
    ratio: float
    api: str
    text: str


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)

    def choose(name: str, default: str, known: Any) -> None:
        def items(text: str) -> list[str]:
            if set(text.split(",")) - set(known):
                raise argparse.ArgumentTypeError(f"'{text}' is not a list of {','.join(known)}")
            return text.split(",")

        parser.add_argument(name, type=items, default=default, help=f"of {','.join(known)} ({default})")

    parser.add_argument("operations", nargs="*", help="names or kinds, such as sort or reduce (all)")
    parser.add_argument("--program", default="kiln-sweep", help="the path of kiln-sweep")
    choose("--apis", "native,libaf", APIS)
    choose("--types", "f32,f64,i32", TYPES)
    choose("--sizes", "1e2,1e5,1e7", [f"1e{power}" for power in range(2, 9)])
    choose("--layouts", "contiguous,strided,transposed", LAYOUTS)
    choose("--shapes", "square,tall,wide", ["square", "tall", "wide"])
    parser.add_argument("--seconds", type=float, default=0.02, help="of sampling, for each side of a case")
    parser.add_argument("--below", type=float, default=math.inf, help="print only the ratios below this")
    parser.add_argument("--cpu-time", action="store_true", help="one thread's CPU time, for a busy machine")
    return parser.parse_args()


def make_inputs(dtype: str, size: int, layout: str, shape: str) -> dict[str, Any]:
    """Arrays whose views under the layout have the shape."""
    rows = {"square": math.isqrt(size), "tall": size // SHORT, "wide": SHORT}[shape]
    columns = size // rows
    stored = {"strided": (rows, 2 * columns), "transposed": (columns, rows)}.get(layout, (rows, columns))
    generator = np.random.default_rng(1)

    def numbers() -> Any:
        if dtype[0] in "iu":
            return generator.integers(1, 100, stored, TYPES[dtype])
        parts = generator.uniform(0.05, 0.95, (*stored, 1 + (dtype[0] == "c")))
        return (parts.view("c16") if dtype[0] == "c" else parts)[..., 0].astype(TYPES[dtype])

    return {"x": numbers(), "y": numbers(), "at": generator.integers(0, min(rows, columns), stored)}


def time_numpy(function: Callable[[], Any], options: argparse.Namespace) -> tuple[float, Any]:
    """The median of batches, as bench/measure.c takes it, and the result."""
    clock = time.thread_time if options.cpu_time else time.perf_counter

    def sample(batch: int) -> float:
        start = clock()
        for _ in range(batch):
            function()
        return (clock() - start) / batch

    start = clock()
    result = function()
    if (first := clock() - start) > LONG_CALL:
        return first, result
    batch, deadline = max(1, int(200e-6 / max(sample(1), 1e-7))), time.perf_counter() + options.seconds
    samples: list[float] = []
    while len(samples) < 3 or time.perf_counter() < deadline:
        samples.append(sample(batch))
    return statistics.median(samples), result


class Sweep:
    def __init__(self, options: argparse.Namespace, kiln: "subprocess.Popen[str]") -> None:
        self.options, self.kiln = options, kiln
        self.faults: list[str] = []
        listed = [Operation(*line.split(" ", 3)) for line in iter(self.read, "")]
        wanted = set(options.operations)
        if unknown := wanted - {word for each in listed for word in each[:2]}:
            sys.exit(f"no operation or kind {min(unknown)}; bench/sweep.def lists them")
        self.operations = [each for each in listed if not wanted or wanted & set(each[:2])]

    def read(self) -> str:
        line = self.kiln.stdout.readline() if self.kiln.stdout else ""
        return line.strip() if line else sys.exit(f"kiln-sweep ended with status {self.kiln.wait()}")

    def ask(self, request: str) -> str:
        print(request, file=self.kiln.stdin, flush=True)
        return self.read()

    def measure(self, operation: Operation, names: dict[str, Any], label: str) -> Iterator[Case]:
        axis = -1 if names["axis"] is None else names["axis"]
        function = eval(f"lambda: {operation.formula}", names)
        rival, expected = time_numpy(function, self.options)
        wanted = np.size(expected), np.abs(expected).sum(dtype="f8")
        del expected
        for api in self.options.apis:
            text = f"{api:6} {operation.name:20} {label} {'' if axis < 0 else f'axis {axis}':6}"
            reply = self.ask(
                f"time {api} {operation.name} {axis} {self.options.seconds} {self.options.cpu_time:d}"
            )
            if reply.startswith("error"):
                self.faults.append(f"{text} {reply}")
            elif reply:
                seconds, size, magnitude = map(float, reply.split())
                close = operation.kind == "random" or math.isclose(magnitude, wanted[1], rel_tol=TOLERANCE)
                if size != wanted[0] or not close:
                    self.faults.append(
                        f"{text} {size:.0f} elements of {magnitude}; NumPy has {wanted[0]} of {wanted[1]}"
                    )
                yield Case(rival / seconds, api, f"{text} {seconds * 1e6:12.2f} {rival * 1e6:12.2f}")

    def load(self, inputs: dict[str, Any], layout: str) -> dict[str, Any]:
        """Gives Kiln the inputs, and returns the names that NumPy's formulas may use."""
        with tempfile.TemporaryDirectory() as folder:
            for name, array in inputs.items():
                np.save(Path(folder, name), array)
            if fault := self.ask(f"load {folder}") or self.ask(f"view {layout}"):
                sys.exit(fault)
        modules = {"special": special, "signal": signal, "ndimage": ndimage, "fft": np.fft, "lapack": linalg}
        views = {name: LAYOUTS[layout](array) for name, array in inputs.items()}
        return vars(np) | modules | views | {"generator": np.random.default_rng(2)}

    def run(self, dtype: str, size: str, layout: str, shape: str) -> Iterator[Case]:
        chosen = [(each, axis) for each in self.operations for axis in each.axes(dtype, layout, shape)]
        for definite, group in itertools.groupby(chosen, lambda case: case[0].kind == "matrix"):
            count = int(float(size))
            inputs = make_inputs(dtype, min(count, LARGEST_MATRIX) if definite else count, layout, shape)
            if definite:
                x = inputs["x"]
                inputs["x"] = x + x.T + 2 * len(x) * np.eye(len(x), dtype=x.dtype)
            names = self.load(inputs, layout)
            for operation, axis in group:
                yield from self.measure(
                    operation, names | {"axis": axis}, f"{dtype:3} {size} {layout:10} {shape:6}"
                )


def main() -> int:
    options = parse_options()
    np.seterr(all="ignore")
    one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} if options.cpu_time else {}
    environment = {"KILN_BACKENDS": "cpu", "KILN_CPU_TIER": "compile"} | dict(os.environ) | one_thread
    with subprocess.Popen([options.program], stdin=-1, stdout=-1, text=True, env=environment) as kiln:
        sweep = Sweep(options, kiln)
        inputs = itertools.product(options.types, options.sizes, options.layouts, options.shapes)
        cases = sorted(case for each in inputs for case in sweep.run(*each))
    print(f"{'ratio':>7} {'Kiln µs':>65} {'NumPy µs':>12}")
    print(*(f"{case.ratio:7.2f} {case.text}" for case in cases if case.ratio < options.below), sep="\n")
    for api in options.apis:
        if ratios := [case.ratio for case in cases if case.api == api]:
            print(
                f"{api}: {statistics.geometric_mean(ratios):.2f} times NumPy in the geometric mean of {len(ratios)} cases; "
                f"{sum(ratio < 1 for ratio in ratios)} are slower, {sum(ratio < TIE for ratio in ratios)} of them below {TIE}."
            )
    print(*sweep.faults or ["All results agree."], sep="\n")
    return int(bool(sweep.faults))


if __name__ == "__main__":
    sys.exit(main())
