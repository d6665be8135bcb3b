"""Times the launches of a JSON file, from reading the module to having the results. See interfaces.rs."""

import ctypes
import json
import sys
import time
from pathlib import Path
from typing import Any

import warpsim

DRIVERS = {
    "sm_": ("libcuda.so.1", "cu", "MemAlloc_v2 MemFree_v2 MemcpyHtoD_v2 MemcpyDtoH_v2 LaunchKernel"),
    "gfx": ("libamdhip64.so", "hip", "Malloc Free MemcpyHtoD MemcpyDtoH ModuleLaunchKernel"),
}

Argument = bytes | bytearray


def with_bindings(job: Any, arguments: list[Argument], keywords: dict[str, Any]) -> None:
    module = warpsim.load(job["module"])
    device = warpsim.Device(module.gpu, threads=1, **keywords)
    device.launch(module.kernel(job["kernel"]), job["grid"], job["block"], *arguments, shared=job["shared"])


class Driver:
    """The vendor's API, as a program under `exec` sees it."""

    def __init__(self, arch: str) -> None:
        name, self.prefix, names = DRIVERS[arch[:3]]
        self.library = ctypes.CDLL(name)
        self.allocate, self.free, self.upload, self.download, self.launch = names.split()
        context = ctypes.c_void_p()
        self.call("Init", 0)
        self.call("DevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("CtxSetCurrent", context)

    def call(self, name: str, *arguments: object) -> None:
        status = self.library[self.prefix + name](*arguments)
        assert status == 0, f"{name} gives {status}"

    def run(self, job: Any, arguments: list[Argument]) -> None:
        module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("ModuleLoad", ctypes.byref(module), job["module"].encode())
        self.call("ModuleGetFunction", ctypes.byref(kernel), module, job["kernel"].encode())
        values: list[Any] = []
        buffers = []
        for argument in arguments:
            if isinstance(argument, bytes):
                values.append(ctypes.create_string_buffer(argument))
                continue
            address, size = ctypes.c_void_p(), ctypes.c_size_t(len(argument))
            host = (ctypes.c_char * len(argument)).from_buffer(argument)
            self.call(self.allocate, ctypes.byref(address), size)
            self.call(self.upload, address, host, size)
            values.append(address)
            buffers.append((host, address, size))
        pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        self.call(self.launch, kernel, *job["grid"], *job["block"], job["shared"], None, pointers, None)
        for host, address, size in buffers:
            self.call(self.download, host, address, size)
            self.call(self.free, address)
        self.call("ModuleUnload", module)


def main(path: str, arch: str, keywords: str | None = None) -> None:
    """With a device's keywords it uses the bindings, and without them the driver."""
    driver = None if keywords else Driver(arch)
    for job in json.loads(Path(path).read_bytes()):
        arguments = [bytearray(Path(it).read_bytes()) if isinstance(it, str) else bytes(it) for it in job["arguments"]]
        start = time.perf_counter()
        if driver:
            driver.run(job, list(arguments))
        elif keywords:
            with_bindings(job, list(arguments), json.loads(keywords))
        print(time.perf_counter() - start)
        for name, result in zip(job["arguments"], arguments, strict=True):
            if isinstance(name, str):
                Path(f"{name}.out").write_bytes(result)


if __name__ == "__main__":
    main(*sys.argv[1:])
