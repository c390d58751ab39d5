"""Statistics against NumPy and SciPy, over types, shapes and options."""

import ctypes
import itertools
import unittest

import numpy as np
from binding import Keep
from reference import (
    INEXACT,
    Case,
    call,
    draw,
    random,
    real,
    wide,
)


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
