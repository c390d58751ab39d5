"""What each operation must give, from NumPy and with every type spelt out.

Most values are EXACT: small whole numbers and halves, so that a sum is the same in any order and one wrong
element in a million shows. The model works out when that stops being so, and refuses, by raising, a
statement whose result Kiln does not define.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .program import Name, Program, Statement, leaves, substitute
from .streams import random_bits, random_uniform

# Keeps one broadcast from taking all of a run's time.
MOST_ELEMENTS = 1 << 25
# Wider than any backend's bound for a maths function, and far narrower than the gap between two inputs.
FUNCTION_ULPS = 32


class Grade(enum.IntEnum):
    EXACT = 0  # the same everywhere, but for the sign of a zero
    ROUNDED = 1  # the same on one device, however it is fused
    ORDERED = 2  # the same on one device under one plan


@dataclass
class Value:
    array: np.ndarray
    grade: Grade = Grade.EXACT
    slack: np.ndarray | None = None  # if it is not exact: how far off it may be, where that is known


class RefusedError(ValueError):
    """The statement has no defined result."""


def require(condition: Any) -> None:
    if not condition:
        raise RefusedError


def data(dtype: str, shape: tuple[int, ...], style: str, seed: int) -> np.ndarray:
    """Input arrays. "ties" has few distinct values, "wild" has extremes, and "rough" uses every bit.

    "brim" is nearly all the type's highest or lowest integer, which overflows a narrow accumulator soonest.
    """
    kind = np.dtype(dtype).kind
    require(math.prod(shape) <= MOST_ELEMENTS and seed >= 0)
    if kind == "c":
        return complex_from(*(data(f"f{int(dtype[1:]) // 2}", shape, style, seed + i) for i in (0, 1)))
    random = np.random.RandomState(seed)
    if kind == "b":
        return np.asarray(
            random.random_sample(shape) < {"ties": 0.02, "wild": 0.98, "brim": 1}.get(style, 0.5)
        )
    if style == "brim" and kind != "f":
        brim = np.array(np.iinfo(dtype).min if kind == "i" and seed % 2 else np.iinfo(dtype).max, dtype)
        return np.where(random.random_sample(shape) < seed % 3 / 1000, np.ones((), dtype), brim)
    if style == "rough" and kind == "f":
        return np.asarray(random.standard_normal(shape)).astype(dtype)
    if style == "rough":
        bits = random.randint(0, 256, math.prod(shape) * np.dtype(dtype).itemsize, "u1").view(dtype)
        return (bits >> random.randint(0, 8 * bits.itemsize, bits.size).astype(dtype)).reshape(shape)
    most = {"ties": 1, "small": 7}.get(style, 100)
    values = np.asarray(random.randint(0 if kind == "u" else -most, most + 1, shape)).astype(dtype)
    if style == "wild" and values.size:
        limits = None if kind == "f" else np.iinfo(dtype)
        extremes = np.array([limits.min, limits.max] if limits else [np.nan, np.inf, -np.inf], dtype)
        count = random.choice([1, 3, 1 + values.size // 16])
        values.flat[random.randint(0, values.size, count)] = random.choice(extremes, count)
    return values


def positions(shape: tuple[int, ...], length: int, seed: int) -> np.ndarray:
    require(math.prod(shape) <= MOST_ELEMENTS)
    return np.asarray(np.random.RandomState(seed).randint(-length, length, shape)).astype("i8")


def complex_from(real: np.ndarray, imaginary: np.ndarray) -> np.ndarray:
    real, imaginary = operands("f", real, imaginary)
    require(real.itemsize >= 4)
    result = np.empty(real.shape, f"c{2 * real.itemsize}")
    result.real, result.imag = real, imaginary
    return result


def operands(kinds: str, *given: Any) -> list[np.ndarray]:
    """Arrays of one type, of one of the kinds, and numbers that it holds exactly; broadcast together."""
    (dtype,) = {each.dtype for each in given if isinstance(each, np.ndarray)}
    require(dtype.kind in kinds)
    for number in (each for each in given if not isinstance(each, np.ndarray)):
        require(dtype.kind != "b" and (dtype.kind in "fc" or (isinstance(number, int) and 0 <= number < 128)))
    arrays = np.broadcast_arrays(*(np.asarray(each, dtype) for each in given))
    require(arrays[0].size <= MOST_ELEMENTS)
    return arrays


def elementwise(kinds: str, function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *given: function(*operands(kinds, *given))


def multiply(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if a.dtype.kind != "c":
        return a * b
    require(all(np.all(np.abs(x) < 1024) and np.all(x == np.round(x)) for x in (a, b)))
    return a * b


def divide(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    require(np.all(b != 0))
    return a / b


def function(formula: Callable[[np.ndarray], np.ndarray]) -> Callable[[np.ndarray], Value]:
    def apply(x: np.ndarray) -> Value:
        require(x.dtype in (np.float32, np.float64) and not np.any(np.abs(x[np.isfinite(x)]) > 80))
        result = np.asarray(formula(x.astype("f8")))
        return Value(
            result.astype(x.dtype), Grade.ROUNDED, np.abs(result) * FUNCTION_ULPS * np.finfo(x.dtype).eps
        )

    return apply


def cast(x: np.ndarray, dtype: str) -> np.ndarray:
    to = np.dtype(dtype)
    if x.dtype.kind == "c" and to.kind not in "cb":
        x = x.real
    if x.dtype.kind != "f" or to.kind not in "iu":
        return x.astype(to)
    wide, limits = x.astype("f8"), np.iinfo(to)
    over, under = wide >= float(limits.max + 1), wide <= float(limits.min)
    inside = np.where(over | under | np.isnan(wide), 0.0, wide).astype(to)
    return np.where(over, np.array(limits.max, to), np.where(under, np.array(limits.min, to), inside))


def total_type(x: np.ndarray) -> np.dtype:
    return np.dtype({"b": "i8", "i": "i8", "u": "u8"}.get(x.dtype.kind, x.dtype))


def sums_exactly(x: np.ndarray, axes: tuple[int, ...]) -> bool:
    """Whether no partial sum can round, in any order."""
    sizes = np.abs(np.where(np.isfinite(x), x, 0).astype("f8"))
    largest = float(np.max(np.sum(sizes, axes), initial=0))
    room = 2.0**53 if x.itemsize == 8 else 2.0**24
    return any(largest * scale < room and np.all(sizes * scale % 1 == 0) for scale in (1, 256))


def total(x: np.ndarray, axes: tuple[int, ...], keep: bool) -> np.ndarray | Value:
    if x.dtype.kind in "biu":
        return np.sum(x, axes, total_type(x), keepdims=keep)
    wide = x.astype("c16" if x.dtype.kind == "c" else "f8")
    result = np.asarray(np.sum(wide, axes, keepdims=keep)).astype(x.dtype)
    if sums_exactly(x.real, axes) and (x.dtype.kind == "f" or sums_exactly(x.imag, axes)):
        return result
    sizes = np.sum(np.abs(wide), axes, keepdims=keep)
    require(np.all(sizes < np.finfo(x.dtype).max / 2))
    terms = x.size // max(result.size, 1)
    return Value(result, Grade.ORDERED, sizes * np.finfo(x.dtype).eps * min(terms, 1024))


def product(x: np.ndarray, axes: tuple[int, ...], keep: bool) -> np.ndarray:
    require(x.dtype.kind != "c")
    if x.dtype.kind == "f":
        factors = np.abs(np.where(np.isfinite(x) & (x != 0), x, 1).astype("f8"))
        require(np.all(factors % 1 == 0) and np.all(np.prod(factors, axes) < 2048))
    return np.prod(x, axes, total_type(x), keepdims=keep)


def search(find: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    def apply(x: np.ndarray, axes: tuple[int, ...], keep: bool) -> np.ndarray:
        require(x.dtype.kind != "c" and min(axes, default=0) >= 0)
        last = np.moveaxis(x, sorted(axes), range(-len(axes), 0))
        found = find(last.reshape(*last.shape[: x.ndim - len(axes)], -1), -1).astype("i8")
        return np.expand_dims(found, axes) if keep else found

    return apply


def fold(kinds: str, reduce: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    return lambda x, axes, keep: reduce(*operands(kinds, x), axes, keepdims=keep)


def running_total(x: np.ndarray, axis: int) -> np.ndarray:
    require(x.ndim and (x.dtype.kind in "biu" or (x.dtype in ("f4", "f8") and sums_exactly(x, (axis,)))))
    return np.cumsum(x, axis, total_type(x))


def pad(x: np.ndarray, before: tuple[int, ...], after: tuple[int, ...], mode: str) -> np.ndarray:
    require(x.size and x.ndim == len(before) == len(after) > 0 and min(before + after) >= 0)
    require(math.prod(map(sum, zip(x.shape, before, after, strict=True))) <= MOST_ELEMENTS)
    if mode == "constant":
        return np.pad(x, list(zip(before, after, strict=True)))
    for axis, n in enumerate(x.shape):
        # NumPy's own wide paddings differ between its versions.
        at = np.arange(-before[axis], n + after[axis])
        period = {"wrap": n, "symmetric": 2 * n, "reflect": max(2 * n - 2, 1)}.get(mode)
        at = at % period if period else np.clip(at, 0, n - 1)
        x = np.take(x, np.where(at < n, at, (period or 0) - at - (mode == "symmetric")), axis)
    return x


def windows(x: np.ndarray, size: int, step: int, axis: int) -> np.ndarray:
    require(size > 0 and step > 0)
    every = np.lib.stride_tricks.sliding_window_view(x, size, axis)
    return every[(slice(None),) * (axis % x.ndim) + (slice(None, None, step),)]


def changed(x: np.ndarray, index: tuple[Any, ...], value: Any) -> np.ndarray:
    operands("biufc", np.zeros((), x.dtype), value)
    result = x.copy()
    result[index] = np.broadcast_to(value, np.shape(x[index]))
    return result


def choose(condition: np.ndarray, a: Any, b: Any) -> np.ndarray:
    a, b = operands("biufc", a, b)
    require(np.broadcast(condition, a).size <= MOST_ELEMENTS)
    return np.where(condition != 0, a, b)


def select(x: np.ndarray, mask: np.ndarray) -> np.ndarray:
    require(x.shape == mask.shape)
    return x[mask != 0]


def checked(operation: Callable[..., Any], check: Callable[..., Any]) -> Callable[..., Any]:
    """`operation`, for the arguments that pass `check`: NumPy accepts more than Kiln promises to."""
    return lambda *arguments: require(check(*arguments)) or operation(*arguments)


def one_type(arrays: tuple[np.ndarray, ...], _axis: int) -> bool:
    return len({each.dtype for each in arrays}) == 1


def can_index(x: np.ndarray, at: np.ndarray, axis: int) -> bool:
    return at.dtype.kind == "i" and at.size and x.size and x.size // x.shape[axis] * at.size <= MOST_ELEMENTS


def can_draw(dtypes: str) -> Callable[..., bool]:
    return lambda seed, counter, dtype, shape: (
        min(seed, counter, *shape) >= 0 and dtype in dtypes.split() and math.prod(shape) <= MOST_ELEMENTS
    )


OPERATIONS: dict[str, Callable[..., Any]] = {
    "random_bits": checked(random_bits, can_draw("? i1 i2 i4 i8 u1 u2 u4 u8")),
    "random_uniform": checked(random_uniform, can_draw("f4 f8")),
    "data": data,
    "positions": positions,
    "full": lambda value, dtype, shape: np.full(shape, operands("iufc", np.zeros((), dtype), value)[1]),
    "iota": checked(
        lambda dtype, shape: np.arange(math.prod(shape), dtype="i8").astype(dtype).reshape(shape),
        lambda dtype, shape: dtype in ("i4", "i8", "u4", "f4", "f8") and min(shape, default=0) >= 0,
    ),
    "add": elementwise("biufc", np.add),
    "sub": elementwise("iufc", np.subtract),
    "mul": elementwise("biufc", multiply),
    "div": elementwise("f", divide),
    "floor_divide": elementwise("iu", np.floor_divide),
    "remainder": elementwise("iu", np.remainder),
    "maximum": elementwise("biuf", np.maximum),
    "minimum": elementwise("biuf", np.minimum),
    "less": elementwise("biuf", np.less),
    "less_equal": elementwise("biuf", np.less_equal),
    "equal": elementwise("biufc", np.equal),
    "bitwise_and": elementwise("biu", np.bitwise_and),
    "bitwise_xor": elementwise("biu", np.bitwise_xor),
    "bitwise_invert": elementwise("biu", np.invert),
    "negative": elementwise("iufc", np.negative),
    "abs": elementwise("iuf", np.abs),
    "floor": elementwise("f", np.floor),
    "sqrt": elementwise("f", np.sqrt),
    "isnan": elementwise("fc", np.isnan),
    "real": elementwise("c", np.real),
    "imag": elementwise("c", np.imag),
    "conj": elementwise("c", np.conj),
    "complex": complex_from,
    "exp": function(np.exp),
    "tanh": function(np.tanh),
    "cast": cast,
    "where": choose,
    "reshape": checked(np.reshape, lambda _, shape: min(shape, default=0) >= 0),
    "permute": np.transpose,
    "broadcast_to": np.broadcast_to,
    "slice": lambda x, index: x[index],
    "flip": np.flip,
    "roll": checked(np.roll, lambda x, *_: x.ndim),
    "tile": np.tile,
    "repeat": checked(np.repeat, lambda x, *_: x.ndim),
    "pad": pad,
    "sliding_windows": windows,
    "concatenate": checked(np.concatenate, one_type),
    "stack": checked(np.stack, one_type),
    "take": checked(np.take, can_index),
    "take_along_axis": checked(np.take_along_axis, can_index),
    "filter": select,
    "nonzero": lambda x: np.flatnonzero(x).astype("i8"),
    "set": changed,
    "cumsum": running_total,
    "sum": total,
    "prod": product,
    "max": fold("biuf", np.max),
    "min": fold("biuf", np.min),
    "any": fold("biufc", np.any),
    "all": fold("biufc", np.all),
    "argmax": search(np.argmax),
    "argmin": search(np.argmin),
}
# Their last array decides a shape or a position, and so must be exact.
STEERED = {"take", "take_along_axis", "filter", "nonzero"}


class Model:
    """The variables of a program so far, and the values that it has read."""

    def __init__(self) -> None:
        self.values: dict[Name, Value] = {}
        self.readings: list[tuple[Name, Value]] = []

    def compute(self, operation: str, arguments: tuple[Any, ...]) -> Value:
        grades = [self.values[each].grade for each in leaves(arguments) if isinstance(each, Name)]
        require(operation not in STEERED or grades[-1] == Grade.EXACT)
        with np.errstate(all="ignore"):
            result = OPERATIONS[operation](*substitute(arguments, lambda name: self.values[name].array))
        value = result if isinstance(result, Value) else Value(np.asarray(result))
        require(value.array.ndim <= 8 and value.array.size <= MOST_ELEMENTS)
        inherited = max(grades, default=Grade.EXACT)
        if inherited == Grade.EXACT:
            return value
        # The model's own inputs are only near Kiln's, so whether a fold of them rounds is unknown.
        folds = operation in ("sum", "prod", "cumsum")
        return Value(value.array, Grade.ORDERED if folds else max(inherited, value.grade))

    def execute(self, statement: Statement) -> None:
        operation, arguments = statement.operation, statement.arguments
        if statement.target:
            self.values[statement.target] = self.compute(operation, arguments)
            return
        require(all(each in self.values for each in leaves(arguments) if isinstance(each, Name)))
        require(arguments and len(set(arguments)) == len(arguments) if operation == "drop" else arguments)
        if operation in ("assign", "rebind"):
            self.values[arguments[0]] = self.values[arguments[1]]
        elif operation == "update":
            self.values[arguments[0]] = self.compute("set", arguments)
        elif operation == "read":
            self.readings.append((arguments[0], self.values[arguments[0]]))
        elif operation == "drop":
            for name in arguments:
                del self.values[name]

    def attempt(self, statement: Statement) -> bool:
        """Executes the statement if it is defined. NumPy refuses bad arguments with any of these."""
        try:
            self.execute(statement)
        except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError):
            return False
        return True


def repair(program: Program) -> tuple[Program, Model]:
    """The statements that are defined, and the model after them."""
    model, kept = Model(), []
    for statement in program:
        mended = statement
        if statement.operation in ("drop", "evaluate"):
            living = dict.fromkeys(name for name in statement.arguments if name in model.values)
            mended = Statement(None, statement.operation, tuple(living))
        if model.attempt(mended):
            kept.append(mended)
    return kept, model
