"""Modules, and launches of their kernels."""

import json
import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from . import _native
from ._errors import Error, Fault
from ._report import Finding, Report, Statistics

Sizes = int | Sequence[int]
File = str | os.PathLike[str]
Origin = File | bytes


class Module:
    """GPU code. It belongs to no device, and pickles."""

    def __init__(self, origin: Origin, gpu: str | None = None) -> None:
        self._native = _native.Module(origin, gpu)

    @property
    def gpu(self) -> str:
        """The model that it was loaded for."""
        return self._native.gpu

    @property
    def kernels(self) -> list["Kernel"]:
        return [Kernel(self, kernel) for kernel in self._native.kernels()]

    def kernel(self, name: str | None = None) -> "Kernel":
        """By its plain or mangled name, or else the only one."""
        return Kernel(self, self._native.kernel(name))

    def __reduce__(self) -> tuple[object, ...]:
        return Module, (self._native.binary, self.gpu)


def load(origin: Origin, gpu: str | None = None) -> Module:
    """Reads anything that `warpsim run` takes, from a path or from its bytes.

    `gpu` chooses among a fatbin's targets, and is the target of text that names none.
    """
    return Module(origin, gpu)


class Kernel:
    """A kernel of a module, from `Module.kernel`."""

    def __init__(self, module: Module, native: _native.Kernel) -> None:
        self.module = module
        self._native = native

    @property
    def name(self) -> str:
        return self._native.name

    def __reduce__(self) -> tuple[object, ...]:
        return Module.kernel, (self.module, self._native.symbol)

    def __repr__(self) -> str:
        return f"<Kernel {self.name}>"


class Device:
    """A simulated GPU. It keeps its modules' variables and, with `timing`, its caches from launch to launch.

    The keywords are the options of `warpsim run`. Limits are for each launch, and `timeout` is in seconds.
    """

    def __init__(
        self,
        gpu: str,
        *,
        threads: int | None = None,
        timing: bool = False,
        check: bool = False,
        seed: int | None = None,
        suppress: File | None = None,
        max_instructions: int | None = None,
        max_cycles: int | None = None,
        timeout: float | None = None,
        only: str | None = None,
        trace: File | None = None,
        trace_on_failure: File | None = None,
    ) -> None:
        self._native = _native.Device(
            gpu,
            {
                "threads": threads,
                "timing": timing,
                "check": check,
                "seed": seed,
                "suppress": suppress,
                "max_instructions": max_instructions,
                "max_cycles": max_cycles,
                "timeout": timeout,
                "only": only,
                "trace": trace,
                "trace_on_failure": trace_on_failure,
            },
        )
        self.report = Report()

    def launch(
        self,
        kernel: Kernel,
        grid: Sizes,
        block: Sizes,
        *arguments: object,
        shared: int = 0,
        cluster: Sizes | None = None,
        cooperative: bool = False,
    ) -> Statistics:
        """Runs a kernel to its end, without the GIL. Raises `Fault` if it has a finding.

        A contiguous array is passed as a pointer, and changed in place. `None` is a null pointer. NumPy scalars,
        ctypes values and `bytes` are passed by value; an `int` or a `float` takes its parameter's size.
        """
        outcome = self._native.launch(kernel._native, grid, block, arguments, shared, cluster, cooperative)
        statistics = Statistics(outcome.statistics)
        self.report.launches.append(statistics)
        if outcome.is_eventful:
            findings = [Finding(json.loads(data), text) for data, text in outcome.findings()]
            self.report.findings += findings
            if not findings:
                raise Error("\n".join(outcome.news))
            fault = Fault(*findings)
            for note in outcome.news:
                fault.add_note(note)
            raise fault
        return statistics

    def read(self, module: Module, variable: str) -> bytes:
        """The bytes of a `__device__` or `__constant__` variable."""
        return self._native.variable(module._native, variable, b"")

    def write(self, module: Module, variable: str, data: bytes) -> None:
        """Changes the first bytes of such a variable."""
        self._native.variable(module._native, variable, data)


@dataclass(frozen=True)
class Launch:
    """A launch as a value, to pickle and run in another process."""

    kernel: Kernel
    grid: Sizes
    block: Sizes
    arguments: Sequence[object] = ()
    _: KW_ONLY
    shared: int = 0
    cluster: Sizes | None = None
    cooperative: bool = False

    def run(self, device: Device) -> Statistics:
        return device.launch(
            self.kernel,
            self.grid,
            self.block,
            *self.arguments,
            shared=self.shared,
            cluster=self.cluster,
            cooperative=self.cooperative,
        )
