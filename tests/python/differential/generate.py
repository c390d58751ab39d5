"""Writes random programs that lean on the planner's decisions."""

from __future__ import annotations

import itertools
import math
import random
from typing import Any

from .model import Model, repair
from .program import Name, Program, Statement, prefixed, variants

DTYPES = (
    6 * ["f4"] + 3 * ["i4"] + 2 * ["f8", "i8"] + ["?", "i1", "i2", "u1", "u2", "u4", "u8", "f2", "c8", "c16"]
)
STYLES = 3 * ["small"] + 2 * ["ties", "wild"] + ["spread", "rough", "brim"]
SHORT = [1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 12]
# Vector widths, and the limits in lib/eval on unrolling, teams, tiles, kept rows, parts and donation.
THRESHOLDS = [16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768, 65536, 131072]
UNARY = [
    "negative",
    "abs",
    "floor",
    "sqrt",
    "sqrt",
    "isnan",
    "bitwise_invert",
    "exp",
    "tanh",
    "real",
    "imag",
    "conj",
]
BINARY = 4 * ["add", "sub"] + 2 * ["mul", "maximum", "div"]
BINARY += [
    "minimum",
    "less",
    "less_equal",
    "equal",
    "bitwise_and",
    "bitwise_xor",
    "floor_divide",
    "remainder",
    "complex",
]
REDUCTIONS = 4 * ["sum"] + ["max", "min"] + 2 * ["argmax", "argmin"] + ["prod", "any", "all"]
EDGES = ["constant", "edge", "wrap", "symmetric", "reflect"]


class DeadEndError(Exception):
    """A move made a statement that is undefined, or too large."""


class Writer:
    """One program in the making. Each move takes a variable and returns one that is computed from it."""

    def __init__(self, seed: int, largest: int) -> None:
        self.random = random.Random(seed)
        self.model = Model()
        self.program: Program = []
        self.budget = min(
            largest, self.random.choice([60, 300, 300, 2000, 5000, 12000, 20000, 90000, largest])
        )
        self.dtype = self.random.choice(DTYPES)
        self.ends: list[Name] = []

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def shape(self, x: Name) -> tuple[int, ...]:
        return self.model.values[x].array.shape

    def dtype_of(self, x: Name) -> str:
        return self.model.values[x].array.dtype.str[1:].replace("b1", "?")

    def do(self, operation: str, *arguments: Any, target: Name | None = None) -> None:
        statement = Statement(target, operation, arguments)
        if not self.model.attempt(statement):
            raise DeadEndError
        self.program.append(statement)

    def make(self, operation: str, *arguments: Any) -> Name:
        target = Name(f"v{len(self.program)}")
        self.do(operation, *arguments, target=target)
        if self.model.values[target].array.size > 3 * self.budget:
            self.program.pop()
            del self.model.values[target]
            raise DeadEndError
        return target

    def axis(self, x: Name) -> int:
        if not self.shape(x):
            raise DeadEndError
        return self.random.randrange(len(self.shape(x)))

    def axes(self, x: Name) -> tuple[int, ...]:
        rank = len(self.shape(x))
        some = tuple(axis for axis in range(rank) if self.chance(0.5))
        trailing = tuple(range(self.axis(x), rank))
        return self.random.choice([(self.axis(x),), (rank - 1,), trailing, some, tuple(range(rank))])

    def new_shape(self) -> tuple[int, ...]:
        sizes: list[int] = []
        rank = self.random.choice([1, 2, 2, 2, 2, 3, 3, 3, 4, 5, 8])
        for left in range(rank - 1, -1, -1):
            room = self.budget // math.prod(sizes) // 2**left
            long = [size for size in THRESHOLDS if size <= room]
            if not long or self.chance(0.3):
                sizes.append(self.random.choice([size for size in SHORT if size <= max(room, 2)]))
            elif self.chance(0.3):
                sizes.append(self.random.randint(room // 2, room))
            else:
                size = long[-1] if self.chance(0.3) else self.random.choice(long)
                sizes.append(size + self.random.choice([-1, 0, 0, 1]))
        self.random.shuffle(sizes)
        return tuple(sizes)

    def source(self, shape: tuple[int, ...], dtype: str) -> Name:
        """A new array; often one that is stored transposed, or is part of a larger one."""
        style, seed, roll = self.random.choice(STYLES), self.random.randrange(1000), self.random.random()
        if roll < 0.06 and dtype != "?":
            return self.make("full", self.random.randrange(4), dtype, shape)
        if roll < 0.16:
            return self.as_type(self.make("iota", self.random.choice(["i4", "i8"]), shape), dtype)
        if roll < 0.3:
            order = self.random.sample(range(len(shape)), len(shape))
            stored = tuple(shape[order.index(axis)] for axis in range(len(shape)))
            return self.make("permute", self.make("data", dtype, stored, style, seed), tuple(order))
        if roll < 0.4 and shape:
            axis, margin = self.random.randrange(len(shape)), self.random.randint(1, 4)
            larger = tuple(size + margin * (a == axis) for a, size in enumerate(shape))
            index = (slice(None),) * axis + (slice(margin, None),)
            return self.make("slice", self.make("data", dtype, larger, style, seed), index)
        if roll < 0.48:
            return self.drawn(shape, dtype)
        return self.make("data", dtype, shape, style, seed)

    def drawn(self, shape: tuple[int, ...], dtype: str) -> Name:
        """Random numbers, at times from where a counter's low word carries."""
        place = (
            self.random.getrandbits(self.random.choice([4, 63])),
            self.random.choice([0, 1, 777, 2**32 - 99]),
        )
        if dtype in ("f4", "f8") and self.chance(0.7):
            return self.make("random_uniform", *place, dtype, shape)
        bits = self.make("random_bits", *place, "i1" if dtype[0] in "fc" else dtype, shape)
        return self.as_type(bits, dtype)

    def as_type(self, x: Name, dtype: str) -> Name:
        return x if self.dtype_of(x) == dtype else self.make("cast", x, dtype)

    def fits(self, x: Name, shape: tuple[int, ...]) -> bool:
        own = self.shape(x)
        return len(own) <= len(shape) and all(
            a in (1, b) for a, b in zip(own[::-1], shape[::-1], strict=False)
        )

    def partner(self, x: Name) -> Any:
        """A number, or an array of the same type that broadcasts to x."""
        shape, dtype, roll = self.shape(x), self.dtype_of(x), self.random.random()
        if roll < 0.15 and dtype != "?":
            return self.random.choice([0.5, -1.5, 3.0] if dtype[0] == "f" else [1, 2, 3, 7])
        if roll < 0.5:
            other = self.random.choice([name for name in self.model.values if self.fits(name, shape)])
        elif roll < 0.7:
            other = self.random.choice([self.roll, self.flip])(x)
        else:
            thinned = tuple(size if self.chance(0.7) else 1 for size in shape)
            other = self.source(thinned[self.chance(0.2) :], dtype)
        return self.as_type(other, dtype)

    def binary(self, x: Name, other: Any = None) -> Name:
        pair = [x, self.partner(x) if other is None else self.as_type(other, self.dtype_of(x))]
        self.random.shuffle(pair)
        for operation in self.random.sample(BINARY, 4):
            if self.model.attempt(Statement(Name("trial"), operation, tuple(pair))):
                del self.model.values[Name("trial")]
                return self.make(operation, *pair)
        raise DeadEndError

    def unary(self, x: Name) -> Name:
        return self.make(self.random.choice(UNARY), x)

    def costly(self, x: Name) -> Name:
        """The magnitude of x, by a route that is dear enough to be stored or kept."""
        x = self.as_type(x, self.random.choice(["f4", "f4", "f8"]))
        return self.make("div", self.make("sqrt", self.make("mul", x, x)), self.random.choice([1.0, 0.5]))

    def cast(self, x: Name) -> Name:
        return self.make("cast", x, self.random.choice(DTYPES))

    def mask(self, x: Name) -> Name:
        if self.chance(0.3):
            return self.source(self.shape(x), "?")
        return self.make(self.random.choice(["less", "equal"]), x, self.partner(x))

    def where(self, x: Name) -> Name:
        return self.make("where", self.mask(x), x, self.partner(x))

    def share(self, x: Name) -> Name:
        """Makes x a result in its own right, which its readers' kernels may or may not be able to store."""
        self.ends.append(x)
        return self.random.choice([self.part, self.part, self.reduce, self.permute, self.stretch])(x)

    def reshape(self, x: Name) -> Name:
        """Cuts the sizes into factors, and merges runs of those again."""
        factors = []
        for size in self.shape(x):
            divisor = self.random.choice([d for d in range(1, 66) if size % d == 0])
            factors += self.random.sample([divisor, size // divisor], 2)
        if self.chance(0.2):
            self.random.shuffle(factors)
        sizes = [1]
        for factor in factors:
            if self.chance(0.6):
                sizes[-1] *= factor
            else:
                sizes.append(factor)
        return self.make("reshape", x, tuple(size for size in sizes if size != 1 or self.chance(0.2)))

    def permute(self, x: Name) -> Name:
        rank = len(self.shape(x))
        return self.make("permute", x, tuple(self.random.sample(range(rank), rank)))

    def subscript(self, size: int) -> Any:
        start, stop = sorted(self.random.randint(0, size) for _ in range(2))
        return self.random.choice(
            [
                *3 * [slice(None)],
                slice(1, None),
                slice(None, -1),
                slice(start, stop + 1),
                slice(start // 2, None, self.random.choice([2, 2, 3, 4, 5, 8])),
                slice(None, None, self.random.randint(-2, -1)),
                start - 1,
            ]
        )

    def index(self, x: Name) -> tuple[Any, ...]:
        return tuple(self.subscript(size) for size in self.shape(x))

    def part(self, x: Name) -> Name:
        return self.make("slice", x, self.index(x))

    def flip(self, x: Name) -> Name:
        return self.make("flip", x, self.axes(x))

    def roll(self, x: Name) -> Name:
        return self.make("roll", x, self.random.choice([1, -1, self.random.randint(-70, 70)]), self.axis(x))

    def pad(self, x: Name) -> Name:
        widths = [0, 0, 0, 1, 1, 2, 19]
        before, after = (tuple(self.random.choice(widths) for _ in self.shape(x)) for _ in range(2))
        if math.prod(map(sum, zip(self.shape(x), before, after, strict=True))) > 3 * self.budget:
            raise DeadEndError
        return self.make("pad", x, before, after, self.random.choice(EDGES))

    def stencil(self, x: Name) -> Name:
        """Combines shifted windows of a padded array, which a large kernel is cut into boxes for."""
        padded, shape = self.pad(x), self.shape(x)
        for _ in range(self.random.randint(1, 4)):
            starts = [
                self.random.randint(0, wide - size)
                for wide, size in zip(self.shape(padded), shape, strict=True)
            ]
            window = tuple(slice(start, start + size) for start, size in zip(starts, shape, strict=True))
            x = self.binary(x, self.make("slice", padded, window))
        return x

    def convolve(self, x: Name) -> Name:
        """A weighted sum of every shifted slice under a small window, along up to three axes."""
        x = self.pad(x) if self.chance(0.4) else x
        shape, dtype, step = self.shape(x), self.dtype_of(x), self.random.choice([1, 1, 1, 2])
        moving = [self.axis(x) for _ in range(self.random.randint(1, 3))]
        window = [
            min(size, self.random.choice([2, 3, 3, 5, 9])) if a in moving else 1
            for a, size in enumerate(shape)
        ]
        if not 1 < math.prod(window) <= 49:
            raise DeadEndError
        weights = self.source(tuple(window), dtype) if self.chance(0.3) else None
        start, total = len(self.program), None
        for at in itertools.product(*map(range, window)):
            index = tuple(
                slice(i, size - taps + 1 + i, step if taps > 1 else 1)
                for i, size, taps in zip(at, shape, window, strict=True)
            )
            weight = self.make("slice", weights, at) if weights else self.random.randint(1, 4)
            term = self.make("mul", self.make("slice", x, index), weight)
            total = self.make("add", total, term) if total else term
        self.drop([each.target for each in self.program[start:-1]])
        return total

    def stretch(self, x: Name) -> Name:
        count, roll = self.random.choice([2, 3, 4, 5, 17, 33]), self.random.random()
        if roll < 0.25:
            return self.make("repeat", x, count, self.axis(x))
        if roll < 0.5:
            return self.make("tile", x, (count,) + (1,) * self.axis(x))
        if roll < 0.75:
            return self.make("sliding_windows", x, count, self.random.randint(1, 3), self.axis(x))
        axis, shape = self.random.randint(0, len(self.shape(x))), self.shape(x)
        widened = self.make("slice", x, (slice(None),) * axis + (None,))
        return self.make("broadcast_to", widened, (*shape[:axis], count, *shape[axis:]))

    def outer(self, x: Name) -> Name:
        """Every pair along an axis, as in a table of distances."""
        lead = (slice(None),) * self.axis(x)
        other = self.make("slice", x, (*lead, None, slice(None, self.random.choice([3, 8, 40]))))
        return self.binary(self.make("slice", x, (*lead, slice(None), None)), other)

    def concatenate(self, x: Name) -> Name:
        others = tuple(
            self.as_type(self.binary(x), self.dtype_of(x))
            for _ in range(self.random.choice([1, 1, 2, 2, 3, 3, 5, 8, 15]))
        )
        return self.make(self.random.choice(["concatenate", "stack"]), (x, *others), self.axis(x))

    def gather(self, x: Name) -> Name:
        axis, shape, seed = self.axis(x), self.shape(x), self.random.randrange(1000)
        if self.chance(0.25):
            return self.make("take_along_axis", x, self.make("argmax", x, (axis,), True), axis)
        count = self.random.choice([1, 3, 17, 70, shape[axis]])
        along = self.chance(0.5)
        spread = tuple(count if a == axis else self.random.choice([1, size]) for a, size in enumerate(shape))
        at = self.make(
            "positions",
            spread if along else self.random.choice([(count,), (2, count), ()]),
            shape[axis],
            seed,
        )
        if self.chance(0.3):
            at = self.make("bitwise_invert", at)
        elif self.chance(0.3) and shape[axis] < 128:
            at = self.make(
                "remainder", self.source(self.shape(at), self.random.choice(["i1", "i4"])), shape[axis]
            )
        if self.chance(0.4):
            at = self.as_type(at, "i4")
        return self.make("take_along_axis" if along else "take", x, at, axis)

    def reduce(self, x: Name) -> Name:
        return self.make(self.random.choice(REDUCTIONS), x, self.axes(x), self.chance(0.4))

    def narrow(self, x: Name) -> Name:
        """Folds integers of one or two bytes, straight from memory or after a little arithmetic."""
        dtype = self.random.choice(["?", "i1", "u1", "u1", "i2", "u2"])
        style = self.random.choice(["brim", "rough", "ties"])
        x = self.make("data", dtype, self.shape(x), style, self.random.randrange(1000))
        x = (
            self.random.choice([self.binary, self.mask, self.part, self.permute])(x)
            if self.chance(0.4)
            else x
        )
        return self.random.choice([self.reduce, self.reduce, self.siblings])(x)

    def siblings(self, x: Name) -> Name:
        axes, keep = self.axes(x), self.chance(0.3)
        result = self.make(self.random.choice(REDUCTIONS), x, axes, keep)
        for _ in range(self.random.choice([1, 1, 2, 4, 9])):
            other = self.make(
                self.random.choice(REDUCTIONS[:-3]), self.binary(x) if self.chance(0.7) else x, axes, keep
            )
            if self.chance(0.5):
                self.ends.append(other)
            else:
                result = self.binary(result, other)
        return result

    def rows(self, x: Name) -> Name:
        """Reductions that are broadcast back over what they fold, as in a softmax."""
        axes = self.axes(x)
        for _ in range(self.random.randint(1, 3)):
            x = self.costly(x) if self.chance(0.3) else x
            summary = self.make(self.random.choice(REDUCTIONS[:-3]), x, axes, True)
            x = self.binary(x, self.binary(summary) if self.chance(0.3) else summary)
        return self.make(self.random.choice(REDUCTIONS), x, axes, False) if self.chance(0.4) else x

    def barrier(self, x: Name) -> Name:
        if self.chance(0.25):
            return self.make("cumsum", x, self.axis(x))
        return (
            self.make("nonzero", self.mask(x)) if self.chance(0.3) else self.make("filter", x, self.mask(x))
        )

    def update(self, x: Name) -> Name:
        index = self.index(x)
        start = len(self.program)
        selected = self.make("slice", self.flip(x) if self.chance(0.5) else x, index)
        value = (
            self.as_type(self.binary(selected), self.dtype_of(x))
            if self.chance(0.6)
            else self.partner(selected)
        )
        if self.chance(0.3):
            return self.make("set", x, index, value)
        self.do("update", x, index, value)
        self.drop_since(start)
        return x

    def fill(self, x: Name) -> Name:
        """Updates a new array, which nothing else has seen, before or after it is evaluated."""
        shape, dtype = self.shape(x), self.dtype_of(x)
        fresh = self.make("full", 1, dtype, shape) if self.chance(0.4) else self.source(shape, dtype)
        if self.chance(0.6):
            self.do("evaluate", fresh)
        for _ in range(self.random.randint(1, 3)):
            index = self.index(x)
            self.do("update", fresh, index, self.make("slice", x, index))
        return fresh

    def loop(self, x: Name) -> Name:
        """Repeats a few statements that compute the next values of one or two variables from their last."""
        second = self.source(self.shape(x), self.dtype_of(x)) if self.chance(0.3) else None
        self.ends += [second] if second else []
        start, result = len(self.program), self.binary(x, second) if second and self.chance(0.5) else x
        moves = [self.binary, self.binary, self.where, self.update, self.roll]
        moves += [self.rows, self.stencil] if self.chance(0.3) else []
        for _ in range(self.random.randint(1, 3)):
            result = self.random.choice(moves)(result)
        if self.shape(result) != self.shape(x):
            raise DeadEndError
        carry, result = self.random.choice(["assign", "rebind"]), self.as_type(result, self.dtype_of(x))
        if second:
            self.do(carry, second, self.as_type(self.binary(second, result), self.dtype_of(second)))
        self.do(carry, x, result)
        if self.chance(0.3):
            self.do("read", self.reduce(x))
        self.drop_since(start)
        if self.chance(0.4):
            self.do("evaluate", x)
        body = self.program[start:]
        long = [20, 20, self.random.randint(30, 900 // len(body) + 30)] if self.budget < 20000 else [4, 12]
        for statement in body * self.random.choice([1, 2, 3, 3, self.random.choice(long)]):
            self.do(statement.operation, *statement.arguments, target=statement.target)
        return x

    def chain(self, x: Name) -> Name:
        """Goes past the limits on a kernel's steps, buffers, words and passes, and on a lazy graph's size."""
        if self.budget > 2000:
            raise DeadEndError
        x, axes = self.as_type(x, self.random.choice(["i4", "i8"])), self.axes(x)
        terms = [
            lambda: self.make("max", x, axes, True),
            lambda: self.source(self.shape(x), self.dtype_of(x)),
            lambda: self.roll(x),
            lambda: self.random.randint(1, 99),
        ]
        terms = self.random.sample(terms, self.random.choice([1, 1, 2]))
        for _ in range(self.random.choice([30, 60, 130, 260, 450])):
            x = self.make(self.random.choice(["add", "sub", "bitwise_xor"]), x, self.random.choice(terms)())
        return x

    def drop_since(self, start: int) -> None:
        made = (statement.target for statement in self.program[start:])
        self.drop([name for name in made if name in self.model.values])

    def drop(self, names: list[Any]) -> None:
        if names:
            self.do("drop", *dict.fromkeys(names))

    def pause(self, x: Name) -> Name:
        """Evaluates part way, after letting go of some handles so that their buffers can be reused."""
        keep = self.random.choice([0, 0.5, 1])
        self.drop([name for name in self.model.values if name != x and not self.chance(keep)])
        self.do("evaluate", x)
        return x

    def overwrite(self, x: Name) -> Name:
        """Lets go of a stored array, which a lazy value or a view may still need, and evaluates from it."""
        self.pause(x)
        middle = self.random.choice([self.binary, self.binary, self.reshape, self.flip, self.part])(x)
        result = self.as_type(self.binary(self.random.choice([x, middle])), self.dtype_of(x))
        self.drop([name for name in self.model.values if name not in (middle, result)])
        self.do("evaluate", result)
        self.do("read", middle)
        return result

    def write(self, most_moves: int) -> Program:
        arithmetic = [self.binary] * 4 + [self.unary, self.costly, self.cast, self.where]
        arithmetic += [self.share]
        views = [self.reshape, self.reshape, self.permute, self.permute, self.part, self.flip, self.roll]
        views += [self.pad, self.stencil, self.stretch, self.outer, self.concatenate, self.gather]
        views += [self.convolve, self.gather]
        folds = [self.reduce, self.reduce, self.siblings, self.rows, self.rows, self.narrow]
        state = [self.update, self.fill, self.loop, self.pause, self.overwrite, self.overwrite, self.barrier]
        state += [self.loop]
        moves = arithmetic + [
            move for kind in (views, folds, folds, state) if self.chance(0.6) for move in kind
        ]
        moves += [self.chain] * 4 if self.chance(0.02) else []
        shape = self.new_shape()
        self.budget = max(self.budget, math.prod(shape))
        try:
            x = self.source(shape, self.dtype)
        except DeadEndError:
            x = self.make("data", self.dtype, shape, "small", 0)
        for _ in range(min(most_moves, self.random.choice([2, 4, 6, 9, 14, 24]))):
            if math.prod(self.shape(x)) < 2 or self.chance(0.15):
                self.ends.append(x)
                living = list(self.model.values)
                x = self.random.choices(living, [1 + math.prod(self.shape(name)) ** 0.5 for name in living])[
                    0
                ]
            try:
                x = self.random.choice(moves)(x)
            except DeadEndError:
                continue
        return self.finish([name for name in dict.fromkeys([x, *self.ends]) if name in self.model.values])

    def finish(self, results: list[Name]) -> Program:
        """Reads the results, and then a few older variables, which must not have changed."""
        others = [name for name in self.model.values if name not in results]
        witnesses = self.random.sample(others, min(len(others), self.random.choice([0, 0, 1, 3])))
        self.drop([name for name in others if name not in witnesses])
        for names in (results, witnesses):
            self.program += [Statement(None, "evaluate", tuple(names))] if names else []
            self.program += [Statement(None, "read", (name,)) for name in names]
        return self.program


def neighbours(argument: Any) -> list[Any]:
    if isinstance(argument, tuple):
        return [argument[::-1]] if argument and all(type(each) is int for each in argument) else []
    if type(argument) in (int, float):
        return [argument + 1, argument - 1]
    return [other for group in (EDGES, DTYPES) if argument in group for other in dict.fromkeys(group)]


def generate(seed: int, largest: int, most_moves: int) -> Program:
    """Some programs run twice with one argument changed, which a cached plan must not miss."""
    writer = Writer(seed, largest)
    program = writer.write(most_moves)
    at = writer.random.randrange(len(program))
    changes = list(variants(program[at].arguments, neighbours))
    if not changes or writer.chance(0.7):
        return program
    other = Statement(program[at].target, program[at].operation, writer.random.choice(changes))
    return program + repair(prefixed([*program[:at], other, *program[at + 1 :]], "w"))[0]
