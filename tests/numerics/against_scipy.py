"""The numerical functions against NumPy and SciPy, over types, shapes and options, on the CPU plugin."""

import ctypes
import itertools
import os
import unittest

import numpy as np
from binding import TYPES, Array, Keep, Kiln, unchanged
from scipy import fft, interpolate, linalg, ndimage, signal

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


class Signal(Case):
    def test_convolution_and_correlation(self):
        shapes = [((40,), (m,)) for m in (1, 2, 5, 40)] + [
            ((90,), (60,)),
            ((9, 14), (4, 3)),
            ((12, 11), (8, 9)),
        ]
        shapes.append(((6, 5, 7), (4, 5, 3)))
        modes = {0: "full", 1: "same", 3: "valid"}
        for (n, m), dtype, mode, method in itertools.product(shapes, (*INEXACT, "i4", "f2"), modes, range(3)):
            x, w, options = draw(dtype, *n), draw(dtype, *m), ConvolveOptions(mode, method)
            for name in ("convolve", "correlate"):
                wanted = getattr(signal, name)(wide(x), wide(w), modes[mode], "direct")
                self.near(call(f"{name}_with", x, w, options), wanted, dtype)

    def test_edges(self):
        for edge, method, m in itertools.product(range(5), (1, 2), ((3, 3), (2, 4), (8, 7))):
            x, w = draw("f8", 9, 12), draw("f8", *m)
            wanted = ndimage.convolve(x, w, mode=EDGES[edge])
            self.near(call("convolve_with", x, w, ConvolveOptions(2, method, edge)), wanted, "f8")

    def test_batches_broadcast_up_to_the_highest_rank(self):
        x, w = draw("f8", 2, 1, 1, 2, 1, 5, 6, 7), draw("f8", 3, 1, 2, 4, 4, 4)
        wanted = signal.fftconvolve(x, w[None, None], axes=(5, 6, 7))
        for method in (1, 2):
            self.near(call("convolve_with", x, w, ConvolveOptions(0, method, 0, 3)), wanted, "f8")

    def test_long_signals_go_in_blocks(self):
        for dtype, taps in (("f4", 100), ("c16", 257), ("i4", 60)):
            x, w = draw(dtype, 2, 17001), draw(dtype, 3, 1, taps)
            for mode, name in ((0, "full"), (1, "same"), (3, "valid")):
                wanted = [[signal.convolve(wide(row), f[0], name, "direct") for row in x] for f in w]
                self.near(call("convolve_with", x, w, ConvolveOptions(mode, 2, 0, 1)), wanted, dtype)
        x, w = draw("f8", 9001), draw("f8", 200)
        for edge, name in enumerate(EDGES):
            self.near(
                call("convolve_with", x, w, ConvolveOptions(2, 2, edge)),
                ndimage.convolve(x, w, mode=name),
                "f8",
            )

    def test_filters_whose_rows_share_their_loads(self):
        for dtype, (n, m) in itertools.product(
            ("f4", "c8", "i4"), (((61, 70), (5, 4)), ((3, 40, 33), (9, 1)), ((13, 14, 15), (2, 3, 4)))
        ):
            x, w = draw(dtype, *n), draw(dtype, *m)
            for mode, name in ((0, "full"), (1, "same"), (3, "valid")):
                wanted = signal.convolve(
                    wide(x), wide(w).reshape((1,) * (len(n) - len(m)) + m), name, "direct"
                )
                self.near(call("convolve_with", x, w, ConvolveOptions(mode, 1)), wanted, dtype)

    def test_filters_that_are_mostly_padding(self):
        x, w = draw("i4", 700, 20, 20), draw("i4", 17, 17)
        wanted = np.round(signal.fftconvolve(x, w[None], "same"))
        self.near(call("convolve", x, w, 1), wanted, "i4")
        x, b = draw("f8", 400, 300), draw("f8", 900)
        self.near(call("fir", b, x), signal.lfilter(b, 1, x), "f8")

    def test_separable_filters(self):
        down, across = draw("f8", 6), draw("f8", 9)
        for shape, edges in (
            ((2, 30, 41), range(5)),
            ((3, 4), range(5)),
            ((200, 210), (1,)),
            ((1500, 1001), (0, 2)),
        ):
            x, filters = draw("f8", *shape), [kiln.array(down), kiln.array(across)]
            for edge in edges:
                wanted = ndimage.convolve1d(
                    ndimage.convolve1d(x, down, -2, mode=EDGES[edge]), across, mode=EDGES[edge]
                )
                self.near(
                    call("convolve_separable", x, 2, filters, ConvolveOptions(2, 0, edge)), wanted, "f8"
                )

    def test_large_filters_go_in_portions(self):
        for n, m in (((40000,), (39001,)), ((3, 150, 161), (140, 170)), ((30, 31, 32), (29, 40, 21))):
            x, w = draw("f8", *n), draw("f8", *m)
            batched = w.reshape((1,) * (x.ndim - w.ndim) + m)
            for mode, name in ((0, "full"), (1, "same")):
                wanted = signal.fftconvolve(x, batched, name)
                self.near(call("convolve_with", x, w, ConvolveOptions(mode, 2)), wanted, "f8")
            widths = [(side - 1 - side // 2, side // 2) for side in batched.shape]
            wanted = signal.fftconvolve(np.pad(x, widths, "wrap"), batched, "valid")
            self.near(call("convolve_with", x, w, ConvolveOptions(2, 2, 2)), wanted, "f8")

    def test_a_filter_longer_than_the_signal(self):
        x, w = draw("f8", 3), draw("f8", 70)
        for method in (1, 2):
            self.near(
                call("convolve_with", x, w, ConvolveOptions(1, method)), signal.convolve(x, w, "same"), "f8"
            )

    def test_layers_of_each_rank_and_in_pieces(self):
        for space, taps in (((11,), (3,)), ((6, 7, 8), (2, 3, 2)), ((700, 700), (5, 5))):
            rank, steps = len(space), (slice(None, None, 2),) * len(space)
            x, w = draw("f8", 3, 2, *space), draw("f8", 2, 2, *taps)
            options = LayerOptions((2, 2, 2), (1, 1, 1))
            padded = np.pad(x, [(0, 0)] * 2 + [(1, 1)] * rank)
            wanted = np.array(
                [[signal.correlate(image, f, "valid")[(0, *steps)] for f in w] for image in padded]
            )
            self.near(call("conv_layer", x, w, options), wanted, "f8")
            # The layer is linear in each operand, so both gradients are its adjoints.
            g = draw("f8", *wanted.shape)
            for name, other, own in (("input", w, x), ("weight", x, w)):
                gradient = call(f"conv_layer_{name}_gradient", g, other, own.shape, options)
                self.assertAlmostEqual(np.vdot(gradient, own) / np.vdot(g, wanted), 1, 9)

    def test_layers_and_gradients_at_every_step(self):
        for taps, stride, padding, dilation in itertools.product((1, 2, 5), (1, 2, 4, 20), (0, 3), (1, 2, 3)):
            x, w = draw("f8", 2, 3, 14), draw("f8", 2, 3, taps)
            options = LayerOptions((stride,), (padding,), (dilation,))
            starts = np.arange(-padding, 14 + padding - (taps - 1) * dilation, stride)
            meets = 1.0 * (starts[:, None, None] + dilation * np.arange(taps)[:, None] == np.arange(14))
            g = draw("f8", 2, 2, starts.size)
            self.near(call("conv_layer", x, w, options), np.einsum("nci,fct,pti->nfp", x, w, meets), "f8")
            wanted = np.einsum("nfp,fct,pti->nci", g, w, meets)
            self.near(call("conv_layer_input_gradient", g, w, x.shape, options), wanted, "f8")
            wanted = np.einsum("nfp,nci,pti->fct", g, x, meets)
            self.near(call("conv_layer_weight_gradient", g, x, w.shape, options), wanted, "f8")

    def test_an_infinity_reaches_only_the_weights_that_meet_it(self):
        x, g = draw("f4", 2, 16, 40, 40), draw("f4", 2, 16, 38, 38)
        x[0, 3, 20, 39] = np.inf
        found = call("conv_layer_weight_gradient", g, x, (16, 16, 3, 3), LayerOptions())
        wanted = np.ones(found.shape, bool)
        wanted[:, 3, :, 2] = False
        np.testing.assert_array_equal(np.isfinite(found), wanted)

    def test_layers_of_halves_and_of_nothing(self):
        for dtype, (n, c, f) in itertools.product(("f2", "f4"), ((2, 3, 4), (0, 3, 4), (2, 0, 4), (2, 3, 0))):
            x, w, g, options = draw(dtype, n, c, 9), draw("f2", f, c, 1), draw(dtype, n, f, 9), LayerOptions()
            self.near(call("conv_layer", x, w, options), wide(w[..., 0]) @ x, dtype)
            self.near(call("conv_layer_input_gradient", g, w, x.shape, options), wide(w[..., 0]).T @ g, dtype)
            wanted = np.einsum("nfp,ncp->fc", wide(g), x)[..., None]
            self.near(call("conv_layer_weight_gradient", g, x, w.shape, options), wanted, dtype)

    def test_fir_and_iir(self):
        b, a = signal.butter(3, 0.3)
        for dtype in INEXACT:
            x, forward, back = draw(dtype, 2, 3, 200), (2 * b).astype(dtype), (2 * a).astype(dtype)
            self.near(call("fir", forward, x), signal.lfilter(wide(forward), 1, x), dtype)
            self.near(call("iir", forward, back, x), signal.lfilter(wide(forward), wide(back), x), dtype)
        x, poles = draw("f8", 50), np.array([[1, -0.5], [2, 0.5]])
        self.near(call("iir", b, poles, x), [signal.lfilter(b, each, x) for each in poles], "f8")

    def test_median_filters(self):
        windows = [(m,) for m in range(1, 35)] + [(3, 3), (4, 5), (7, 7), (3, 3, 3), (3, 4, 3)]
        for number, window in enumerate(windows):
            dtype, edge = ("f4", "i2", "f8")[number % 3], number % 5
            x = draw(dtype, 4, 9, 40)
            wanted = ndimage.median_filter(x, (1,) * (3 - len(window)) + window, mode=EDGES[edge])
            self.near(call("median_filter", x, window, edge), wanted, dtype, 0)

    def test_median_networks_of_every_proportion(self):
        x = draw("f4", 12, 40)
        x[5, 7] = np.nan
        for window in ((h, w) for h in range(1, 9) for w in range(1, 32 // h + 1)):
            wanted = ndimage.median_filter(np.nan_to_num(x), window, mode="nearest")
            widths = [(side // 2, (side - 1) // 2) for side in window]
            spoilt = np.lib.stride_tricks.sliding_window_view(
                np.pad(np.isnan(x), widths, "edge"), window
            ).any((2, 3))
            self.near(call("median_filter", x, window, 1), np.where(spoilt, np.nan, wanted), "f4", 0)
        for window in ((3, 3), (41,)):
            wanted = ndimage.median_filter((x > 0).view("u1"), (1, *window)[-2:], mode="constant")
            np.testing.assert_array_equal(call("median_filter", x > 0, window, 0), wanted == 1)

    def test_a_large_median_filter_goes_in_slabs_and_keeps_nan_local(self):
        x = draw("f8", 450, 400)
        self.near(call("median_filter", x, (3, 3), 0), signal.medfilt2d(x), "f8", 0)
        wanted = ndimage.median_filter(x, 7, mode="nearest")
        x[10, 10] = wanted[7:14, 7:14] = np.nan
        self.near(call("median_filter", x, (7, 7), 1), wanted, "f8", 0)

    def test_long_windows_and_odd_numbers(self):
        for dtype, shape, taps in (
            ("f4", (40001,), 33), ("f8", (3, 9000), 100), ("i2", (2, 5000), 777), ("f4", (7, 50), 200),
            ("f2", (300,), 5), ("f4", (300,), 4),
        ):  # fmt: skip
            x = draw(dtype, *shape)
            if dtype != "i2":
                x.flat[[7, 8, 9, 20, 21, 22, 299]] = *[np.inf] * 3, *[-np.inf] * 3, -np.nan
            padded = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(taps // 2, (taps - 1) // 2)], "edge")
            ranked = np.sort(np.lib.stride_tricks.sliding_window_view(padded, taps, -1))
            wanted = np.where(np.isnan(ranked[..., -1]), ranked[..., -1], ranked[..., taps // 2])
            self.near(call("median_filter", x, (taps,), 1), wanted, dtype, 0)

    def test_resampling_at_ascending_places(self):
        knots, values = np.sort(np.round(draw("f8", 99), 1)), draw("f8", 99)
        x = np.sort(np.round(draw("f8", 9000), 2))
        for places in (x, x / 9, x[::-1], np.append(x, np.nan)):
            for count in (1, 2, 3, 99):
                wanted = np.where(np.isnan(places), np.nan, np.interp(places, knots[:count], values[:count]))
                self.near(call("interp", places, knots[:count], values[:count]), wanted, "f8")

    def test_resampling_has_the_same_bits_by_the_loop_and_the_graph(self):
        for dtype, count, segments in itertools.product(("f4", "f8"), (1, 300, 5000), (1, 7, 40000)):
            knots, values = np.sort(np.round(draw(dtype, segments + 1), 3)), draw(dtype, segments + 1)
            x = np.round(draw(dtype, count), 3)
            x[:99].sort()
            x[100:103], values[5:6] = (np.nan, np.inf, -np.inf)[: len(x[100:103])], np.inf
            backwards = kiln.flip(kiln.array(x[::-1]), None)
            walked, lazy = (
                call("interp", each, knots, values) for each in (backwards, kiln.negative(kiln.array(-x)))
            )
            np.testing.assert_array_equal(walked, lazy, strict=True)

    def test_interpolation(self):
        x, knots = 3 * draw("f8", 5, 40), np.sort(draw("f8", 9))
        for dtype in ("f8", "c16"):
            values = draw(dtype, 9)
            self.near(call("interp", x, knots, values), np.interp(x, knots, values), dtype)
        volume, places = draw("f8", 5, 6, 7), random.uniform(-0.5, 5.5, (3, 4, 5, 6))
        for method, order in ((0, 0), (2, 1)):
            found = call(
                "interpolate", volume, (2, 0, 1), [kiln.array(places[i]) for i in (2, 0, 1)], method, -3.0
            )
            self.near(found, ndimage.map_coordinates(volume, places, order=order, cval=-3), "f8")
        y, at = draw("f8", 8, 3), random.uniform(0, 7, (20, 1))
        padded = np.pad(y, ((1, 1), (0, 0)), "edge")
        for method, tension in ((4, 1), (5, 0.5)):
            spline = interpolate.CubicHermiteSpline(np.arange(8), y, tension * (padded[2:] - padded[:-2]))
            self.near(call("interpolate", y, (0,), [kiln.array(at)], method, 0.0), spline(at[:, 0]), "f8")


def with_spectrum(dtype, values, m, n):
    """A matrix with these singular values, and its vectors."""
    u, v = (np.linalg.qr(wide(draw(dtype, side, len(values))))[0] for side in (m, n))
    return (u * values @ v.conj().T).astype(dtype), u, v


def by_columns(a):
    return kiln.swap_axes(kiln.array(a.swapaxes(-1, -2).copy()), -1, -2)


class Algebra(Case):
    def test_factors_match_lapacks(self):
        for dtype, shape in itertools.product(INEXACT, ((5, 5), (7, 3), (3, 7))):
            a = draw(dtype, *shape)
            for found, wanted in zip(
                call("qr_factor", a, ...), linalg.qr(wide(a), mode="raw")[0], strict=True
            ):
                self.near(found, wanted, dtype, 256)
            packed, pivots, _ = linalg.get_lapack_funcs("getrf", (a,))(a)
            found = call("lu_factor", a, ...)
            self.near(found[0], packed, dtype)
            self.near(found[1], pivots, "i4")

    def test_square_systems(self):
        for dtype, (left, right) in itertools.product(
            INEXACT, (((), ()), ((4, 1), (3,)), ((), (2,)), ((300,), ()))
        ):
            a, b = draw(dtype, *left, 6, 6) + 6 * np.eye(6, dtype=dtype)[::-1], draw(dtype, *right, 6, 2)
            self.near(call("solve", a, b), np.linalg.inv(wide(a)) @ b, dtype, 256)
            vector = draw(dtype, 6)
            self.near(call("solve", a, vector), np.linalg.inv(wide(a)) @ vector, dtype, 256)
            self.near(call("det", a), np.linalg.det(wide(a)), dtype, 256)
            logarithm, sign = call("slogdet", a, ...)
            self.near(sign, np.linalg.slogdet(wide(a))[0], dtype, 256)
            self.near(logarithm, np.linalg.slogdet(wide(a))[1], real(dtype))

    def test_the_basis_of_packed_factors(self):
        for dtype, shape in itertools.product(INEXACT, ((5, 5), (7, 3), (3, 7), (40, 33))):
            a = draw(dtype, *shape)
            (packed, tau), _ = linalg.qr(a, mode="raw")
            for basis, mode in enumerate(("economic", "full")):
                wanted = linalg.qr(wide(a), mode=mode)[0]
                self.near(call("qr_basis", packed, tau, basis), wanted, dtype, 256)
                backwards = kiln.flip(kiln.array(np.stack([tau, tau])[:, ::-1].copy()), (1,))
                self.near(
                    call("qr_basis", np.stack([packed] * 2), backwards, basis), [wanted] * 2, dtype, 256
                )
        self.near(call("qr_basis", np.zeros((3, 0)), np.zeros(0), 1), np.eye(3), "f8")

    def test_factors_are_read_however_they_lie(self):
        layouts = (
            kiln.array,
            by_columns,
            lambda a: kiln.flip(kiln.array(a[::-1].copy()), (0,)),
            lambda a: kiln.slice(kiln.array(np.stack([0 * a, a])), (1,)),
        )
        for dtype, width, laid, upper in itertools.product(INEXACT, (1, 3, 9), layouts, (0, 1)):
            a, b = draw(dtype, 7, 7) + 7 * np.eye(7, dtype=dtype), draw(dtype, 7, width)
            for unit in (0, 1):
                wanted = linalg.solve_triangular(wide(a), b, lower=not upper, unit_diagonal=unit)
                self.near(call("solve_triangular", laid(a), laid(b), upper, unit), wanted, dtype, 256)
            wanted = linalg.cho_solve((wide(a), not upper), b)
            self.near(call("cholesky_solve", laid(a), upper, laid(b)), wanted, dtype, 256)
            packed, pivots = linalg.lu_factor(a[::-1])
            wanted = np.linalg.solve(wide(a[::-1]), b)
            self.near(call("lu_solve", laid(packed), pivots, laid(b)), wanted, dtype, 256)

    def test_small_copies_of_every_size(self):
        for dtype, side, laid in itertools.product(
            INEXACT, (*range(1, 11), 64, 65), (kiln.array, by_columns)
        ):
            half = draw(dtype, side, side + 3)
            a = half @ half.conj().T + side * np.eye(side, dtype=dtype)
            for upper in (0, 1):
                self.near(call("cholesky", laid(a), upper), linalg.cholesky(wide(a), not upper), dtype)
            for oblong in (half, half.T):
                self.near(np.matmul(*call("qr", laid(oblong), 0, ..., ...)), oblong, dtype)

    def test_a_large_system(self):
        a, b = draw("f8", 300, 300), draw("f8", 300, 4)
        self.near(a @ call("solve", a, b), b, "f8", 1e5)

    def test_large_eigenproblems_at_any_scale(self):
        for dtype, shape, scale, triangle in (
            ("f8", (257, 257), 1, 0),
            ("f4", (301, 301), 1, 1),
            ("f4", (256, 256), 1e30, 0),
            ("f8", (610, 610), 1, 1),
            ("c8", (3, 128, 128), 1, 0),
            ("c16", (260, 260), 1e-200, 1),
        ):
            half = draw(dtype, *shape)
            a = half + half.conj().swapaxes(-1, -2)
            given = (np.tril, np.triu)[triangle](a * np.array(scale, dtype))
            values, vectors = call("eigh", given, triangle, ...)
            values /= np.array(scale, real(dtype))
            self.near(values, np.linalg.eigvalsh(wide(a)), real(dtype), 64)
            self.near(vectors * values[..., None, :] @ vectors.conj().swapaxes(-1, -2), a, dtype, 256)

    def test_large_singular_vectors_of_any_spectrum(self):
        """Equal, clustered and vanishing values are set aside at each level of the divide and conquer."""
        shapes = ((96, 103), (208, 208), (261, 257), (130, 259), (300, 140), (129, 644), (417, 416))
        for number, (dtype, (m, n)) in enumerate(itertools.product(INEXACT, shapes)):
            k, basis = min(m, n), number % 2
            spectra = (np.ones(k), np.logspace(0, -20, k), np.arange(k) // 40, 1 + 1e-13 * np.arange(k))
            matrices = [draw(dtype, m, n), with_spectrum(dtype, spectra[number // 2 % 4], m, n)[0]]
            matrices.append(np.eye(m, n) * np.resize([3, 0, 0, -2, 1e-20], n) + number % 3 * np.eye(m, n, 1))
            a = np.stack([*matrices, np.zeros((m, n))]).astype(dtype)
            scale = np.finfo(dtype).max ** (0, 0.9, -0.4)[number % 3]
            for part in (a, a[number % 3]):
                u, s, vh = call("svd", part * np.array(scale, dtype), basis, ..., ..., ...)
                s /= np.array(scale, real(dtype))
                self.near(s, np.linalg.svd(wide(part), compute_uv=False), real(dtype), 64)
                self.near(u[..., :k] * s[..., None, :] @ vh[..., :k, :], part, dtype, 256)
                for rows, count in ((u.swapaxes(-1, -2), m if basis else k), (vh, n if basis else k)):
                    identity = np.broadcast_to(np.eye(count), (*part.shape[:-2], count, count))
                    self.near(rows @ rows.conj().swapaxes(-1, -2), identity, dtype, 128)

    def test_factors_on_both_sides_of_the_plain_loops(self):
        for dtype, side in itertools.product(INEXACT, (*range(1, 14), 20, 21, 24, 25)):
            for shape in ((side, side), (side, 3), (3, side)):
                a = draw(dtype, 2, *shape) * np.finfo(dtype).max ** real(dtype).type((0, 0.9, -0.8)[side % 3])
                a[1, :, -1 if side % 2 else 0] = 0
                for each, packed, pivots in zip(a, *call("lu_factor", a, ...), strict=True):
                    wanted = linalg.get_lapack_funcs("getrf", (each,))(each)
                    self.near(pivots, wanted[1], "i4")
                    self.near(np.tril(packed, -1), np.tril(wanted[0], -1), dtype, 1024)
                    size = max(abs(each).max(), np.finfo(dtype).tiny)
                    self.near(np.triu(packed) / size, np.triu(wanted[0]) / size, dtype, 1024)
            half = draw(dtype, side, side)
            a = half @ half.conj().T + side * np.eye(side, dtype=dtype)
            self.near(call("inverse", a[::-1].copy()), np.linalg.inv(wide(a[::-1])), dtype)
            for upper in (0, 1):
                self.near(call("cholesky", a, upper), linalg.cholesky(wide(a), not upper), dtype)
                spoilt = a * (1 - 2 * np.diag(np.arange(side) == side // 2)).astype(dtype)
                self.near(call("cholesky_attempt", spoilt, upper, ...)[1], side // 2 + 1, "i4")
            a[-1, 0] = np.nan
            self.assertTrue(np.isnan(call("det", a)) and np.isnan(call("solve", a, a[0])).any())

    def test_determinants_at_the_edges(self):
        self.near(call("det", np.diag(np.array([1e30, 1e30, -1e-30, 1e-30], "f4"))), -1, "f4", 512)
        self.near(call("det", np.diag([1e300j, 1e300, -1e-300, 1e-300, 1e-300, 1e300])), -1j, "c16")
        self.near(
            call("det", np.array([np.diag([1e300, -1e300]), np.diag([1e-300, 1e-300])])), [-np.inf, 0], "f8"
        )
        self.near(call("det", np.array([[1, 2], [2, 4]])), 0, "f8")
        self.near(call("det", np.ones((2, 2), "c8")), 0, "c8")

    def test_deficient_least_squares(self):
        for dtype, (m, n) in itertools.product(INEXACT, ((9, 5), (5, 9), (40, 5))):
            a, b = (draw(dtype, m, 3) @ draw(dtype, 3, n)), draw(dtype, m)
            self.near(call("lstsq", a, b, -1.0), np.linalg.lstsq(wide(a), b, rcond=1e-5)[0], dtype, 256)
            self.near(call("pinv", a, 1e-5), np.linalg.pinv(wide(a), 1e-5), dtype, 256)
            self.near(call("matrix_rank", a, -1.0), 3, "i8")
            self.near(call("matrix_rank", a, 1e9), 0, "i8")

    def test_least_squares_of_batches_cutoffs_and_infinities(self):
        a, b = draw("f8", 3, 8, 4), draw("f8", 2, 3, 8, 2)
        for cutoff, right in itertools.product((0.0, 0.5, 1.0), (b, b[0], b[0, 0])):
            self.near(call("lstsq", a, right, cutoff), np.linalg.pinv(a, cutoff) @ right, "f8", 256)
        b[0, 0, 0, 0] = np.inf
        self.near(call("lstsq", a[0], b[0, 0], -1.0)[:, 1], np.linalg.pinv(a[0]) @ b[0, 0, :, 1], "f8", 256)

    def test_pseudo_inverses_by_every_route(self):
        """Spectra far from the cutoff, near it and across it, in matrices with and without room for an SVD."""
        sizes = ((2, 7, 7), (1, 230, 220), (1, 220, 500))
        for dtype, (count, m, n), least in itertools.product(("f8", "c16"), sizes, (0.1, 3e-6, 1e-9)):
            k = min(m, n)
            u, v = (np.linalg.qr(draw(dtype, count, side, k))[0] for side in (m, n))
            a = u * np.append(np.ones(k - 2), [0.5, least]) @ v.conj().swapaxes(1, 2)
            units = 256 / least if least > 1e-6 else 256
            self.near(call("pinv", a, 1e-6), np.linalg.pinv(a, 1e-6), dtype, units)
        self.near(call("pinv", draw("f8", 230, 230), 1.0), np.zeros((230, 230)), "f8")
        self.near(call("pinv", np.zeros((230, 230)), 0.0), np.zeros((230, 230)), "f8")

    def test_deficient_pseudo_inverses_with_a_gap_and_without(self):
        """What is cut off is rounding, or far below the cutoff yet above rounding, or just below it."""
        for dtype, (m, n) in zip(
            (*INEXACT, *INEXACT[::-1]), ((270, 260), (260, 270), (400, 190), (150, 150)) * 2, strict=True
        ):
            k = min(m, n)
            for rank, rest in ((k - 1, 0), (5, 0), (k // 2, 1e-11), (k // 2, 9e-4)):
                kept = np.linspace(1, 0.1, rank)
                a, u, v = with_spectrum(dtype, np.append(kept, np.full(k - rank, rest)), m, n)
                self.near(call("pinv", a, 1e-3), v[:, :rank] / kept @ u[:, :rank].conj().T, dtype, 512)

    def test_long_batches_of_pseudo_inverses(self):
        for dtype, shape in (("f8", (3, 2999, 3, 5)), ("c16", (97, 30, 11))):
            a = draw(dtype, *shape)
            a[-1, ..., 0, :] = a[-1, ..., 0] = 0
            self.near(call("pinv", a, 1e-9), np.linalg.pinv(a, 1e-9), dtype, 4096)

    def test_a_pseudo_inverse_whose_rank_pivoting_does_not_reveal(self):
        """Kahan's matrix is nearly singular, and none of its diagonal is small."""
        n, sine = 200, 0.98
        unit = np.eye(n) - np.sqrt(1 - sine**2) * np.triu(np.ones((n, n)), 1)
        kahan = unit * sine ** np.arange(n)[:, None]
        a = np.pad(kahan * (1 - 1e-10) ** np.arange(n), (0, 9))
        for matrix in (a, a.T):
            self.near(call("pinv", matrix, 1e-9), np.linalg.pinv(matrix, 1e-9), "f8", 4096)

    def test_least_squares_with_many_right_sides(self):
        for dtype, (m, n), scale in (
            ("f8", (300, 260), 1),
            ("c8", (129, 180), 1),
            ("c16", (257, 257), 1e-200),
            ("f4", (130, 131), 1e30),
        ):
            values = np.linspace(1, 0.01, min(m, n))
            a, u, v = with_spectrum(dtype, values, m, n)
            b, kept = draw(dtype, m, 300), values > 0.3
            wanted = v[:, kept] / values[kept] @ u[:, kept].conj().T @ b
            found = call("lstsq", a * np.array(scale, dtype), b * np.array(scale, dtype), 0.3)
            self.near(found, wanted, dtype, 2048)
        values, b = np.resize([3.0, 0, 0, -2, 1e-20], 140), draw("f8", 2, 140, 140)
        wanted = np.resize([1 / 3, 0, 0, -0.5, 0], 140)[:, None] * b[0], 0 * b[1]
        self.near(call("lstsq", np.stack([np.diag(values), np.diag(0 * values)]), b, -1.0), wanted, "f8")

    def test_right_sides_that_are_not_finite_spoil_only_their_columns(self):
        shapes = ((9, 4, 3), (4, 9, 3), (9, 4, 40), (4, 7, 40), (5, 2000, 3), (3, 200, 40))
        for dtype, (m, n, width) in itertools.product(("f4", "c16"), shapes):
            a, b = draw(dtype, m, n), draw(dtype, m, width)
            a[0] = a[1]
            wanted = np.linalg.lstsq(wide(a), wide(b), 1e-4)[0]
            self.near(call("lstsq", a, b, 1e-4), wanted, dtype, 512)
            b[1, 0], b[2, 2], wanted[:, [0, 2]] = np.inf, np.nan, np.nan
            self.near(call("lstsq", a, b, 1e-4), wanted, dtype, 512)

    def test_thin_matrices_with_less_work_space_than_lapack_prefers(self):
        for dtype, (m, n, width) in itertools.product(INEXACT, ((3, 2, 9000), (2, 9000, 1), (40, 3000, 900))):
            a, b = draw(dtype, m, n), draw(dtype, m, width)
            self.near(call("lstsq", a, b, -1.0), np.linalg.lstsq(wide(a), b, rcond=None)[0], dtype, 256)
            self.near(np.matmul(*call("qr", a, 0, ..., ...)), a, dtype)

    def test_norms(self):
        for dtype in INEXACT:
            a = draw(dtype, 2, 5, 4)
            for kind, order in enumerate(("fro", 1, np.inf, 2, "nuc")):
                self.near(call("matrix_norm", a, kind), np.linalg.norm(wide(a), order, (1, 2)), real(dtype))
            for order in (0.0, 1.0, 2.0, 3.5, -2.0, np.inf, -np.inf):
                wanted = np.linalg.norm(wide(a), order, 1, keepdims=True)
                self.near(call("vector_norm", a, order, Keep((1,))), wanted, real(dtype))
        for dtype, size in (
            ("f4", 1e30),
            ("f4", 1e-30),
            ("f4", 1e-21),
            ("c8", 1),
            ("f8", 1e-160),
            ("f8", 1e300),
        ):
            self.near(
                call("vector_norm", np.array([3 * size, -4 * size], dtype), 2.0, None)
                / real(dtype).type(size),
                5,
                real(dtype),
                2,
            )
        odd = np.array([[0, 0], [np.inf, 1], [np.nan, np.inf], [3e300, 4e300]])
        self.near(call("vector_norm", odd[:3], 2.0, (1,)), [0, np.inf, np.nan], "f8")
        self.near(call("vector_norm", odd, 3.0, (1,)), [0, np.inf, np.nan, 91 ** (1 / 3) * 1e300], "f8")

    def test_empty_matrices(self):
        for shape in ((0, 0), (3, 0), (0, 3), (0, 2, 2)):
            a = np.zeros(shape)
            (m, n), batch = shape[-2:], shape[:-2]
            square = [np.broadcast_to(np.eye(k), (*batch, k, k)) for k in (m, n)]
            u, s, vh = call("svd", a, 1, ..., ..., ...)
            self.near(u, square[0], "f8")
            self.near(vh, square[1], "f8")
            self.assertEqual(s.shape, (*batch, min(m, n)))
            self.near(call("qr", a, 1, ..., ...)[0], square[0], "f8")
            self.near(call("lu", a, ..., ..., ...)[2], np.broadcast_to(np.arange(m), (*batch, m)), "i4")
            self.near(call("pinv", a, -1.0), np.zeros((*batch, n, m)), "f8")
            self.near(call("matrix_rank", a, -1.0), np.zeros(batch), "i8")
            if m == n:
                self.near(call("det", a), np.ones(batch), "f8")
                for name, more in (("inverse", ()), ("cholesky", (0,))):
                    self.near(call(name, a, *more), a, "f8")


class Statistics(Case):
    def test_quantiles(self):
        axes_list = (None, (1,), (2, 0), ())
        for dtype, axes, fraction in itertools.product(("f4", "f8", "i4"), axes_list, (0.0, 0.37, 0.5, 1.0)):
            x, result = draw(dtype, 4, 7, 6), "f8" if dtype == "i4" else dtype
            wanted = np.quantile(wide(x), fraction, axes, keepdims=True)
            self.near(call("quantile", x, fraction, Keep(axes)), wanted, result)
            if dtype != "i4" and axes != ():
                x[1, 2, 3] = x[0, :3, 0] = np.nan
                self.near(
                    call("nanquantile", x, fraction, axes), np.nanquantile(wide(x), fraction, axes), result
                )

    def test_quantiles_of_rows_that_are_sorted_only_in_part(self):
        shapes = ((257,), (3, 1000), (20001,), (2, 70001))
        for shape, dtype, spoilt in itertools.product(shapes, ("f4", "f8", "i4", "f2"), (None, -0.0, np.nan)):
            x, result = draw(dtype, *shape), "f8" if dtype == "i4" else dtype
            if spoilt is not None and dtype != "i4":
                x.flat[1:200:3] = spoilt
            for fraction in (0.0, 0.5, 0.993, 1.0):
                self.near(call("quantile", x, fraction, (-1,)), np.quantile(wide(x), fraction, -1), result, 2)
            self.near(call("nanmedian", x, (-1,)), np.nanmedian(wide(x), -1), result, 2)

    def test_quantiles_of_many(self):
        many = draw("f4", 300001)
        spoilt = np.where(np.arange(many.size) == 77, np.nan, many).astype("f4")
        periodic = np.tile(np.arange(129, dtype="f4"), 2040)  # the period of the sample that is taken
        lumps = (
            many,
            np.sort(many),
            np.round(many),
            np.ones_like(many),
            spoilt,
            periodic,
            draw("i8", 200000),
        )
        for x, fraction in itertools.product(lumps, (0.0, 0.001, 0.5, 0.9, 1.0)):
            self.near(
                call("quantile", x, fraction, None),
                np.quantile(wide(x), fraction),
                np.result_type(x, "f4"),
                2,
            )

    def test_quantiles_of_many_narrow_numbers(self):
        count = 140001
        halves = np.append(draw("f2", count), np.array([np.inf, -np.inf, 6e-8, 65504], "f2"))
        steps = np.repeat(np.array([-32768, 7, 32767], "i2"), [count // 2 + 1, count // 2, 2])
        lumps = (
            halves / np.float16(2000),
            steps,
            random.integers(0, 256, count, "u1"),
            draw("i1", count),
            np.ones(count, "u2"),
        )
        for x, fraction in itertools.product(lumps, (1e-4, 0.5, 0.9)):
            result = "f2" if x.dtype == "f2" else "f8"
            self.near(call("quantile", x, fraction, None), np.quantile(wide(x), fraction), result, 1)
        self.near(call("median", draw("f4", count) > -1, None), 1, "f8", 0)
        for fraction, wanted in ((0.0, -np.inf), (1.0, np.inf)):
            self.near(call("quantile", halves, fraction, None), wanted, "f2")
        halves[:999] = np.nan
        self.near(call("median", halves, None), np.nan, "f2")
        self.near(call("nanquantile", halves, 0.8, None), np.nanquantile(wide(halves), 0.8), "f2", 1)

    def test_quantiles_of_rows_in_pieces(self):
        fractions = (ctypes.c_double * 3)(0.1, 0.5, 1)
        for x, axis in ((draw("f8", 301, 700), 0), (draw("f8", 301, 700), 1), (draw("f8", 3, 70001), 1)):
            self.near(call("quantiles", x, 3, fractions, (axis,)), np.quantile(x, fractions, axis), "f8")
            self.near(call("median", x, (axis,)), np.median(x, axis), "f8")
            x[x > 2] = np.nan
            self.near(call("nanmedian", x, (axis,)), np.nanmedian(x, axis), "f8")

    def test_moments(self):
        for dtype in INEXACT:
            x, y, w = draw(dtype, 4, 50), draw(dtype, 4, 50), np.abs(draw(dtype, 50))
            mean = np.average(wide(x), 1, w)
            self.near(call("weighted_mean", x, w, (1,)), mean, dtype)
            self.near(
                call("weighted_var", x, w, (1,), 0.0),
                np.average(abs(x - mean[:, None]) ** 2, 1, w),
                real(dtype),
            )
            self.near(call("cov", x, 1.0), np.cov(x), dtype)
            self.near(call("corrcoef", x), np.corrcoef(x), dtype)
            self.near(call("covariance", x, y, (1,), 1.0), np.diagonal(np.cov(x, y), 4), dtype)
            self.near(call("correlation", x, y, (1,)), np.diagonal(np.corrcoef(x, y), 4), dtype)

    def test_covariances_of_every_proportion(self):
        shapes = ((13, 256), (50, 9001), (97, 300), (100, 1000), (301, 1777), (500, 40), (200, 200))
        for dtype, shape in itertools.product(("f4", "f8"), shapes):
            x = draw(dtype, *shape)
            self.near(call("cov", x, 1.0), np.cov(x), dtype)

    def test_moments_of_many_rows_in_one_pass(self):
        for (shape, axis), spoilt in itertools.product(
            (((70, 1100), 1), ((1500, 50), 0), ((700, 100), 1)), (0, 1)
        ):
            x, w = draw("f4", *shape) + np.float32(1e6), np.abs(draw("f4", *shape))
            if spoilt:  # a far first element, which is in the sample too
                x[0, 0], w[0, 0] = -1e9, 0
            mean = np.average(wide(x), axis, wide(w), keepdims=True)
            self.near(call("weighted_mean", x, w, Keep((axis,))), mean, "f4", 4 if spoilt else 0.5)
            self.near(call("weighted_var", x, w, (axis,), 0.0), np.average((x - mean) ** 2, axis, w), "f4")
            dx, dw = (wide(each) - wide(each).mean(axis, keepdims=True) for each in (x, w))
            r = (dx * dw).sum(axis) / np.linalg.norm(dx, axis=axis) / np.linalg.norm(dw, axis=axis)
            self.near(call("correlation", x, w, (axis,)), r, "f4")

    def test_long_moments_whether_or_not_a_sample_guides_well(self):
        count = 70001
        rare = (np.arange(count) % 273 == 0).astype("f4")  # the elements of the sample
        y, w = draw("f4", count), np.abs(draw("f4", count))
        for x, weights in (
            (y + np.float32(1e6), w), (np.sort(y), w), (y + 1e5 * rare, w), (y + 1e9 * rare, 1 - rare),
            (y + 1e4 * rare, 1 - np.float32(0.999) * rare), (draw("c8", count), w), (draw("f8", 2, count), w),
        ):  # fmt: skip
            mean = np.average(wide(x), -1, wide(weights))
            self.near(call("weighted_mean", x, weights, (-1,)), mean, x.dtype)
            wanted = np.average(abs(wide(x) - mean[..., None]) ** 2, -1, wide(weights))
            self.near(call("weighted_var", x, weights, (-1,), 0.0), wanted, real(x.dtype))
            dx, dy = wide(x) - wide(x).mean(-1, keepdims=True), wide(y) - wide(y).mean()
            r = dx @ dy / np.linalg.norm(dx, axis=-1) / np.linalg.norm(dy)
            self.near(call("correlation", x, y, (-1,)), r, x.dtype)
            self.near(call("covariance", x, x, (-1,), 1.0), np.var(wide(x), -1, ddof=1), x.dtype)
        table = draw("f8", 300, 2, 300)
        self.near(call("covariance", table, table, Keep((2, 0)), 0.0), table.var((0, 2), keepdims=True), "f8")
        self.near(call("weighted_mean", np.append(y, np.inf), np.ones(1), None), np.inf, "f8")


if __name__ == "__main__":
    unittest.main(verbosity=2)
