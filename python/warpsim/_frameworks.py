"""Adapts PyTorch, Triton and cuda-python as they are imported, where no environment variable can.

`warpsim.pth` installs this in each Python process that has the simulator as its GPU.
"""

import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from typing import Any


# For each module, our own module and its function that changes it. Ours are imported only then.
_ADAPTERS = {
    "torch": ("_torch", "adapt"),
    "torch._inductor.runtime.triton_heuristics": ("_autotune", "adapt_inductor"),
    "triton.runtime.autotuner": ("_autotune", "adapt_triton"),
    "cuda.bindings.cyruntime": ("_cuda_python", "redirect"),
}


def _adapt(name: str, module: object) -> None:
    ours, function = _ADAPTERS[name]
    getattr(importlib.import_module(f".{ours}", __package__), function)(module)


class _AfterImport:
    """A finder that finds what the others would, and changes the module once it has run."""

    def __init__(self) -> None:
        self.waiting = set(_ADAPTERS)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in self.waiting:
            return None
        self.waiting.remove(name)
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            # Callers may only be asking whether it is installed.
            self.waiting.add(name)
        if spec is None or spec.origin is None:
            return None
        run = spec.loader.exec_module

        def run_and_adapt(module: object) -> None:
            run(module)
            _adapt(name, module)

        spec.loader.exec_module = run_and_adapt
        found: ModuleSpec = spec
        return found


def install() -> None:
    if not any(isinstance(finder, _AfterImport) for finder in sys.meta_path):
        finder = _AfterImport()
        for name in finder.waiting & sys.modules.keys():
            _adapt(name, sys.modules[name])
        sys.meta_path.insert(0, finder)
