"""Times the numerical functions on the CPU plugin beside libaf, the bare libraries and the fastest peer.

Each ratio is the other's time over that of Kiln's own API. The exit status is 1 if Kiln failed, or if any
contestant's first result has another sum of magnitudes.
"""

import argparse
import contextlib
import importlib
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from peers.__main__ import FEWEST_SAMPLES, SAMPLE_SECONDS, WARM_UP_SHARE, sample
from scipy import fft, linalg, ndimage, signal

from .cases import CASES, Case

MODULES = {"numpy": "numpy", "scipy": "numpy", "torch": "torch", "jax": "jax.numpy", "opencv": "cv2"}
TOLERANCE = 2e-3
# Longer than any library's idle threads spin, unless they are told never to sleep.
LONGEST_REST = 0.5


def make_inputs(expression: str) -> list[Any]:
    generator = np.random.default_rng(1)

    def f64(*shape: int) -> Any:
        return generator.uniform(-0.5, 0.5, shape)

    def turned(side: int) -> Any:
        down, across = np.mgrid[:side, :side].astype("f4")
        return 0.8 * down + 0.1 * across, 0.1 * down + 0.8 * across

    makers = {
        "f64": f64,
        "f32": lambda *shape: f64(*shape).astype("f4"),
        "c64": lambda *shape: (f64(*shape) + 1j * f64(*shape)).astype("c8"),
        "c128": lambda *shape: f64(*shape) + 1j * f64(*shape),
        "u8": lambda *shape: generator.integers(0, 256, shape, "u1"),
        "definite": lambda side, *batch: np.tril(f64(*batch, side, side)) + side * np.eye(side),
        "graded": lambda side: f64(side, side) * np.logspace(0, -20, side) @ f64(side, side),
        "ramp": lambda count: np.sort(f64(count)),
        "butter": lambda order: signal.butter(order, 0.3),
        "turned": turned,
    }
    return eval(f"[{expression}]", makers)


def bind(peer: str, expression: str, inputs: list[Any]) -> Callable[[], Any]:
    xp = importlib.import_module(MODULES[peer.split()[0]])
    if peer == "jax":
        importlib.import_module("jax").config.update("jax_enable_x64", True)
    names = {"xp": xp, "fft": fft, "linalg": linalg, "ndimage": ndimage, "signal": signal}
    function = eval(f"lambda {', '.join('abc'[: len(inputs)])}: {expression}", names)
    arrays = [xp.asarray(x) for x in inputs] if peer in ("torch", "jax") else inputs
    if peer == "jax":
        compiled = importlib.import_module("jax").jit(function)
        return lambda: compiled(*arrays).block_until_ready()
    return lambda: function(*arrays)


class Bench:
    def __init__(self, options: argparse.Namespace, kiln: "subprocess.Popen[str]") -> None:
        self.options, self.kiln = options, kiln
        self.faults: list[str] = []

    def ask(self, request: str) -> list[float]:
        print(request, file=self.kiln.stdin, flush=True)
        line = self.kiln.stdout.readline() if self.kiln.stdout else ""
        if not line or line.startswith("error"):
            sys.exit(line or f"kiln-numerics ended with status {self.kiln.wait()}")
        return [float(word) for word in line.split()]

    def rest(self) -> None:
        """Waits until every thread but this one sleeps, so that none takes the next contestant's cores."""
        deadline = time.monotonic() + LONGEST_REST
        tasks = [task for pid in (os.getpid(), self.kiln.pid) for task in Path(f"/proc/{pid}/task").iterdir()]
        with contextlib.suppress(OSError):
            while (
                sum(") R " in (task / "stat").read_text() for task in tasks) > 1
                and time.monotonic() < deadline
            ):
                time.sleep(0.005)

    def turn(self, peers: dict[str, Callable[[], Any]]) -> Iterator[tuple[str, float, float]]:
        """Each contestant's name, time and sum of magnitudes."""
        seconds = self.options.seconds
        for way in self.options.ways:
            if reply := self.ask(f"{way} {seconds}"):
                yield way, reply[0], reply[1]
                self.rest()
        for peer, evaluate in peers.items():
            result = evaluate()
            total = np.abs(np.asarray(result[0] if isinstance(result, tuple) else result)).sum(dtype="f8")
            batch = max(1, int(SAMPLE_SECONDS / min(sample(evaluate, 1, seconds * WARM_UP_SHARE, 1))))
            yield peer, statistics.median(sample(evaluate, batch, seconds, FEWEST_SAMPLES)), total
            self.rest()

    def run(self, case: Case, expression: str) -> str:
        inputs, label = make_inputs(expression), f"{case.call:20}{expression[:44]:45}"
        with tempfile.TemporaryDirectory() as folder:
            for number, array in enumerate(inputs):
                np.save(Path(folder, str(number)), array)
            expected, operands, scratch = self.ask(f"load {case.call} {folder}")
        self.rest()
        peers = {
            peer: bind(peer, spelling, inputs)
            for peer, spelling in case.peers.items()
            if peer.split()[0] in self.options.peers
        }
        turns: dict[str, list[float]] = {}
        for _ in range(self.options.turns):
            for name, seconds, total in self.turn(peers):
                turns.setdefault(name, []).append(seconds)
                if name != "kiln" and not math.isclose(total, expected, rel_tol=TOLERANCE):
                    self.faults.append(f"{label} {name} has {total}, and Kiln {expected}")
        times = {name: statistics.median(each) for name, each in turns.items()}
        own = times.pop("kiln")
        ratios = [f"{times.pop(way) / own:6.2f}" if way in times else " " * 6 for way in ("libaf", "bare")]
        best = f"{min(times.values()) / own:7.2f} {min(times, key=times.__getitem__)}" if times else ""
        return f"{label}{own * 1e6:11.2f} {max(scratch, 0) / operands:7.2f} {' '.join(ratios)} {best}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="calls or families, such as qr or fourier (all)")
    add("--program", default="kiln-numerics", help="the path of kiln-numerics")
    add("--inputs", default="", help="only the cases whose inputs hold this text, such as 2048")
    add("--peers", default=",".join(MODULES), help="a list such as numpy,scipy, or none")
    add(
        "--native",
        dest="ways",
        action="store_const",
        const=["kiln"],
        help="leave out libaf and the bare libraries",
    )
    add("--seconds", type=float, default=0.1, help="of sampling in a contestant's turn (0.1)")
    add("--turns", type=int, default=5, help="for each contestant on each case; the median counts (5)")
    parser.set_defaults(ways=["kiln", "libaf", "bare"])
    options = parser.parse_args()
    if unknown := set(options.names) - {word for case in CASES for word in case[:2]}:
        parser.error(f"no call or family {min(unknown)}; bench/numerics/cases.py lists them")
    environment = {"KILN_BACKENDS": "cpu", "KILN_CPU_TIER": "compile"} | dict(os.environ)
    print(f"{'Kiln µs':>76} scratch  libaf   bare fastest peer")
    with subprocess.Popen([options.program], stdin=-1, stdout=-1, text=True, env=environment) as kiln:
        bench = Bench(options, kiln)
        for case in CASES:
            for expression in case.inputs:
                if (not options.names or set(options.names) & set(case[:2])) and options.inputs in expression:
                    print(bench.run(case, expression), flush=True)
    print(*bench.faults or ["All results agree."], sep="\n")
    return int(bool(bench.faults))


if __name__ == "__main__":
    sys.exit(main())
