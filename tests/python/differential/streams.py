"""The random stream, from the definition of Philox4x32-10 and the layout that kiln/random.h promises."""

from __future__ import annotations

import math

import numpy as np

# Elements that are cut from one block of 16 bytes lie this far apart.
SPACING = 256
HALF, LOW = np.uint64(32), np.uint64(0xFFFFFFFF)


def philox(counters: np.ndarray, key: int) -> np.ndarray:
    """A row of four words for each counter."""
    a, b, c, d = counters & LOW, counters >> HALF, np.zeros_like(counters), np.zeros_like(counters)
    for turn in range(10):
        first, second = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        low_key, high_key = np.uint64(key + turn * 0x9E3779B9), np.uint64((key >> 32) + turn * 0xBB67AE85)
        a, c = (second >> HALF ^ b ^ low_key) & LOW, (first >> HALF ^ d ^ high_key) & LOW
        b, d = second, first
    return np.stack([a, b, c, d], -1).astype("<u4")


def random_bits(seed: int, counter: int, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    count, cuts = math.prod(shape), 16 // np.dtype(dtype).itemsize
    starts = np.arange(0, count, SPACING * cuts, dtype="u8")[:, None] + np.arange(SPACING, dtype="u8")
    blocks = philox(starts + np.uint64(counter), seed).view("u1" if dtype == "?" else dtype)
    values = blocks.transpose(0, 2, 1).reshape(-1)[:count].reshape(shape)
    return np.asarray(values & 1, "?") if dtype == "?" else values


def random_uniform(seed: int, counter: int, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    real = np.dtype(dtype).type
    bits = random_bits(seed, counter, "u4" if dtype == "f4" else "u8", shape)
    if dtype == "f8":
        bits = bits << HALF | bits >> HALF
    unit = 2.0 ** (-8 * bits.itemsize)
    return real(1) - (bits.astype(dtype) * real(unit) + real(unit / 2))
