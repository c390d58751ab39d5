"""The cases of the numerical benchmark: a call of native.c, its inputs at some sizes, and the peers' spellings.

Inputs and peers are expressions. A peer sees the inputs as a, b and c in its own array type, and its first
result must match Kiln's.
"""

from typing import NamedTuple


class Case(NamedTuple):
    family: str
    call: str
    inputs: list[str]
    peers: dict[str, str]


def family(name: str, *rows: tuple[str, list[str], dict[str, str]]) -> list[Case]:
    return [Case(name, *row) for row in rows]


def each(form: str, *sizes: object) -> list[str]:
    return [form.replace("#", str(size)) for size in sizes]


def shared(expression: str, **more: str) -> dict[str, str]:
    """An expression on the module xp, which NumPy, PyTorch and JAX spell alike."""
    return dict.fromkeys(("numpy", "torch", "jax"), expression) | more


ODD = (3, 5, 11, 23, 50, 90)
TYPES = ("f32", "f64", "c64", "c128")
SQUARE = each("f64(#, #)", 16, 128, 1000)
SPECTRAL = each("f64(#, #)", 16, 500, 1000)
TRIANGLE = each("definite(#)", 16, 128, 1000)
SAMPLES = ["f32(1000)", "f32(4000000)", "f32(2000, 2000)"]
PAIRS = [f"{size}, {size}" for size in SAMPLES]
IMAGES = ["f32(64, 64)", "f32(2048, 2048)"]
SIGNALS = ["f32(1000)", "f32(1000000)"]
LAYERS = [
    "f32(1, 4, 16, 16), f32(8, 4, 3, 3), f32(1, 8, 16 // #, 16 // #)",
    "f32(16, 64, 56, 56), f32(64, 64, 3, 3), f32(16, 64, 56 // #, 56 // #)",
    "f32(8, 256, 14, 14), f32(256, 256, 3, 3), f32(8, 256, 14 // #, 14 // #)",
    "f32(1, 3, 1024, 1024), f32(16, 3, 3, 3), f32(1, 16, 1024 // #, 1024 // #)",
]
MEAN = "(a * b).sum(-1)[..., None] / b.sum(-1)[..., None]"
PRODUCTS = "((a - a.mean(-1)[..., None]) * (b - b.mean(-1)[..., None])).sum(-1)"


def layers(name: str, stride: int) -> list[tuple[str, list[str], dict[str, str]]]:
    inputs = [form.replace("#", str(stride)) for form in LAYERS]
    return [
        (name, inputs, {"torch": f"xp.nn.functional.conv2d(a, b, None, {stride}, 1)"}),
        (f"{name}_input", inputs, {"torch": f"xp.nn.grad.conv2d_input(a.shape, b, c, {stride}, 1)"}),
        (f"{name}_weights", inputs, {"torch": f"xp.nn.grad.conv2d_weight(a, b.shape, c, {stride}, 1)"}),
    ]


def median_filter(side: int, inputs: list[str]) -> tuple[str, list[str], dict[str, str]]:
    peers = {"scipy": f"ndimage.median_filter(a, {side}, mode='nearest')"}
    if side <= 5:
        peers["opencv"] = f"xp.medianBlur(a, {side})"
    return f"median_filter_{side}x{side}", inputs, peers


def transform(call: str, inputs: list[str], expression: str) -> tuple[str, list[str], dict[str, str]]:
    threaded = f"fft.{expression[:-1]}, workers=1 if a.size < 16384 else -1)"
    return call, inputs, {"numpy": f"xp.fft.{expression}", "scipy": threaded}


# fmt: off
CASES = [
    *family(
        "products",
        ("matmul", [
            *each("f32(#, #), f32(#, #)", 8, 32, 200, 1000, 2048),
            *each("f64(#, #), f64(#, #)", 32, 200, 1024),
            *(f"{t}({n}, {n}), {t}({n}, {n})" for t in TYPES for n in ODD),
            *(f"{t}({n}, {n}), {t}({n})" for t in ("f32", "c128") for n in (*ODD, 700)),
            "f32(512, 1024), f32(1024, 1024)",
            "f32(100000, 32), f32(32, 32)",
            "f32(32, 100000), f32(100000, 32)",
            "f32(8, 2048), f32(2048, 2048)",
            "f32(2048, 2048), f32(2048, 8)",
            "f32(2000, 8), f32(8, 2000)",
            "f32(2048, 2048), f32(2048)",
            *each("f32(10000, #, #), f32(10000, #, #)", 3, 4, 12),
            "f32(100, 64, 64), f32(100, 64, 64)",
            "c64(1000, 11, 11), c64(1000, 11, 11)",
        ], {"numpy": "a @ b"}),
        ("matmul_at", each("f32(#, #), f32(#, #)", 64, 1024), {"numpy": "a.T @ b"}),
        ("matmul_bt", each("f32(#, #), f32(#, #)", 64, 1024), {"numpy": "a @ b.T"}),
        ("gram", ["f64(100000, 20)", "f32(2000, 1000)"], {"numpy": "a.T @ a"}),
    ),
    *family(
        "algebra",
        ("lu_factor", [*SQUARE, *each("f32(#, #)", *ODD), *each("c128(#, #)", *ODD)], {"scipy": "linalg.lu_factor(a, check_finite=False)"}),
        ("lu", SQUARE, {"scipy": "linalg.lu(a, p_indices=True, check_finite=False)[1:]"}),
        ("qr", SQUARE, {"numpy": "xp.linalg.qr(a)"}),
        ("qr_tall", ["f64(20000, 50)"], {"numpy": "xp.linalg.qr(a)"}),  # ArrayFire's q would be square
        ("cholesky", [*TRIANGLE, *each("definite(#)", *ODD)], {"numpy": "xp.linalg.cholesky(a)", "scipy": "linalg.cholesky(a, True, check_finite=False)"}),
        ("solve", [*each("f64(#, #), f64(#)", 16, 128, 1000, *ODD), *each("c64(#, #), c64(#)", *ODD), *each("f64(1000, #, #), f64(1000, #, 1)", 3, 11)], {"numpy": "xp.linalg.solve(a, b)"}),
        ("solve_triangular", [*each("definite(#), f64(#, #)", 16, 90, 1000), *each("definite(#), f64(#)", 16, 1000, *ODD)], {"scipy": "linalg.solve_triangular(a, b, lower=True, check_finite=False)"}),
        ("cholesky_solve", each("definite(#), f64(#)", 16, 1000), {"scipy": "linalg.cho_solve((a, True), b, check_finite=False)"}),
        ("inverse", SQUARE, {"numpy": "xp.linalg.inv(a)", "scipy": "linalg.inv(a, check_finite=False)"}),
        ("det", ["f64(16, 16)", "f64(1000, 1000) / 5.5", "f64(10000, 4, 4)"], {"numpy": "xp.linalg.det(a)"}),
        ("norm", [*SAMPLES, "f64(1000000)"], {"numpy": "xp.linalg.norm(a, axis=-1 if a.ndim > 1 else None)"}),
        ("norm_one", SQUARE, {"numpy": "xp.linalg.norm(a, 1)"}),
    ),
    *family(
        "spectra",
        ("svd", SPECTRAL, {"numpy": "xp.linalg.svd(a, False)[1:]"}),
        ("svdvals", SPECTRAL, {"numpy": "xp.linalg.svdvals(a)"}),
        ("eigh", SPECTRAL, {"numpy": "xp.linalg.eigh(a)"}),
        ("eigvalsh", SPECTRAL, {"numpy": "xp.linalg.eigvalsh(a)"}),
        ("lstsq", each("f64(#, #), f64(#)", 16, 500, 1000), {"numpy": "xp.linalg.lstsq(a, b)"}),
        ("lstsq_tall", [f"f64({m}, {n}), f64({m})" for m, n in ((24, 10), (600, 400), (20000, 50))], {"numpy": "xp.linalg.lstsq(a, b)"}),
        ("pinv", [*SPECTRAL, "f32(500, 500)", "f64(500, 499) @ f64(499, 500)", "c128(400, 100) @ c128(100, 300)"], {"numpy": "xp.linalg.pinv(a, rtol=None)"}),
        ("pinv_truncated", each("graded(#)", 50, 300, 500, 800), {"numpy": "xp.linalg.pinv(a, 1e-8)"}),
        ("rank", SPECTRAL, {"numpy": "xp.linalg.matrix_rank(a)"}),
    ),
    *family(
        "fourier",
        transform("fft", ["c64(1024)", "c64(32768)", "c64(1048576)", "c64(10007)", "c64(1000, 1000)", "c64(300, 4096)"], "fft(a)"),
        transform("fft2", ["c64(32, 32)", "c64(2048, 2048)"], "fft2(a)"),
        transform("fft3", ["c64(16, 16, 16)", "c64(128, 128, 128)"], "fftn(a)"),
        transform("fft_columns", ["c64(1000, 1000)", "c64(5, 20000)"], "fft(a, axis=0)"),
        transform("rfft", ["f32(1024)", "f32(1048576)", "f32(44101)", "f32(300, 8192)", "f32(20000, 5)", "f32(20000, 16)"], "rfft(a)"),
        transform("rfft2", IMAGES, "rfft2(a)"),
        transform("irfft", ["c64(513)", "c64(1000, 513)"], "irfft(a)"),
        transform("irfft2", ["c64(64, 33)", "c64(2048, 1025)"], "irfft2(a)"),
    ),
    *family(
        "statistics",
        ("weighted_mean", [f"{size}, {size} + 1" for size in SAMPLES], shared("(a * b).sum(-1) / b.sum(-1)")),
        ("weighted_var", [f"{size}, {size} + 1" for size in SAMPLES], shared(f"((a - {MEAN}) ** 2 * b).sum(-1) / b.sum(-1)")),
        ("covariance", PAIRS, shared(f"{PRODUCTS} / (a.shape[-1] - 1)")),
        ("correlation", PAIRS, shared(f"{PRODUCTS} / xp.sqrt({PRODUCTS.replace('b', 'a')} * {PRODUCTS.replace('(a - a.', '(b - b.')})")),
        ("cov", ["f32(5, 200)", "f64(316, 316)", "f32(4, 1000000)", "f32(10, 400000)", "f32(500, 4000)", "f32(100, 1000)", "f64(50, 20000)", "f32(2000, 300)", "c64(100, 2000)"], shared("xp.cov(a)")),
        ("cov_columns", ["f64(200, 5)", "f32(1000000, 4)", "f64(20000, 50)"], shared("xp.cov(a.T)")),
        ("corrcoef", ["f32(5, 200)", "f32(10, 400000)", "f32(500, 4000)"], shared("xp.corrcoef(a)")),
        ("median", [*SAMPLES, "f32(200000, 5)"], {"numpy": "xp.median(a, -1)"}),
        ("median_columns", ["f32(2000, 2000)", "f32(9, 200000)"], {"numpy": "xp.median(a, 0)"}),
        ("nanmedian", SAMPLES, {"numpy": "xp.nanmedian(a, -1)"}),
        ("quantile", SAMPLES, {"numpy": "xp.quantile(a, 0.99, -1)"}),
        ("quartiles", SAMPLES, {"numpy": "xp.quantile(a, [0.25, 0.5, 0.75], -1)"}),
    ),
    *family(
        "signals",
        ("convolve", [
            "f32(1000), f32(9)", *each("f32(1000000), f32(#)", 9, 101, 201, 2001), *each("f32(1024, 1024), f32(#, #)", 9, 31),
            "f32(100, 100, 100), f32(5, 5, 5)",
        ], {"scipy": "signal.convolve(a, b, 'same')", "scipy overlap-add": "signal.oaconvolve(a, b, 'same')"}),
        ("blur", [f"f32({n}, {n}), f32({m}, {m})" for n, m in ((30, 3), (64, 5), (100, 3), (150, 7), (500, 5), (2048, 5), (1024, 9), (1024, 15), (1024, 31))],
         {"opencv": "xp.filter2D(a, -1, b[::-1, ::-1].copy(), borderType=0)"}),
        ("separable", [f"{image}, f32(9)" for image in IMAGES], {"opencv": "xp.sepFilter2D(a, -1, b[::-1].copy(), b[::-1].copy(), borderType=0)"}),
        ("fir", ["f32(1000), f32(16)", *each("f32(1000000), f32(#)", 16, 128)], {"scipy": "signal.lfilter(b, xp.ones(1, b.dtype), a)"}),
        ("iir", each("#, *butter(4)", "f64(1000)", "f64(1000000)", "f64(100, 10000)"), {"scipy": "signal.lfilter(b, c, a)"}),
        ("interp", ["f64(1000), ramp(100), f64(100)", "f64(1000000), ramp(1000), f64(1000)", "ramp(1000000), ramp(1000), f64(1000)"], {"numpy": "xp.interp(a, b, c)"}),
        ("bilinear", each("f32(#, #), *turned(#)", 64, 1024), {"scipy": "ndimage.map_coordinates(a, (b, c), order=1)"}),
    ),
    *family(
        "medians",
        ("median_filter_5", SIGNALS, {"scipy": "ndimage.median_filter(a, 5, mode='constant')"}),
        ("median_filter_101", SIGNALS, {"scipy": "ndimage.median_filter(a, 101, mode='nearest')"}),
        median_filter(3, ["f32(64, 64)", "f32(1024, 1024)", "u8(1024, 1024)"]),
        median_filter(5, ["f32(64, 64)", "f32(512, 512)", "u8(512, 512)"]),
        median_filter(7, ["f32(256, 256)"]),
        median_filter(15, ["f32(256, 256)"]),
    ),
    *family("layers", *layers("layer", 1), *layers("strided", 2)),
]
# fmt: on
