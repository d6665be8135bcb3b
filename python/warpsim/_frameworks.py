"""Adapts PyTorch, Triton and cuda-python as they are imported, where no environment variable can.

`warpsim.pth` installs this in each Python process that has the simulator as its GPU.
"""

import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from typing import Any


def _disable_cudnn(torch: Any) -> None:
    torch.backends.cudnn.enabled = False


def _replace_autotuning(autotuner: Any) -> None:
    from . import _autotune

    _autotune.install(autotuner.Autotuner)


def _replace_runtime(cyruntime: Any) -> None:
    from . import _cuda_python

    _cuda_python.redirect(cyruntime)


class _AfterImport:
    """A finder that finds what the others would, and changes the module once it has run."""

    def __init__(self) -> None:
        self.waiting: dict[str, Callable[[Any], None]] = {
            "torch": _disable_cudnn,
            "triton.runtime.autotuner": _replace_autotuning,
            "cuda.bindings.cyruntime": _replace_runtime,
        }

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if (adapt := self.waiting.pop(name, None)) is None:
            return None
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            # Callers may only be asking whether it is installed.
            self.waiting[name] = adapt
        if spec is None or spec.origin is None:
            return None
        run = spec.loader.exec_module

        def run_and_adapt(module: object) -> None:
            run(module)
            adapt(module)

        spec.loader.exec_module = run_and_adapt
        found: ModuleSpec = spec
        return found


def install() -> None:
    if not any(isinstance(finder, _AfterImport) for finder in sys.meta_path):
        finder = _AfterImport()
        for name in finder.waiting.keys() & sys.modules.keys():
            finder.waiting.pop(name)(sys.modules[name])
        sys.meta_path.insert(0, finder)
