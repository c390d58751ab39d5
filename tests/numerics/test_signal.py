"""Convolutions, filters and interpolation against NumPy and SciPy, over types, shapes and options."""

import itertools
import unittest

import numpy as np
from reference import (
    EDGES,
    INEXACT,
    Case,
    ConvolveOptions,
    LayerOptions,
    call,
    draw,
    kiln,
    random,
    wide,
)
from scipy import interpolate, ndimage, signal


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


if __name__ == "__main__":
    unittest.main(verbosity=2)
