"""Recorded launches, and the debugger that steps through them."""

import json
import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from . import _native
from ._report import Json, SourceLine


@dataclass(frozen=True)
class RecordedLaunch:
    name: str
    gpu: str
    grid: list[int]
    block: list[int]
    instructions: int
    failures: list[str]
    """The text of each finding."""


class Instruction(NamedTuple):
    address: int
    text: str
    source: SourceLine | None


class Trace:
    """A file from `Device(trace=...)`, from the pytest plugin or from `warpsim run --trace`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        launches, self.is_cut_off = _native.recorded_launches(path)
        self.launches = [RecordedLaunch(**it) for it in json.loads(launches)]
        self.path = Path(path).absolute()

    def instructions(
        self, *, launch: int | None = None, block: int | None = None, warp: int | None = None, opcode: str | None = None
    ) -> Iterator[Json]:
        """Replays it, and gives the executed instructions with their values, as `warpsim trace export` does."""
        executed = _native.Executed(self.path, launch, block, warp, opcode)
        return map(json.loads, iter(executed.next, None))

    def debug(self) -> "Debugger":
        return Debugger(self)

    def __repr__(self) -> str:
        return f"Trace({str(self.path)!r})"


class Debugger:
    """`warpsim debug` as an object. It starts before the first instruction, with warp 0 of block 0 in focus.

    A command that fails raises `InputError`. Each runs without the GIL, and Ctrl-C stops it.
    """

    def __init__(self, trace: Trace) -> None:
        self._native = _native.Debugger(trace.path)

    def execute(self, command: str) -> str:
        """Runs any command, such as `break opcode FFMA`, `continue` or `why arg2[700]`, and gives what it prints."""
        return self._native.execute(command)

    def step(self, instructions: int = 1) -> None:
        """Moves the warp in focus on, or with a negative number, back."""
        self.execute(f"{'reverse-step' if instructions < 0 else 'step'} {abs(instructions)}")

    @property
    def position(self) -> str | None:
        """`LAUNCH:BLOCK:WARP:COUNT`, which `goto` takes. There is none once the warp's block has left."""
        position: str | None = json.loads(self._native.location())[0]
        return position

    @property
    def instruction(self) -> Instruction | None:
        """The one that the warp in focus is at."""
        line = json.loads(self._native.location())[1]
        return (
            Instruction(line["address"], line["text"], line["source"] and SourceLine(*line["source"])) if line else None
        )

    def value(self, expression: str) -> int | float:
        """What an expression such as `R4:f32` or `arg1[700]` comes to, for the thread in focus."""
        lane, values = self._values(expression)
        value = values[lane]
        assert value is not None
        return value

    def lanes(self, expression: str) -> list[int | float | None]:
        """The same for each lane of the warp. It is `None` where a lane's memory cannot be read."""
        return self._values(expression)[1]

    def _values(self, expression: str) -> tuple[int, list[int | float | None]]:
        code, lane, lanes = json.loads(self._native.values(expression))
        return lane, [None if it is None else struct.unpack(code, struct.pack("Q", it))[0] for it in lanes]
