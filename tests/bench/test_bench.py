"""The benchmark at a tiny scale: Kiln's workloads equal NumPy's, and a contestant's fault costs one cell."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
import xml.etree.ElementTree as ET
from pathlib import Path

# Threads that spin while they wait make a busy machine crawl.
os.environ["OMP_WAIT_POLICY"] = "passive"

SOURCE, BUILD = Path(os.environ["TEST_SOURCE_DIR"]), Path(os.environ["TEST_BUILD_DIR"])
PROGRAM = BUILD / "bench/kiln-bench"

# kiln-bench, but it hangs on one workload, crashes on another, and gets one element of a third wrong.
FAULTY = f"""#!{sys.executable}
import json, os, subprocess, sys, time
if "--serve" not in sys.argv:
    os.execv({str(PROGRAM)!r}, sys.argv)
real = subprocess.Popen([{str(PROGRAM)!r}, "--serve"], stdin=-1, stdout=-1, text=True, bufsize=1)
print(real.stdout.readline(), end="", flush=True)
for request in sys.stdin:
    if request.startswith("check softmax"):
        time.sleep(600)
    if request.startswith("time nbody"):
        os._exit(3)
    real.stdin.write(request)
    reply = json.loads(real.stdout.readline())
    if request.startswith("check stencil"):
        reply["outputs"][0]["samples"][9] += 0.01
    print(json.dumps(reply), flush=True)
"""


class Bench(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def script(self, name, *arguments, status=0):
        command = [
            sys.executable,
            SOURCE / "bench" / name,
            "--json",
            self.folder / "numbers.json",
            *arguments,
        ]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout, json.loads((self.folder / "numbers.json").read_text())

    def compare(self, *arguments, program=PROGRAM, status=0):
        quick = ["--backends=interpreter", "--peers=numpy", "--scales=0.002", "--seconds=0.001", "--rounds=1"]
        printed, record = self.script("compare.py", "--program", program, *quick, *arguments, status=status)
        return printed, {row["workload"]["name"]: row["cells"] for row in record["scales"]["0.002"]["rows"]}

    def test_every_workload_agrees_with_numpy(self):
        for variant in ([], ["--f64", "--odd"]):
            with self.subTest(variant):
                printed, rows = self.compare(*variant)
                self.assertIn("All results agree.", printed)
                self.assertRegex(printed, r"fastest peer, first twelve: [\d.]+ times as fast over 12,")
                for cells in rows.values():
                    kiln = cells["interpreter"]
                    self.assertAlmostEqual(kiln["ratio"], cells["numpy"]["seconds"] / kiln["seconds"])

    def test_a_fault_costs_only_its_own_cell(self):
        faulty = self.folder / "faulty"
        faulty.write_text(FAULTY)
        faulty.chmod(0o700)
        names = ["chain_1k", "softmax", "nbody", "stencil", "symmetrize"]
        _, rows = self.compare(*names, "--timeout=8", program=faulty, status=1)
        kiln = {name: cells["interpreter"] for name, cells in rows.items()}
        self.assertIn("no answer", kiln["softmax"]["error"])
        self.assertIn("status 3", kiln["nbody"]["error"])
        self.assertIn("samples[9]", kiln["stencil"]["disagreement"])
        self.assertEqual([name for name in names if "ratio" in kiln[name]], ["chain_1k", "symmetrize"])

    def test_libaf_competes_and_the_figures_show_both_apis(self):
        names = ["chain_1k", "black_scholes", "nearest", "filter", "row_updates"]
        printed, rows = self.compare(*names, "--backends=interpreter,libaf")
        self.assertIn("All results agree.", printed)
        chart = self.folder / "chart.svg"
        command = [
            sys.executable,
            SOURCE / "bench/figures.py",
            "--chart",
            chart,
            self.folder / "numbers.json",
        ]
        table = subprocess.check_output(command, text=True)
        labels = [each.text for each in ET.parse(chart).iter("{http://www.w3.org/2000/svg}text")]
        for name in names:
            ratios = [f"{rows[name][api]['ratio']:.2f}" for api in ("interpreter", "libaf")]
            self.assertRegex(table, rf"(?m)^\| {name} \| NumPy .* \| {ratios[0]} \| {ratios[1]} \|$")
            self.assertEqual(labels[labels.index(name) + 1 :][:2], ratios)

    def test_the_sweep_agrees_with_numpy_through_both_apis(self):
        flags = [
            "--sizes=1e2",
            "--types=f32,i32",
            "--layouts=strided,transposed",
            "--shapes=square",
            "--seconds=0",
            "--below=0",
        ]
        command = [sys.executable, SOURCE / "bench/sweep.py", "--program", BUILD / "bench/kiln-sweep", *flags]
        environment = os.environ | {"KILN_CPU_TIER": "interpret"}
        done = subprocess.run(
            [*command, "element", "reduce", "along", "view", "create"],
            capture_output=True,
            text=True,
            env=environment,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(
            done.stdout, r"native: .* of \d{3} cases.*\nlibaf: .* of \d{3} cases.*\nAll results agree"
        )

    def test_start_up_is_measured(self):
        backends = [name for name in ("cpu", "opencl") if (BUILD / f"plugins/kiln-{name}.la").exists()]
        _, record = self.script("startup.py", "--programs", BUILD / "bench", "--runs=1", *backends)
        for backend in backends:
            self.assertEqual("bare" in record[backend], backend != "cpu")
            for times in record[backend].values():
                self.assertTrue(0 < times["ready"] <= times["result"], times)


if __name__ == "__main__":
    unittest.main(verbosity=2)
