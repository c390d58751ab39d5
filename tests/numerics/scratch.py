"""The scratch memory of the numerical functions, on the CPU plugin."""

import ctypes
import itertools
import unittest

import numpy as np
from binding import TYPES, Array, unchanged
from reference import Case, ConvolveOptions, LayerOptions, draw, kiln
from scipy import signal


class Usage(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_int64) for name in ("used", "buffers", "pooled", "free", "peak", "requests")
    )


TYPES["kiln_memory_usage"] = (Usage, unchanged)


class Scratch(Case):
    """Beyond its results, a call keeps to twice its inputs, or to the 2 MiB that any call may take."""

    def tightly(self, name, *arguments):
        """The pool starts empty and keeps what a call frees, so what it gains is all that the call took."""
        scope = kiln.scope_open()
        given = [
            kiln.array(x) if isinstance(x, np.ndarray) else Array() if x is ... else x for x in arguments
        ]
        device = kiln.get_device()
        kiln.device_empty_pool(device)
        before = kiln.device_memory(device).used
        results = [
            getattr(kiln, name)(*given),
            *(x for x, y in zip(given, arguments, strict=True) if y is ...),
        ]
        results = [x for x in results if isinstance(x, Array)]
        kiln.eval_list(len(results), results)
        after = kiln.device_memory(device)
        returned = sum(kiln.numpy(x).nbytes for x in results)
        kiln.scope_close(scope)
        arrays = [x for x in arguments if isinstance(x, np.ndarray)]
        operands = max(sum(x.nbytes for x in arrays), 1 << 20)
        with self.subTest(name, operands=[f"{x.dtype}{list(x.shape)}" for x in arrays]):
            self.assertLessEqual((after.used + after.pooled - before - returned) / operands, 2)

    def test_factorisations(self):
        thin = (draw("f4", 2, 150000), draw("f8", 70000, 2), draw("c8", 140000, 1), draw("c8", 1, 140000))
        for a in (draw("f8", 370, 370), draw("c8", 370, 370), *thin):
            self.tightly("svd", a, 0, ..., ..., ...)
            self.tightly("qr", a, 0, ..., ...)
            self.tightly("lu", a, ..., ..., ...)
            self.tightly("matrix_rank", a, -1.0)
            self.tightly("matrix_norm", a, 3)
        shapes = ((95, 700), (127, 515), (260, 260), (128, 767), (768, 128), (520, 260), (519, 260))
        for dtype, shape, basis in itertools.product(("f4", "f8", "c16"), shapes, (0, 1)):
            self.tightly("svd", draw(dtype, *shape), basis, ..., ..., ...)
        for shape in ((2, 423, 78), (2, 278, 118), (9, 90, 90)):
            self.tightly("svd", draw("c16", *shape), 1, ..., ..., ...)
        a = draw("f8", 370, 370) + 370 * np.eye(370)
        batches = np.tile(a[:9, :9], (2000, 1, 1)), np.tile(a[:2, :2], (40000, 1, 1))
        for matrices in (a, a.astype("c8"), *batches):
            self.tightly("eigh", matrices, 0, ...)
            self.tightly("cholesky", matrices, 0)
            self.tightly("inverse", matrices)
            self.tightly("det", matrices)
            self.tightly("slogdet", matrices, ...)
            self.tightly("solve_triangular", matrices, matrices, 0, 0)
        self.tightly("solve", np.stack([a, a])[:, None], draw("f8", 20, 370, 1))
        self.tightly("solve", np.tile(a[:20, :20], (20, 1, 1, 1)), draw("f8", 30, 20, 40))

    def test_least_squares(self):
        shapes = ((370, 370), (300, 445), (460, 300), (500, 250), (900, 150))
        for dtype, (m, n) in itertools.product(("f8", "c8"), (*shapes, (2, 70000), (140000, 1), (1, 140000))):
            a = draw(dtype, m, n)
            self.tightly("pinv", a, -1.0)
            self.tightly("pinv", a, 0.9)
            a[0] = a[:, 0] = 0
            self.tightly("pinv", a, -1.0)
            self.tightly("lstsq", a, draw(dtype, m), -1.0)
        for shape in ((300, 30, 15), (2, 16000, 3, 3), (140000, 1, 1)):
            self.tightly("pinv", draw("f8", *shape), 0.5)
        for shape in ((50, 37, 37), (3, 238, 123), (7, 156, 66)):
            self.tightly("pinv", draw("c16", *shape), 0.5)
        a = draw("f8", 370, 370)
        self.tightly("lstsq", a, draw("f8", 370), 0.0)
        self.tightly("lstsq", a, draw("f8", 3, 370, 1), -1.0)
        self.tightly("lstsq", a, np.full(370, np.inf), -1.0)
        self.tightly("lstsq", a.astype("c8"), draw("c8", 370, 2000), -1.0)
        for dtype, value in itertools.product(("f8", "c8"), (1, np.inf)):
            self.tightly("lstsq", draw(dtype, 3, 2), np.full((3, 50000), value, dtype), -1.0)
            self.tightly("lstsq", draw(dtype, 2, 3000), np.full((2, 200), value, dtype), -1.0)

    def test_convolution_through_the_fft(self):
        shapes = [((300000,), (m,)) for m in (100, 5000, 30000, 300000)]
        shapes += [((500, 500), (m, m)) for m in (31, 500)] + [((48,) * 3, (48,) * 3), ((900, 300), (200,))]
        for (n, m), mode, edge in itertools.product(shapes, (0, 1, 3), (0, 3)):
            self.tightly("convolve_with", draw("f4", *n), draw("f4", *m), ConvolveOptions(mode, 2, edge))
        self.tightly("convolve_with", draw("c8", 99, 99), draw("c8", 20, 90, 90), ConvolveOptions(3, 2, 0, 2))

    def test_filters_and_layers(self):
        image = draw("f8", 400, 400)
        for window in ((3, 3), (6, 7), (101,), (301,)):
            self.tightly("median_filter", image, window, 1)
        self.tightly("convolve", image, draw("f8", 9, 9), 1)
        pixels = np.ones((1200, 1000), "i1")
        for taps in ((9, 9), (40, 40), (101,)):
            self.tightly("convolve", pixels, np.ones(taps, "f4"), 1)
        self.tightly("fir", np.ones(60, "f4"), pixels)
        self.tightly("fir", draw("f8", 99), image)
        self.tightly("fir", draw("f8", 900), image)
        self.tightly("convolve", draw("i4", 700, 20, 20), draw("i4", 17, 17), 1)
        self.tightly("convolve", draw("f4", 700, 700), draw("f4", 19, 19), 0)
        self.tightly("median_filter", draw("f4", 700, 20, 20), (15, 15), 0)
        self.tightly("median_filter", np.ones((30000, 10), "f4"), (99,), 0)
        self.tightly("median_filter", np.ones((600, 600), "i4"), (6, 7), 0)
        self.tightly("median_filter", draw("i4", 3000, 9, 9), (5, 5), 0)
        self.tightly("iir", *signal.butter(3, 0.3), image)
        self.tightly("interp", np.sort(image, None), np.sort(image[0]), image[1])
        self.tightly("interp", np.sort(image, None).astype("f4"), *[np.sort(image[0]).astype("f4")] * 2)
        for stride in (1, 2):
            x, w, g = (
                draw("f8", 1, 8, 160, 160),
                draw("f8", 4, 8, 5, 5),
                draw("f8", 1, 4, *[160 // stride] * 2),
            )
            options = LayerOptions((stride, stride), (2, 2))
            self.tightly("conv_layer", x, w, options)
            self.tightly("conv_layer_input_gradient", g, w, x.shape, options)
            self.tightly("conv_layer_weight_gradient", g, x, w.shape, options)

    def test_transforms(self):
        x = draw("c8", 400, 400)
        for samples, axes in (
            (x.ravel(), None),
            (x, (0,)),
            (x, None),
            (x.reshape((20,) * 4), None),
            (x.reshape(4, 10, 10, 20, 20), None),
        ):
            self.tightly("fft", samples, axes)
            self.tightly("rfft", samples.real, axes)
            self.tightly("irfft", samples, axes, 0)

    def test_statistics(self):
        x = draw("f4", 600, 600)
        for name in ("covariance", "weighted_var"):
            self.tightly(name, x, x + 9, (0,), 1.0)
        self.tightly("cov", x, 1.0)
        self.tightly("cov", x.astype("c8"), 1.0)
        self.tightly("corrcoef", x.astype("c8")[:, :200])
        self.tightly("corrcoef", x.astype("c8")[:200])
        self.tightly("cov", x.astype("c8").reshape(3, -1), 1.0)
        self.tightly("corrcoef", x.reshape(-1, 30, 10))
        self.tightly("cov", x.reshape(-1, 30, 10), 1.0)
        self.tightly("corrcoef", x[:9].repeat(60, 1))
        for dtype, axes in itertools.product(("f4", "i1", "f2"), ((0,), (1,), None)):
            values = draw(dtype, 1000, 1100)
            self.tightly("median", values, axes)
            self.tightly("nanquantile", values, 0.0, axes)


if __name__ == "__main__":
    unittest.main(verbosity=2)
