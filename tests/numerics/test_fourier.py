"""Fourier transforms against NumPy and SciPy, over types, shapes and options."""

import itertools
import unittest

import numpy as np
from reference import (
    INEXACT,
    Case,
    call,
    draw,
    kiln,
    real,
    wide,
)
from scipy import fft


class Fourier(Case):
    def test_every_kind_length_and_scaling(self):
        forms = [((3, n), (1,), ()) for n in (2, 7, 64, 97, 1000)] + [
            ((30011,), (0,), ()),
            ((2, 11 * 3001), (1,), ()),
            ((1 << 16,), (0,), ()),
            ((9, 8, 7), (2, 0), (5, 12)),
            ((33, 50, 21), (0, 1, 2), ()),
            ((3, 4, 2, 5, 6), (4, 0, 1, 3, 2), (7, 3, 4, 5, 3)),
            ((3, 2, 4, 3, 2, 3, 4), (0, 1, 2, 3, 4, 5, 6), ()),
            ((9, 20, 20, 21), (0, 1, 2, 3), ()),
            ((0, 4), (1,), ()),
        ]
        functions = enumerate((fft.fftn, fft.ifftn, fft.rfftn, fft.irfftn))
        for (kind, function), dtype, (shape, axes, lengths) in itertools.product(functions, INEXACT, forms):
            if kind == 2 and dtype[0] == "c":
                continue
            x = draw(dtype, *shape)
            norms = (
                "backward",
                "forward" if kind % 2 else "backward",
                "ortho",
                "backward" if kind % 2 else "forward",
            )
            for scaling, norm in enumerate(norms):
                result = real(dtype) if kind == 3 else np.result_type(dtype, "c8")
                wanted = function(wide(x), lengths or None, axes, norm)
                self.near(call("fourier", x, kind, axes, lengths, scaling), wanted, result)

    def test_lines_that_fill_vectors_in_every_way(self):
        """Tables of all proportions, primes, and bundles of rows and columns with lanes left over."""
        lengths = (128, 131, 256, 262, 512, 514, 516, 777, 1028, 1030, 4 * 1031, 6000, 16418, 16800, 3**9)
        shapes = [(lines, 1, n) for n in lengths for lines in (1, 2, 5)]
        shapes += [(3, 1, 6007), (19, 1, 6007), (3, 1, 127 * 127), (8, 1, 131), (1, 9001, 3), (1, 8400, 17)]
        shapes += itertools.product((1, 7, 35), (2, 9), (2, 3, 5, 8, 15, 16, 17, 19, 33, 64))
        functions = enumerate((fft.fft2, fft.ifft2, fft.rfft2, fft.irfft2))
        for (kind, function), bits, shape in itertools.product(functions, (4, 8), shapes):
            x = draw(f"f{bits}" if kind == 2 else f"c{2 * bits}", *shape)
            result = f"f{bits}" if kind == 3 else f"c{2 * bits}"
            self.near(call("fourier", x, kind, (1, 2), shape[1:], 0), function(wide(x), shape[1:]), result, 8)

    def test_views_are_read_where_they_lie(self):
        x = draw("f4", 10, 12)
        for index in ((slice(2, None),), (slice(None, None, -2), slice(1, 8))):
            self.near(call("rfft", kiln.slice(kiln.array(x), index), None), fft.rfftn(wide(x[index])), "c8")

    def test_frequencies(self):
        for n in (1, 2, 7, 10):
            self.near(call("fftfreq", n, 0.3, "f8"), fft.fftfreq(n, 0.3), "f8")
            self.near(call("rfftfreq", n, 0.3, "f8"), fft.rfftfreq(n, 0.3), "f8")
        for n in range(1, 3000, 7):
            self.assertEqual(kiln.fft_fast_length(n), fft.next_fast_len(n, real=True))


if __name__ == "__main__":
    unittest.main(verbosity=2)
