"""What the comparisons with NumPy and SciPy share: inputs, calls on the CPU plugin, and tolerances."""

import ctypes
import os
import unittest

import numpy as np
from binding import TYPES, Array, Kiln, unchanged

os.environ.setdefault("KILN_BACKENDS", "cpu")
os.environ.setdefault("KILN_CPU_TIER", "interpret")


class ConvolveOptions(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_int) for name in ("mode", "method", "edge", "dimensions"))


class LayerOptions(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_int64 * 3) for name in ("stride", "padding", "dilation"))


TYPES["kiln_convolve_options"] = (ConvolveOptions, unchanged)
TYPES["kiln_layer_options"] = (LayerOptions, unchanged)
kiln = Kiln()
random = np.random.default_rng(6)
INEXACT = ("f4", "f8", "c8", "c16")
EDGES = ("constant", "nearest", "wrap", "reflect", "mirror")


def draw(dtype, *shape):
    values = random.normal(size=shape) + 1j * random.normal(size=shape)
    return (values if dtype[0] == "c" else values.real * (9 if dtype[0] == "i" else 1)).astype(dtype)


def wide(values):
    return values.astype(np.result_type(values, "f8"))


def call(name, *arguments):
    """Calls Kiln with NumPy's arrays; each Ellipsis is a place for a further result."""
    given = [kiln.array(x) if isinstance(x, np.ndarray) else Array() if x is ... else x for x in arguments]
    result = getattr(kiln, name)(*given)
    further = [kiln.numpy(x) for x, y in zip(given, arguments, strict=True) if y is ...]
    if not isinstance(result, Array):
        return further
    return [kiln.numpy(result), *further] if further else kiln.numpy(result)


class Case(unittest.TestCase):
    def setUp(self):
        self.addCleanup(kiln.scope_close, kiln.scope_open())

    def near(self, found, wanted, dtype, units=32):
        wanted = np.asarray(wanted)
        self.assertEqual((found.dtype, found.shape), (np.dtype(dtype), wanted.shape))
        rounding = np.finfo(dtype).eps if found.dtype.kind in "fc" else 0
        largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
        np.testing.assert_allclose(found, wanted, rtol=0, atol=units * rounding * largest)


def real(dtype):
    return np.finfo(dtype).dtype


def by_columns(a):
    return kiln.swap_axes(kiln.array(a.swapaxes(-1, -2).copy()), -1, -2)
