"""Whole programs on libaf: start-up with broken drivers, its variables, `kiln run`, the binding and the manual."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "backend"))

from sandbox import BUILD, MODULES, SOURCE, TOOL, Sandbox, main

PROGRAM = BUILD / "tests/arrayfire_host"
LIBRARY = BUILD / ".libs/libaf.so.3"
SIMULATOR = BUILD / "tests/simulator/.libs"
CPU, CUDA, OPENCL = 1, 2, 4
RUNTIME, NOT_SUPPORTED = 103, 301


def computed(backend, device=0):
    return f"{backend}:{device} 20 0"


class StartUp(Sandbox):
    def run_host(self, *actions, **changes):
        return self.launch(PROGRAM, *actions, **changes)

    def test_s2_the_order_and_each_thread_s_choice(self):
        self.fake_backends("opencl", "cuda")
        self.driver("cuda", "card", "gpu f64", "gpu f64")
        self.assertEqual(self.run_host("compute").out, [computed(CUDA)])
        self.assertEqual(self.run_host("compute", AF_CUDA_DEFAULT_DEVICE=" 1\r").out, [computed(CUDA, 1)])
        self.driver("opencl", "card", "gpu f64")
        result = self.run_host(
            "backend=2", "device=1", "compute", "thread", "backend=1", "backend=2", "compute"
        )
        self.assertEqual(result.out, [computed(CUDA, 1), computed(OPENCL), computed(CUDA, 1)])
        self.assertEqual(self.run_host("compute", AF_OPENCL_DEVICE_TYPE="cpu").out, [computed(CUDA)])
        self.assert_line(self.run_host("device=1", status=1).err, "no device 1", "opencl")
        self.assert_line(self.run_host("backend=2", status=1, KILN_BACKENDS="cpu").err, "leaves out cuda")

    def test_s3_a_crashing_platform(self):
        self.fake_backends("cuda")
        library = shutil.copy(MODULES / "fake_icd.so", self.root / "crash-at-list.so")
        (self.vendors / "bad.icd").write_text(f"{library}\n")
        result = self.run_host("backend=1", "compute")
        self.assertEqual((result.out, result.err, result.events), ([computed(CPU)], [], []))
        result = self.run_host("compute", "available")
        self.assertEqual(result.out, [computed(CPU), str(CPU)])
        self.assert_line(result.err, "bad.icd", "crashed")

    def test_s4_fusion_limits(self):
        for limit in "0123":
            result = self.run_host("backend=1", "compute", AF_CPU_MAX_JIT_LEN=limit)
            self.assertEqual(result.out, [computed(CPU)])
        for nonsense in ("-1", "many"):
            result = self.run_host("compute", status=1, AF_CUDA_MAX_JIT_LEN=nonsense)
            self.assert_line(result.err, "AF_CUDA_MAX_JIT_LEN", nonsense)

    def simulate_cuda(self, *versions, without=None):
        """Installs an NVRTC of each version, of which the first may lack a function."""
        if not (SIMULATOR / "libcuda.so.1").exists():
            self.skipTest("the CUDA plugin is not built")
        for leftover in ("cache", "toolkit"):
            shutil.rmtree(self.root / leftover, ignore_errors=True)
        whole = (SIMULATOR / "libnvrtc.so.13").read_bytes()
        for version in versions:
            image = whole.replace(without + b"\0", without.lower() + b"\0") if without else whole
            (self.folder("toolkit") / f"libnvrtc.so.{version}.1").write_bytes(image)
            without = None
        self.environment |= {
            "LD_LIBRARY_PATH": SIMULATOR,
            "KILN_NVRTC": self.root / "toolkit",
            "KILN_BACKENDS": "cuda,cpu",
        }

    def assert_falls_back(self, *words, **changes):
        result = self.run_host("compute", **changes)
        self.assertEqual(result.out, [computed(CPU)])
        self.assert_line(result.err, *words)

    def assert_runs_on_cuda(self, trace, **changes):
        result = self.run_host("compute", AF_TRACE="platform", **changes)
        self.assertEqual(result.out, [computed(CUDA)])
        self.assertIn(trace, "".join(result.err))

    def test_s1_a_driver_older_than_the_compiler(self):
        self.simulate_cuda("13.0")
        self.assert_falls_back("CUDA 11.0", "NVRTC 13.0", "driver 580", SIMULATED_DRIVER="11000")
        self.simulate_cuda("13.0")
        self.assert_falls_back("KILN_PROBE_TIMEOUT", SIMULATED_FAULT="cuInit:hang", KILN_PROBE_TIMEOUT="0.5")
        self.simulate_cuda("13.0", "11.2")
        self.assert_runs_on_cuda("with NVRTC 11.2", SIMULATED_DRIVER="11000", SIMULATED_CAPABILITY="75")

    def test_s5_a_compiler_that_lacks_a_function(self):
        self.simulate_cuda("11.1", without=b"nvrtcGetSupportedArchs")
        self.assert_falls_back("NVRTC 11.1", "lacks nvrtcGetSupportedArchs", "11.2 or later")
        self.simulate_cuda("13.0", "12.4", without=b"nvrtcGetCUBIN")
        self.assert_runs_on_cuda("with NVRTC 12.4")

    def test_s6_an_old_card(self):
        self.simulate_cuda("13.0")
        self.assert_falls_back("compute 6.1", "CUDA 12", SIMULATED_CAPABILITY="61")
        self.simulate_cuda("13.0", "12.9")
        self.assert_runs_on_cuda("sm_61 with NVRTC 12.9", SIMULATED_CAPABILITY="61")

    def test_r12_a_failed_compile(self):
        compiler = self.root / "compiler"
        compiler.write_text(
            '#!/bin/sh\nmkdir "$0.ran" 2>/dev/null && echo disk full >&2 && exit 1\nexec cc "$@"\n'
        )
        compiler.chmod(0o700)
        result = self.run_host("backend=1", "attempt", "attempt", KILN_CC=compiler, KILN_CPU_TIER="compile")
        self.assertRegex("\n".join(result.out), rf"(?s)\Aerror {RUNTIME}: af_get_scalar: .*disk full.*\n2\Z")

    def test_the_trace_and_the_cache_follow_arrayfire_s_variables(self):
        folder = self.root / "elsewhere"
        changes = {
            "KILN_CACHE_DIR": None,
            "AF_JIT_KERNEL_CACHE_DIRECTORY": folder,
            "KILN_CPU_TIER": "compile",
        }
        result = self.run_host("backend=1", "compute", AF_TRACE="platform", **changes)
        self.assertIn("chose cpu:0", "".join(result.err))
        self.assertTrue(list(folder.glob("*/*.program")))


class Clients(Sandbox):
    def test_kiln_run(self):
        script = 'ls "$AF_PATH/lib/libafcuda.so.3" && echo "$LD_LIBRARY_PATH" && exit 7'
        result = self.launch(TOOL, "run", "sh", "-c", script, "--help", status=7, LD_LIBRARY_PATH="/own")
        self.assertTrue(result.out[1].startswith(str(Path(result.out[0]).parent) + ":"), result.out)
        self.assertTrue(result.out[1].endswith(":/own"), result.out)
        self.assert_line(self.launch(TOOL, "run", "no such program", status=127).err, "no such program")
        self.launch(TOOL, "run", status=2)

    def test_the_python_binding(self):
        here, folder = SOURCE / "tests/arrayfire", BUILD / "test-cache/arrayfire-python"
        if not (folder / "arrayfire").exists():
            pip = [
                sys.executable,
                "-m",
                "pip",
                "install",
                "--quiet",
                "--no-deps",
                "--retries=1",
                "--target",
                folder,
            ]
            if subprocess.run([*pip, "-r", here / "requirements.txt"], check=False).returncode != 0:
                self.skipTest("pip could not install the arrayfire package")
        changes = {
            "PYTHONPATH": folder,
            "OCL_ICD_VENDORS": None,
            "KILN_CACHE_DIR": os.environ["KILN_CACHE_DIR"],
        }
        for backend in ("cpu", "opencl"):
            result = self.launch(TOOL, "run", sys.executable, here / "with_binding.py", backend, **changes)
            self.assertEqual(result.out, ["right"])

    def test_the_manual_lists_what_is_unsupported(self):
        symbols = subprocess.run(
            ["nm", "-D", "--defined-only", LIBRARY], capture_output=True, text=True, check=True
        )
        exported = set(re.findall(r" T (\w+)", symbols.stdout))
        table = (SOURCE / "doc/arrayfire.md").read_text().partition("## Unsupported functions")[2]
        listed = set(re.findall(r"`(af\w+)`", "\n".join(re.findall(r"^\|.*", table, re.MULTILINE))))
        declared = set(
            re.findall(r"AFAPI [\w *]+?(af\w+)\(", (SOURCE / "lib/arrayfire/include/arrayfire.h").read_text())
        )
        self.assertEqual((len(exported), listed), (512, exported - declared))
        library, message = ctypes.CDLL(str(LIBRARY)), ctypes.c_char_p()
        for name in listed:
            self.assertEqual(library[name](), NOT_SUPPORTED)
            library.af_get_last_error(ctypes.byref(message), None)
            self.assertTrue(message.value.decode().startswith(f"{name}: "))

    def test_the_benchmark_s_workloads_agree(self):
        self.launch(
            BUILD / "bench/kiln-bench-af",
            "-x",
            "0.001",
            "-t",
            "0.001",
            KILN_BACKENDS="cpu",
            OMP_NUM_THREADS="1",
        )


if __name__ == "__main__":
    main()
