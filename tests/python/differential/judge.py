"""Compares what machines read with the model and with one another, and shrinks a program that they fail."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from .machine import Machine
from .model import Grade, Value, repair
from .program import Name, Program, Statement, leaves, variants


def differences(got: np.ndarray, expected: Value) -> np.ndarray:
    want = expected.array
    if want.dtype.kind == "c" and expected.grade == Grade.EXACT:
        return differences(got.real, Value(want.real)) | differences(got.imag, Value(want.imag))
    wrong = (got != want) & ((got == got) | (want == want))  # noqa: PLR0124 - how NaN shows, for every type
    if expected.grade == Grade.EXACT:
        return wrong
    if expected.slack is None:
        return np.zeros_like(wrong)
    with np.errstate(all="ignore"):
        return wrong & ~(np.abs(got.astype("c16") - want.astype("c16")) <= expected.slack)


def describe(name: Name, got: np.ndarray, expected: Value) -> str | None:
    want = expected.array
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"{name} is {got.dtype} {got.shape}, not {want.dtype} {want.shape}"
    wrong = differences(got, expected)
    if not wrong.any():
        return None
    at = tuple(int(i) for i in np.unravel_index(np.argmax(wrong), wrong.shape))
    return f"{name}{list(at)} is {got[at]}, not {want[at]} ({wrong.sum()} of {wrong.size} differ)"


def judge(machines: list[Machine], program: Program) -> str | None:
    """The first fault that the machines show on a program, if any. They must be the same device."""
    program, model = repair(program)
    for machine in machines:
        machine.send(program)
    answers = [machine.receive() for machine in machines]
    for machine, answer in zip(machines, answers, strict=True):
        if isinstance(answer, str):
            return f"{machine.label}: {answer}"
        fusions = {each.settings.get("KILN_MAX_FUSION") for each in (machine, machines[0])}
        for (name, expected), got, first in zip(model.readings, answer, answers[0], strict=True):
            if fault := describe(name, got, expected):
                return f"{machine.label} against NumPy: {fault}"
            comparable = got is not first and (expected.grade < Grade.ORDERED or len(fusions) == 1)
            if comparable and (fault := describe(name, got, Value(first))):
                return f"{machine.label} against {machines[0].label}: {fault}"
    return None


def smaller(argument: Any) -> list[Any]:
    if type(argument) is int and abs(argument) > 1:
        return [2, argument // 2, argument - 1] if argument > 2 else [argument // abs(argument)]
    if isinstance(argument, slice):
        return [slice(None)] if argument != slice(None) else []
    return ["small"] if argument in ("ties", "wild", "spread", "rough", "brim") else []


def resized(program: Program) -> Iterator[Program]:
    """The program with one size made smaller wherever it stands."""

    def replace(argument: Any, old: int, new: int) -> Any:
        if isinstance(argument, tuple):
            return tuple(replace(each, old, new) for each in argument)
        return new if type(argument) is int and argument == old else argument

    sizes = {each for statement in program for each in leaves(statement.arguments) if type(each) is int}
    for old in sorted((size for size in sizes if size > 2), reverse=True):
        for new in smaller(old):
            yield [
                Statement(each.target, each.operation, replace(each.arguments, old, new)) for each in program
            ]


def alternatives(program: Program, at: int, values: dict[Name, Value]) -> Iterator[Program]:
    """The program with one statement bypassed, replaced by plain data, read directly or made smaller."""
    before, statement, after = program[:at], program[at], program[at + 1 :]
    target, operation, arguments = statement.target, statement.operation, statement.arguments
    names = [each for each in leaves(arguments) if isinstance(each, Name)]
    if operation in ("evaluate", "drop"):
        for name in names:
            yield [*before, Statement(None, operation, tuple(each for each in names if each != name)), *after]
        return
    if target and any(each.target for each in after):
        yield [*before, statement, Statement(None, "read", (target,))]
    for name in names if target else []:
        yield before + [each.renamed(lambda old, new=name: new if old == target else old) for each in after]
    if names and target in values:
        array = values[target].array
        yield [*before, Statement(target, "data", (array.dtype.str[1:], array.shape, "small", at)), *after]
    for changed in variants(arguments, smaller):
        yield [*before, Statement(target, operation, changed), *after]


def candidates(program: Program) -> Iterator[Program]:
    span = len(program) // 2
    while span:
        for start in reversed(range(0, len(program), span)):
            yield program[:start] + program[start + span :]
        span //= 2
    yield from resized(program)
    values = repair([statement for statement in program if statement.operation != "drop"])[1].values
    for at in range(len(program)):
        yield from alternatives(program, at, values)


def shrink(machines: list[Machine], program: Program, fault: str, seconds: float) -> tuple[Program, str]:
    """A small program that still fails, and its fault."""
    deadline, tried = time.monotonic() + seconds, set()
    while True:
        for candidate in candidates(program):
            if time.monotonic() > deadline:
                return program, fault
            mended = repair(candidate)[0]
            text = "\n".join(map(str, mended))
            if text not in tried and not tried.add(text) and (found := judge(machines, mended)):
                program, fault = mended, found
                break
        else:
            return program, fault
