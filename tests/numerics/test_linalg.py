"""Linear algebra against NumPy and SciPy, over types, shapes and options."""

import itertools
import unittest

import numpy as np
from binding import Keep
from reference import INEXACT, Case, by_columns, call, draw, kiln, real, wide
from scipy import linalg


def with_spectrum(dtype, values, m, n):
    """A matrix with these singular values, and its vectors."""
    u, v = (np.linalg.qr(wide(draw(dtype, side, len(values))))[0] for side in (m, n))
    return (u * values @ v.conj().T).astype(dtype), u, v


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


if __name__ == "__main__":
    unittest.main(verbosity=2)
