"""Runs programs on Kiln in a process of its own, which has its own settings and may crash or hang."""

from __future__ import annotations

import ctypes
import multiprocessing
import os
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
from binding import Array, Keep, Kiln, KilnError

from . import model
from .generate import EDGES, REDUCTIONS
from .program import Name, Program, Statement, substitute


def call(kiln: Kiln, operation: str, arguments: tuple[Any, ...]) -> Array:
    if operation in ("data", "positions"):
        return kiln.array(model.OPERATIONS[operation](*arguments))
    if operation in REDUCTIONS:
        x, axes, keep = arguments
        arguments = (x, Keep(axes) if keep else axes)
    elif operation in ("concatenate", "stack"):
        arguments = (len(arguments[0]), *arguments)
    elif operation.startswith("random_"):
        arguments = ((ctypes.c_uint64 * 3)(*arguments[:2]), *arguments[2:])
    elif operation == "pad":
        arguments = (*arguments[:3], EDGES.index(arguments[3]))
    return getattr(kiln, operation)(*arguments)


def execute(kiln: Kiln, statement: Statement, handles: dict[Name, Array], readings: list[np.ndarray]) -> None:
    arguments = substitute(statement.arguments, handles.__getitem__)
    if statement.target:
        handles[statement.target] = call(kiln, statement.operation, arguments)
    elif statement.operation == "read":
        readings.append(kiln.numpy(*arguments))
    elif statement.operation == "evaluate":
        kiln.eval_list(len(arguments), arguments)
    elif statement.operation == "rebind":
        handles[statement.arguments[0]] = kiln.share(arguments[1])
        kiln.release(arguments[0])
    elif statement.operation == "drop":
        for handle in arguments:
            kiln.release(handle)
    else:
        getattr(kiln, statement.operation)(*arguments)


def run(kiln: Kiln, program: Program) -> list[np.ndarray] | str:
    """What the program reads, or what went wrong."""
    handles: dict[Name, Array] = {}
    readings: list[np.ndarray] = []
    scope = kiln.scope_open()
    try:
        for statement in program:
            execute(kiln, statement, handles, readings)
    except KilnError as error:
        return f"{statement.operation} failed: {error}"
    finally:
        kiln.scope_close(scope)
    return readings


def serve(pipe: Connection, settings: dict[str, str]) -> None:
    os.environ.update(settings)
    kiln = Kiln()
    pipe.send(kiln.device_name(kiln.get_device()).decode() or None)
    while (program := pipe.recv()) is not None:
        pipe.send(run(kiln, program))


class Machine:
    """Kiln under the settings "NAME=VALUE NAME=VALUE", started when it is needed and again after a crash."""

    def __init__(self, settings: str, patience: float) -> None:
        self.label = settings or "Kiln"
        self.settings = dict(each.split("=", 1) for each in settings.split())
        self.patience = patience
        self.process: multiprocessing.process.BaseProcess | None = None
        self.device = None

    def send(self, program: Program) -> None:
        if not self.process:
            context = multiprocessing.get_context("fork")
            self.pipe, other_end = context.Pipe()
            self.process = context.Process(target=serve, args=(other_end, self.settings), daemon=True)
            self.process.start()
            other_end.close()
            self.device = self.pipe.recv()
            if not self.device:
                raise SystemExit(f"{self.label}: no backend works; `kiln info` says why")
        self.pipe.send(program)

    def receive(self) -> list[np.ndarray] | str:
        answered = self.pipe.poll(self.patience)
        try:
            if answered:
                return self.pipe.recv()
        except (EOFError, OSError):
            pass
        process, self.process = self.process, None
        process.join(1)
        process.kill()
        return f"crashed with status {process.exitcode}" if answered else f"hung for {self.patience} s"

    def close(self) -> bool:
        """Whether the process ended well; a sanitizer reports through its status."""
        if not self.process:
            return True
        self.pipe.send(None)
        self.process.join(self.patience)
        return self.process.exitcode == 0
