"""NumPy with SciPy, and OpenCV for the one workload that it is made for."""

import numpy as np
from scipy import fft, ndimage, special

from .fields import fields
from .formulas import Array, common, inside_circle
from .peer import Peer
from .trials import trials


class NumPy(Peer):
    def __init__(self, _gpu: bool) -> None:
        generator = np.random.default_rng(1)

        def monte_carlo(draws: int, dtype: str) -> Array:
            x, y = generator.random((2, draws), dtype=np.dtype(dtype))
            return np.int64(np.count_nonzero(inside_circle(x, y)))

        def scatter_add(bins: Array, indices: Array, values: Array) -> Array:
            result = bins.copy()
            np.add.at(result, indices, values)
            return result

        self.xp, self.version = np, np.__version__
        self.formulas = common(np, special.erf) | {
            "distance": lambda a, b: ((a - b) ** 2).sum(),
            "monte_carlo": monte_carlo,
            "filter": lambda a: a.compress(a > 0.5),
            "blur": lambda image, weights: ndimage.convolve(image, weights, mode="constant"),
            "scatter_add": scatter_add,
            "spectrum": lambda a: abs(fft.rfftn(a, workers=-1 if a.ndim > 1 else 1)),
        }
        self.formulas |= fields(np) | trials(np)


class OpenCV(Peer):
    def __init__(self, _gpu: bool) -> None:
        import cv2

        def blur(image: Array, weights: Array) -> Array:
            return cv2.filter2D(image, -1, weights[::-1, ::-1].copy(), borderType=cv2.BORDER_CONSTANT)

        self.xp, self.version, self.formulas = np, cv2.__version__, {"blur": blur}
