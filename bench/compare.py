"""Runs the workloads on Kiln and on its peers, checks that the results agree, and prints the times.

The peers run in the Python that runs this. The exit status is 1 if Kiln failed or gave another result.
"""

import argparse
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from driver import report
from driver.contest import Contest, Row
from driver.worker import Contestant

HERE = Path(__file__).resolve().parent

# A GPU is often hired by the minute, and its times vary less than those of a CPU.
DEFAULTS: dict[str, dict[str, Any]] = {
    "cpu": {
        "backends": ["cpu", "libaf", "opencl"],
        "peers": ["numpy", "opencv", "torch", "torch.compile", "jax.jit"],
        "scales": ["1"],
        "seconds": 0.2,
        "rounds": 3,
        "timeout": 300,
        "limit": 86400,
    },
    "gpu": {
        "backends": ["cuda", "opencl:gpu"],
        "peers": ["cupy", "cupy.fuse", "torch", "torch.compile", "jax.jit"],
        "scales": ["1", "16"],
        "seconds": 0.04,
        "rounds": 1,
        "timeout": 40,
        "limit": 115,
    },
}

# Of 16 cores, how many compile for each contestant: in proportion to the time that its compiler takes.
CORES_IN_16 = {"torch.compile": 7, "jax.jit": 3, "cupy": 2, "kiln": 2}

# The contestants that are no entry of KILN_BACKENDS.
CPU_VARIANTS = {
    "interpreter": {"KILN_BACKENDS": "cpu", "KILN_CPU_TIER": "interpret"},
    "libaf": {"KILN_BACKENDS": "cpu"},
}

# These hold OpenBLAS back to an older processor's code.
HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def names(text: str) -> list[str]:
    return [name for name in text.replace(",", " ").split() if name != "none"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", help="names or groups, such as softmax or core (all)")
    add("--program", default="kiln-bench", help="the path of kiln-bench")
    add(
        "--device",
        choices=list(DEFAULTS),
        default="cpu",
        help="where the peers run; it sets the defaults below",
    )
    add(
        "--backends",
        type=names,
        help="entries of KILN_BACKENDS, each a contestant; interpreter is cpu uncompiled, libaf is cpu through libaf",
    )
    add("--peers", type=names, help="a list such as numpy,torch.compile, or none")
    add("--scales", type=names, help="multiples of the number of elements, such as 1,16")
    add("--f64", action="store_true", help="f64 in place of f32")
    add("--odd", action="store_true", help="make every even length one longer")
    add("--seconds", type=float, help="of sampling, for each contestant on each workload in each round")
    add("--rounds", type=int, help="turns that each contestant gets on each workload")
    add("--timeout", type=float, help="seconds after which a contestant is taken to hang")
    add("--limit", type=float, help="seconds for the whole run; what does not fit is left out")
    add("--json", type=Path, help="where to write every number")
    add("--log", type=Path, help="where to write what the contestants print")
    parser.set_defaults(**DEFAULTS[parser.parse_args().device])
    options = parser.parse_args()
    if unknown := set(options.peers) - set(DEFAULTS[options.device]["peers"]):
        parser.error(f"no peer {min(unknown)}; there are {', '.join(DEFAULTS[options.device]['peers'])}")
    if options.rounds < 1 or not options.backends or not options.scales:
        parser.error("there must be at least one round, one backend and one scale")
    return options


def kiln_command(options: argparse.Namespace, *more: str) -> list[str]:
    return [options.program, *["--f64"] * options.f64, *["--odd"] * options.odd, *more]


def contestants(options: argparse.Namespace, catalogue: str) -> list[Contestant]:
    environment = {name: value for name, value in os.environ.items() if name not in HANDICAPS}

    def processes(name: str) -> int:
        return max(1, CORES_IN_16.get(name, 1) * min(16, len(os.sched_getaffinity(0))) // 16)

    def kiln(name: str) -> Contestant:
        program, *arguments = kiln_command(options, "--serve")
        command = [program + "-af" * (name == "libaf"), *arguments]
        choice = CPU_VARIANTS.get(name, {"KILN_BACKENDS": name})
        return Contestant(name, True, command, environment | choice, processes("kiln"))

    def peer(name: str) -> Contestant:
        settings = {
            "PYTHONPATH": os.pathsep.join(filter(None, [str(HERE), environment.get("PYTHONPATH")])),
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
        }
        command = [sys.executable, "-m", "peers", name, options.device, catalogue]
        return Contestant(name, False, command, environment | settings, processes(name))

    return [*map(kiln, options.backends), *map(peer, options.peers)]


def chosen_rows(catalogues: dict[str, Any], wanted: list[str]) -> list[Row]:
    """Each workload at every scale before the next, so that under a time limit the listed ones come first."""
    first = next(iter(catalogues.values()))
    if unknown := set(wanted) - set(first) - {workload["group"] for workload in first.values()}:
        sys.exit(f"no workload or group {min(unknown)}; the workloads are {', '.join(first)}")
    return [
        Row(catalogue[name], scale)
        for name, workload in first.items()
        if not wanted or name in wanted or workload["group"] in wanted
        for scale, catalogue in catalogues.items()
    ]


def main() -> int:
    options = parse_options()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        catalogues = {
            scale: json.loads(subprocess.check_output(kiln_command(options, "--scale", scale, "--list")))
            for scale in options.scales
        }
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"cannot list the workloads: {error}")
    with contextlib.ExitStack() as stack:
        catalogue = stack.enter_context(tempfile.NamedTemporaryFile("w", suffix=".json"))
        print(json.dumps(catalogues), file=catalogue, flush=True)
        contest = Contest(
            contestants(options, catalogue.name),
            chosen_rows(catalogues, options.workloads),
            seconds=options.seconds,
            rounds=options.rounds,
            timeout=options.timeout,
            limit=options.limit,
            on_gpu=options.device == "gpu",
            log=stack.enter_context(options.log.open("ab")) if options.log else subprocess.DEVNULL,
        )
        contest.run()
    record = report.results(contest)
    if options.json:
        options.json.write_text(json.dumps(record, indent=1) + "\n")
    print(report.text(record))
    return int(bool(report.troubles(record, record["kiln"])))


if __name__ == "__main__":
    sys.exit(main())
