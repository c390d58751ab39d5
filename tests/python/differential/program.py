"""Programs as data and as text. A program is a list of statements such as `c = add(a, b)`.

Besides the operations of model.py there are `assign(a, b)` and `update(a, index, b)`, which change a variable,
`rebind(a, b)`, which frees a's handle and takes a new one to b, as a language's binding does,
`evaluate(a, ...)`, `read(a)`, whose values are what is compared, and `drop(a, ...)`, which frees handles.
"""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Name:
    """A variable, where it stands among a statement's arguments."""

    text: str

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Statement:
    target: Name | None
    operation: str
    arguments: tuple[Any, ...]

    def __str__(self) -> str:
        call = f"{self.operation}({', '.join(map(repr, self.arguments))})"
        return f"{self.target} = {call}" if self.target else call

    def renamed(self, rename: Callable[[Name], Name]) -> Statement:
        target = self.target and rename(self.target)
        return Statement(target, self.operation, substitute(self.arguments, rename))


Program = list[Statement]


def substitute(argument: Any, replace: Callable[[Name], Any]) -> Any:
    """The argument with each name in it replaced."""
    if isinstance(argument, tuple):
        return tuple(substitute(each, replace) for each in argument)
    return replace(argument) if isinstance(argument, Name) else argument


def leaves(argument: Any) -> Iterator[Any]:
    if isinstance(argument, tuple):
        for each in argument:
            yield from leaves(each)
    else:
        yield argument


def variants(argument: Any, change: Callable[[Any], list[Any]]) -> Iterator[Any]:
    """The argument with one part, at any depth, replaced by one of the things that `change` gives for it."""
    yield from change(argument)
    if isinstance(argument, slice):
        for ends in variants((argument.start, argument.stop, argument.step), change):
            if len(ends) == 3:
                yield slice(*ends)
    elif isinstance(argument, tuple):
        for i, each in enumerate(argument):
            for other in variants(each, change):
                yield (*argument[:i], other, *argument[i + 1 :])


def prefixed(program: Program, prefix: str) -> Program:
    return [statement.renamed(lambda name: Name(prefix + name.text)) for statement in program]


def rounds(program: Program) -> Iterator[tuple[Program, tuple[Name, ...]]]:
    """The runs of statements between evaluations, each with what is evaluated after it."""
    start = 0
    for i, statement in enumerate(program):
        if statement.operation == "evaluate":
            yield program[start:i], statement.arguments
            start = i + 1
    yield program[start:], ()


def join(programs: list[Program]) -> Program:
    """One program that runs them side by side, with their evaluations made together."""
    if len(programs) == 1:
        return programs[0]
    joined: Program = []
    apart = [rounds(prefixed(program, f"p{i}")) for i, program in enumerate(programs)]
    for parts in itertools.zip_longest(*apart, fillvalue=([], ())):
        joined += [statement for statements, _ in parts for statement in statements]
        wanted = tuple(name for _, names in parts for name in names)
        joined += [Statement(None, "evaluate", wanted)] if wanted else []
    return joined


def parse_argument(node: ast.expr) -> Any:
    if isinstance(node, ast.Name):
        return Name(node.id)
    if isinstance(node, ast.Tuple):
        return tuple(map(parse_argument, node.elts))
    if isinstance(node, ast.Call):
        return slice(*map(parse_argument, node.args))
    return ast.literal_eval(node)


def parse(text: str) -> Program:
    return [
        Statement(
            Name(line.targets[0].id) if isinstance(line, ast.Assign) else None,
            line.value.func.id,
            tuple(map(parse_argument, line.value.args)),
        )
        for line in ast.parse(text).body
    ]
