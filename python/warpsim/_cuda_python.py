"""Gives cuda-python the simulator's CUDA runtime, and so CuPy too.

Its own copy is linked statically, and needs private parts of NVIDIA's driver. But compiled modules reach that copy
through `cuda.bindings.cyruntime`, whose functions have the runtime's names and signatures, in a table that Cython
reads as each such module is imported.
"""

import ctypes
import os
from typing import Any

_name_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_wrap = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(("PyCapsule_New", ctypes.pythonapi))


def redirect(cyruntime: Any) -> None:
    import cuda.bindings

    # In version 12, some of the names stand for functions that the library has under others.
    if not cuda.bindings.__version__.startswith("13."):
        return
    runtime, table = ctypes.CDLL("libcudart.so.13"), cyruntime.__pyx_capi__
    is_per_thread = os.environ.get("CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM", "0") not in ("", "0")
    suffixes = ("_ptsz", "_ptds", "") if is_per_thread else ("",)
    for name, capsule in table.items():
        if function := next(filter(None, (getattr(runtime, name + it, None) for it in suffixes)), None):
            # A capsule's name is the function's signature, which importers check.
            table[name] = _wrap(ctypes.cast(function, ctypes.c_void_p), _name_of(capsule), None)
