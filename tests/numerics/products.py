"""The CPU plugin's layers, filters, covariances and small matrices, at any vector width and thread count."""

import hashlib
import itertools
import os
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from reference import (
    EDGES,
    INEXACT,
    Case,
    ConvolveOptions,
    LayerOptions,
    by_columns,
    call,
    draw,
    kiln,
    random,
    wide,
)
from scipy import linalg, ndimage, signal

# The input's shape, the filters, and the taps, stride, padding and dilation along each axis.
LAYERS = (
    ((3, 24, 3000), 27, (5,), (1,), (1,), (2,)),
    ((2, 5, 5000), 2, (4,), (3,), (7,), (2,)),
    ((1, 2, 9000), 17, (700,), (90,), (0,), (1,)),
    ((3, 37, 45, 37), 33, (3, 2), (2, 1), (1, 0), (1, 3)),
    ((2, 3, 20, 1100), 16, (3, 3), (1, 2), (1, 1), (1, 1)),
    ((9, 70, 7, 7), 150, (3, 3), (1, 1), (1, 1), (1, 1)),
    ((2, 40, 30, 30), 1, (2, 3), (1, 1), (4, 5), (2, 1)),
    ((5, 300, 11, 9), 20, (1, 1), (2, 3), (0, 2), (1, 1)),
    ((1, 3, 200, 210), 40, (8, 8), (16, 20), (0, 0), (1, 1)),
    ((2, 7, 17, 18, 19), 9, (2, 1, 3), (3, 1, 2), (1, 0, 2), (2, 1, 1)),
    ((1, 20, 6, 5, 4), 48, (3, 3, 3), (1, 1, 1), (1, 1, 1), (1, 1, 1)),
    ((3, 1, 9, 28), 7, (3, 3), (1, 1), (1, 1), (1, 1)),
    ((2, 2, 5, 115), 3, (2, 3), (1, 2), (0, 1), (1, 1)),
    ((2, 30, 8, 8), 64, (3, 3), (1 << 30, 1), (9, 1), (1, 1)),
)

# The images' shape, and the filter's.
FILTERS = (
    ((5, 8), (2, 3)),
    ((3, 2, 13, 11), (9, 7)),
    ((30, 30), (3, 3)),
    ((1, 9), (6, 1)),
    ((7, 2), (4, 12)),
    ((2, 1, 67, 35), (11, 2)),
    ((70, 90), (64, 1)),
    ((9, 4500), (1, 64)),
    ((211, 170), (5, 5)),
    ((2, 140, 133), (7, 6)),
    ((57, 2391), (13, 4)),
    ((2, 90, 431), (3, 37)),
    ((70, 512), (3, 4)),
    ((65, 4300), (3, 3)),
)
NUMPY_EDGES = ("constant", "edge", "wrap", "symmetric", "reflect")


def whole(dtype, *shape):
    """Sums of products of these are exact in any order, so the results must be equal."""
    return random.integers(-3, 4, shape).astype(dtype)


def by_taps(x, w, g_of, stride, padding, dilation):
    """A layer's result, a gradient of that, and the gradients of the input and the weights."""
    padded = np.pad(wide(x), [(0, 0)] * 2 + [(n, n) for n in padding])
    reach = (np.array(w.shape[2:]) - 1) * dilation
    y = np.zeros((len(x), len(w), *((padded.shape[2:] - reach - 1) // stride + 1)))
    g, dx, dw, axes = g_of(y.shape), np.zeros_like(padded), np.zeros(w.shape), [0, *range(2, x.ndim)]
    for tap in np.ndindex(w.shape[2:]):
        ends = zip(np.multiply(tap, dilation), padded.shape[2:] - reach, stride, strict=True)
        met = (..., *[slice(first, first + length, step) for first, length, step in ends])
        y += np.tensordot(wide(w[(..., *tap)]), padded[met], (1, 1)).swapaxes(0, 1)
        dx[met] += np.tensordot(wide(w[(..., *tap)]), g, (0, 1)).swapaxes(0, 1)
        dw[(..., *tap)] = np.tensordot(g, padded[met], (axes, axes))
    return y, g, dx[(..., *[slice(n, n + m) for n, m in zip(padding, x.shape[2:], strict=True)])], dw


def laid_out(values, way):
    """In rows, with the second axis last, or backwards."""
    if way == 1:
        return kiln.move_axis(kiln.array(np.ascontiguousarray(np.moveaxis(values, 1, -1))), -1, 1)
    return kiln.flip(kiln.array(np.flip(values).copy()), None) if way == 2 else kiln.array(values)


def with_gaps(values):
    """Every other element, backwards, among NaN."""
    spread = np.full(np.multiply(values.shape, 2), np.nan, values.dtype)
    spread[(slice(None, None, -2),) * values.ndim] = values
    return kiln.slice(kiln.array(spread), (slice(None, None, -2),) * values.ndim)


def whole_in_each_part(dtype, *shape):
    return whole(dtype, *shape) + (1j * whole(dtype, *shape) if dtype[0] == "c" else 0)


def layer_and_gradients(x, w, g, options, way):
    a, b, c = (laid_out(each, way) for each in (x, w, g))
    yield kiln.numpy(kiln.conv_layer(a, b, options))
    yield kiln.numpy(kiln.conv_layer_input_gradient(c, b, x.shape, options))
    yield kiln.numpy(kiln.conv_layer_weight_gradient(c, a, w.shape, options))


def convolved(x, w, mode, edge):
    """NumPy's padding, cut to the windows of the mode, and SciPy's direct sums."""
    padded = np.pad(x, [(0, 0)] * (x.ndim - 2) + [(m - 1, m - 1) for m in w.shape], NUMPY_EDGES[edge])
    full = signal.convolve(padded, w.reshape((1,) * (x.ndim - 2) + w.shape), "valid", "direct")
    parts = [
        (slice(None), slice((m - 1) // 2, (m - 1) // 2 + n), slice(m // 2, m // 2 + n), slice(m - 1, n))[mode]
        for n, m in zip(x.shape[-2:], w.shape, strict=True)
    ]
    return full[(..., *parts)]


def image_laid_out(values, way):
    """Also as part of a larger array, and as a lazy one."""
    if way == 3:
        inner = (slice(None), *[slice(1, -1)] * (values.ndim - 1))
        return kiln.slice(kiln.array(np.pad(values, [(0, 0)] + [(1, 1)] * (values.ndim - 1), "edge")), inner)
    return kiln.negative(kiln.array(-values)) if way == 4 else laid_out(values, way)


def digest():
    x, w, g = draw("f4", 4, 40, 30, 30), draw("f4", 50, 40, 3, 3), draw("f4", 4, 50, 28, 28)
    results = [*layer_and_gradients(x, w, g, LayerOptions(), 0), call("corrcoef", draw("f4", 500, 700))]
    results.append(call("convolve", draw("f4", 301, 299), draw("f4", 8, 9), 1))
    results += [call("cov", draw("f4", *shape), 1.0) for shape in ((9, 30000), (30, 9000), (140, 3000))]
    a = draw("f4", 700, 700) + 700 * np.eye(700, dtype="f4")
    results += [
        call("matmul", *pair)
        for pair in ((a, a[0]), (a[0], a), (a[:697, :9], a[:9]), (a[:99, :300], a[0, :300]))
    ]
    results += [
        call("solve_triangular", a[:150, :150], a[:150, :150], 0, 0),
        call("matmul", *draw("c8", 2, 99, 23, 23)),
        call("matmul", *draw("f4", 2, 3, 77, 77)),
        call("inverse", draw("c8", 9000, 3, 3)),
        *call("svd", draw("f4", 300, 270), 0, ..., ..., ...),
    ]
    return hashlib.sha256(b"".join(each.tobytes() for each in results)).hexdigest()


class Values(Case):
    def test_layers(self):
        for number, (shape, filters, taps, *steps) in enumerate(LAYERS):
            x, w = whole("f8", *shape), whole("f8", filters, shape[1], *taps)
            y, g, dx, dw = by_taps(x, w, lambda shape: whole("f8", *shape), *steps)
            for turn, dtype in enumerate(("f4", "f8", "f4", "f2")):
                operands = (each.astype(dtype) for each in (x, w, g))
                found = layer_and_gradients(*operands, LayerOptions(*steps), (number + turn) % 3)
                for name, mine, wanted in zip(
                    ("result", "input", "weights"), found, (y, dx, dw), strict=True
                ):
                    with self.subTest(name, layer=number, turn=turn):
                        self.assertTrue(mine.dtype == dtype and np.array_equal(mine, wanted.astype(dtype)))

    def test_filters(self):
        for number, ((shape, taps), edge) in enumerate(itertools.product(FILTERS, range(5))):
            dtype, turn = ("f4", "f8")[number % 2], number // 5 + edge
            mode = turn % (4 if all(np.less_equal(taps, shape[-2:])) else 3)
            x, w = whole(dtype, *shape), whole(dtype, *taps)
            down, across = w[:, 0].copy(), w[0]
            options = ConvolveOptions(mode, 0, edge)
            image = image_laid_out(x, (0, 3, 0, 1, 3, 2, 4)[number % 7])
            with self.subTest(shape=shape, taps=taps, edge=edge):
                found = kiln.numpy(kiln.convolve_with(image, laid_out(w, turn % 3), options))
                np.testing.assert_array_equal(found, convolved(x, w, mode, edge), strict=True)
                filters = [kiln.array(down), kiln.array(across)]
                found = kiln.numpy(kiln.convolve_separable(image, 2, filters, options))
                np.testing.assert_array_equal(
                    found, convolved(x, np.outer(down, across), mode, edge), strict=True
                )

    def test_filters_of_integer_images(self):
        for edge, shape in enumerate(((601, 523), (3, 2, 7, 9001), (5, 100003), (40, 100, 90), (30011, 10))):
            x, down, across = (
                whole(("i1", "i8", "u1", "i2", "i4")[edge], *shape) & 7,
                whole("f4", 13),
                whole("f4", 4),
            )
            options, w = ConvolveOptions(edge % 3, 0, edge), np.outer(down, across)
            wanted = convolved(x.astype(np.result_type(x, w)), w, edge % 3, edge)
            np.testing.assert_array_equal(np.round(call("convolve_with", x, w, options)), wanted, strict=True)
            found = call("convolve_separable", x, 2, [kiln.array(down), kiln.array(across)], options)
            np.testing.assert_array_equal(found, wanted, strict=True)

    def test_batches_of_images_of_one_row_or_column(self):
        for shape, way in itertools.product(((3, 7, 1), (3, 1, 1, 1), (2, 3, 1, 9)), range(3)):
            x, w = whole("f8", *shape), whole("f8", 6, 9)
            np.testing.assert_array_equal(call("convolve", laid_out(x, way), w, 0), convolved(x, w, 0, 0))
            column = kiln.expand_dims(kiln.array(x[..., 0]), -1)
            np.testing.assert_array_equal(call("convolve", column, w, 0), convolved(x[..., :1], w, 0, 0))

    def test_an_empty_batch_of_filters(self):
        for side, taps in itertools.product((20, 200), (2, 5, 9)):
            image, none = draw("f4", 1, side, side), draw("f4", 0, taps, taps)
            self.assertEqual(
                call("convolve_with", image, none, ConvolveOptions(1, 0, 0, 2)).shape, (0, side, side)
            )

    def test_a_filter_has_the_same_bits_alone_and_fused(self):
        for dtype, taps in itertools.product(("f4", "f8"), ((2, 2), (3, 3), (5, 5), (7, 7), (12, 4))):
            x, w = draw(dtype, 190, 203), kiln.array(draw(dtype, *taps))
            x[50, 60], x[100:120] = np.inf, -0.0
            alone, fused = (kiln.convolve(kiln.array(x), w, 1) for _ in range(2))
            before = kiln.get_counters().launches
            alone = kiln.numpy(alone)
            if (
                os.environ.get("KILN_CPU_VECTOR_BYTES") == "32"
                and "avx2" in Path("/proc/cpuinfo").read_text()
            ):
                self.assertEqual(kiln.get_counters().launches, before)
            self.assertEqual(alone.tobytes(), (-kiln.numpy(kiln.negative(fused))).tobytes())

    def test_medians(self):
        shapes = ((5, 8), (2, 3, 11, 31), (64, 64), (23, 9001), (301, 131))
        forms = itertools.product(shapes, ("u1", "i2", "u2", "f4", "f8", "f2"), (3, 5))
        for number, (shape, dtype, side) in enumerate(forms):
            x, edge = random.integers(-30000, 30000, shape).astype(dtype), number % 5
            window = (1,) * (x.ndim - 2) + (side, side)
            wanted = ndimage.median_filter(wide(x), window, mode=EDGES[edge]).astype(dtype)
            if dtype[0] == "f":
                x.flat[::97] = np.nan
                padded = np.pad(np.isnan(x), [(n // 2, n // 2) for n in window], NUMPY_EDGES[edge])
                wanted[sliding_window_view(padded, (side, side), (-2, -1)).any((-2, -1))] = np.nan
            found = kiln.median_filter(
                image_laid_out(x, (0, 3, 0, 1, 3, 2, 4)[number % 7]), (side, side), edge
            )
            np.testing.assert_array_equal(kiln.numpy(found), wanted, strict=True)

    def test_medians_of_sliding_windows(self):
        forms = (
            ((5, 8), (7, 7)),
            ((2, 61, 150), (6, 9)),
            ((300, 33), (40, 1)),
            ((9, 70), (1, 33)),
            ((40, 41), (22, 23)),
        )
        forms += (((3,), (33,)), ((70, 50), (64,)), ((2, 30011), (101,)), ((900,), (512,)))
        for number, ((shape, window), dtype) in enumerate(
            itertools.product(forms, ("u1", "i2", "u2", "f4", "f8", "f2"))
        ):
            x, edge = random.integers(-30000, 30000, shape).astype(dtype), number % 5
            if dtype[0] == "f":
                x.flat[::7], x.flat[3::11], x.flat[4::13] = 0, np.inf, -np.inf
                x.flat[99::3001], x.flat[999::4001] = np.nan, -np.nan
            sides = [(0, 0)] * (x.ndim - len(window)) + [(n // 2, (n - 1) // 2) for n in window]
            windows = sliding_window_view(np.pad(x, sides, NUMPY_EDGES[edge]), window, range(-len(window), 0))
            ranked = np.sort(windows.reshape(*shape, -1).astype("f4" if dtype == "f2" else dtype))
            wanted = np.where(np.isnan(ranked[..., -1]), ranked[..., -1], ranked[..., ranked.shape[-1] // 2])
            found = kiln.median_filter(laid_out(x, number % 2 * 2), window, edge)
            np.testing.assert_array_equal(kiln.numpy(found), wanted.astype(dtype), strict=True)

    def test_covariances(self):
        shapes = ((128, 64), (129, 321), (203, 1000), (316, 316), (600, 7), (1100, 330))
        shapes += ((2, 9), (3, 1000), (5, 70003), (17, 5001), (131, 2500), (530, 4300))
        shapes += ((2, 128), (7, 129), (8, 2049), (20, 4223), (21, 255), (4, 131072))
        for number, (shape, dtype) in enumerate(itertools.product(shapes, ("f4", "f8"))):
            x = draw(dtype, *shape) + np.array(1e6 if number % 4 < 2 else 0, dtype)
            samples = kiln.transpose(kiln.array(x.T.copy())) if number % 3 == 1 else laid_out(x, number % 3)
            centred = wide(x - x[:, :1])
            self.near(kiln.numpy(kiln.cov(samples, 1.0)), np.cov(centred), dtype)
            r = kiln.numpy(kiln.corrcoef(samples))
            self.near(r, np.corrcoef(centred), dtype)
            self.assertTrue(np.array_equal(r, r.T) and (r.diagonal() == 1).all())

    def test_covariances_of_a_few_long_rows(self):
        for shape, dtype in itertools.product(((2, 1024), (3, 70001), (2, 2, 9000)), ("f4", "c16", "i2")):
            x, result = draw(dtype, *shape) + np.array(999, dtype), "f8" if dtype == "i2" else dtype
            for name, more, wanted in (("cov", (1.0,), np.cov), ("corrcoef", (), np.corrcoef)):
                each = [wanted(rows) for rows in x.astype(np.result_type(x, "g")).reshape(-1, *shape[-2:])]
                self.near(call(name, x, *more), np.reshape(each, (*shape[:-1], -1)), result, 64)

    def test_complex_covariances_in_pieces_and_by_parts(self):
        for x in (
            draw("c8", 500, 130),
            draw("c16", 3, 2, 150, 160),
            draw("c8", 2, 37, 115),
            draw("c16", 9, 300),
        ):
            for name, more, wanted in (("cov", (1.0,), np.cov), ("corrcoef", (), np.corrcoef)):
                each = [wanted(rows) for rows in wide(x).reshape(-1, *x.shape[-2:])]
                self.near(call(name, x, *more), np.reshape(each, (*x.shape[:-1], -1)), x.dtype)

    def test_covariances_of_batches_and_odd_rows(self):
        x = draw("i2", 2, 3, 130, 70)
        self.near(call("cov", x, 0.0), [[np.cov(each, ddof=0) for each in row] for row in x], "f8")
        x = draw("f4", 150, 90)
        x[3], x[20, 5], x[149, 89], x[70], x[71] = 2, np.nan, np.inf, x[9], -x[9]
        with np.errstate(all="ignore"):
            self.near(call("cov", x, 1.0), np.cov(x), "f4")
            self.near(call("corrcoef", x), np.corrcoef(x), "f4")
        self.assertEqual(np.nanmax(abs(call("corrcoef", x))), 1)
        self.assertFalse(np.isfinite(call("cov", x, 90.0)).any())


class Matrices(Case):
    def multiplies(self, a, b, ways):
        for left, right in ways:
            with self.subTest(dtype=a.dtype, a=a.shape, b=b.shape, ways=(left.__name__, right.__name__)):
                np.testing.assert_array_equal(kiln.numpy(kiln.matmul(left(a), right(b))), a @ b, strict=True)

    def test_small_products_of_any_sides_and_steps(self):
        sides = (1, 2, 3, 4, 5, 7, 8, 9, 12, 13, 16, 17, 23, 33, 50, 64, 65)
        ways = [*itertools.product((kiln.array, by_columns), repeat=2), (with_gaps, with_gaps)]
        for dtype, rows, columns in itertools.product(INEXACT, sides, sides):
            depth = random.choice(sides)
            a, b = whole_in_each_part(dtype, rows, depth), whole_in_each_part(dtype, depth, columns)
            self.multiplies(a, b, [ways[0], ways[1 + random.integers(4)]])

    def test_products_with_a_vector(self):
        shapes = [(n, m) for n in (*range(1, 19), 67, 129, 256) for m in (3, 17, 90)]
        ways = [*itertools.product((kiln.array, by_columns, with_gaps), (kiln.array, with_gaps))]
        for dtype, shape in itertools.product(
            INEXACT, (*shapes, (257, 64), (301, 523), (65, 9000), (17, 4097))
        ):
            for rows, depth in (shape, shape[::-1]):
                a, x = whole_in_each_part(dtype, rows, depth), whole_in_each_part(dtype, depth)
                self.multiplies(a, x, ways)
                self.multiplies(x, a.T, [way[::-1] for way in ways])
            self.multiplies(x, x, [(kiln.array, kiln.array), (with_gaps, kiln.array)])

    def test_shallow_products_of_many_rows(self):
        for dtype, (rows, depth, columns) in itertools.product(
            INEXACT, ((1025, 33, 19), (257, 5, 1001), (9, 64, 129))
        ):
            a, b = whole_in_each_part(dtype, rows, depth), whole_in_each_part(dtype, depth, columns)
            self.multiplies(a, b, itertools.product((kiln.array, by_columns), repeat=2))

    def test_batches(self):
        for dtype, (rows, depth, columns) in itertools.product(
            INEXACT, ((23, 17, 11), (70, 65, 1), (1, 300, 70))
        ):
            a, b = whole_in_each_part(dtype, 2, 1, rows, depth), whole_in_each_part(dtype, 37, depth, columns)
            self.multiplies(a, b, itertools.product((kiln.array, by_columns), repeat=2))

    def test_an_infinity_reaches_only_its_own_sums(self):
        for dtype, side, laid in itertools.product(("f4", "f8"), (3, 11, 19), (kiln.array, by_columns)):
            for place in range(side):
                a, b = abs(whole(dtype, side, side)) + 1, abs(whole(dtype, side, side)) + 1
                a[1, place] = np.inf
                for right in (b, b[0]):
                    found = kiln.numpy(kiln.matmul(laid(a), kiln.array(right)))
                    np.testing.assert_array_equal(
                        found, (a[..., None] * right.reshape(side, -1)).sum(1).squeeze()
                    )

    def test_triangles_with_one_right_side_or_a_share_for_each_thread(self):
        shapes = [(n,) for n in (*range(1, 19), 50, 128, 129, 301)] + [
            (90, 23),
            (301, 9),
            (40, 401),
            (100, 523),
        ]
        for dtype, shape, laid in itertools.product(INEXACT, shapes, (kiln.array, by_columns)):
            side, b = shape[0], draw(dtype, *shape)
            a = draw(dtype, side, side) / side + 2 * np.eye(side, dtype=dtype)
            for upper, unit in itertools.product((0, 1), (0, 1)):
                part = (np.tril, np.triu)[upper](a)
                given = np.where((part == 0) | (unit and np.eye(side, dtype=bool)), np.nan, part).astype(
                    dtype
                )
                wanted = linalg.solve_triangular(wide(a), b, lower=not upper, unit_diagonal=unit)
                self.near(call("solve_triangular", laid(given), with_gaps(b), upper, unit), wanted, dtype, 64)
                wanted = linalg.cho_solve((wide(a), not upper), b)
                self.near(call("cholesky_solve", laid(part), upper, b), wanted, dtype, 64)
            self.near(call("solve", laid(a[::-1]), b), np.linalg.solve(wide(a[::-1]), b), dtype, 64)


class Large(Case):
    def test_factors_that_run_on_the_threads_of_openblas(self):
        for dtype, (m, n) in (("f8", (700, 400)), ("c8", (460, 390))):
            a, b = draw(dtype, m, n), draw(dtype, m, 400)
            u, s, vh = call("svd", a, 0, ..., ..., ...)
            self.near(u * s @ vh, a, dtype, 256)
            self.near(call("lstsq", a, b, -1.0), np.linalg.lstsq(wide(a), b, None)[0], dtype, 1024)
            self.near(
                call("solve", a[:n] + n * np.eye(n, dtype=dtype), b[:n]),
                np.linalg.solve(wide(a[:n]) + n * np.eye(n), b[:n]),
                dtype,
            )
            a = a @ a.conj().T / n
            values, vectors = call("eigh", a, 0, ...)
            self.near(vectors * values @ vectors.conj().T, a, dtype, 256)


class Machines(unittest.TestCase):
    def again(self, argument, **settings):
        done = subprocess.run(
            [sys.executable, __file__, argument], env=os.environ | settings, capture_output=True, check=False
        )
        self.assertEqual(done.returncode, 0, done.stderr.decode())
        return done.stdout

    def test_narrower_vectors(self):
        self.again("Values", KILN_CPU_VECTOR_BYTES="16", OMP_NUM_THREADS="1")
        self.again("Values", KILN_CPU_VECTOR_BYTES="32", OMP_NUM_THREADS="5")
        for width in ("16", "32"):
            self.again("Matrices", KILN_CPU_VECTOR_BYTES=width)

    def test_the_kernels_that_openblas_would_choose(self):
        """Some machines name older ones, which never read their operands in place."""
        if chosen := os.environ.pop("OPENBLAS_CORETYPE", None):
            self.addCleanup(os.environ.__setitem__, "OPENBLAS_CORETYPE", chosen)
            self.again("Matrices")
            self.test_threads_do_not_change_the_bits()

    def test_openblas_with_threads_of_its_own(self):
        self.again("Large", OPENBLAS_NUM_THREADS="2", OMP_NUM_THREADS="3")

    def test_threads_do_not_change_the_bits(self):
        self.assertEqual(self.again("digest", OMP_NUM_THREADS="1"), self.again("digest", OMP_NUM_THREADS="7"))


if __name__ == "__main__":
    if sys.argv[1:] == ["digest"]:
        print(digest())
    else:
        unittest.main(verbosity=2)
