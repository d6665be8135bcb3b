"""Runs NVIDIA and AMD GPU machine code on a CPU, bit for bit.

`load` a module and launch its kernels on a `Device`. `warpsim.eval` runs instructions without a kernel, and
`warpsim.strategies` draws their operands for Hypothesis. Neither is imported here, since they need NumPy.

PYTEST_DONT_REWRITE: under the simulator, `warpsim.pth` imports this before pytest could.
"""

import os

from ._device import Device, Kernel, Launch, Module, load
from ._errors import Error, Fault, InputError, UnsupportedError
from ._report import Finding, Report, SourceLine, Statistics
from ._trace import Debugger, Instruction, RecordedLaunch, Trace

__all__ = [
    "Debugger",
    "Device",
    "Error",
    "Fault",
    "Finding",
    "InputError",
    "Instruction",
    "Kernel",
    "Launch",
    "Module",
    "RecordedLaunch",
    "Report",
    "SourceLine",
    "Statistics",
    "Trace",
    "UnsupportedError",
    "is_simulated",
    "load",
]


def is_simulated() -> bool:
    """Whether this process's CUDA or HIP device is the simulator, under `warpsim exec` or `pytest --warpsim`."""
    return os.environ.get("WARPSIM_SIMULATED") == "1"
