"""NVIDIA's own bindings of the driver, the runtime and NVRTC, which PyTorch's wheel brings with it."""

from typing import Any

import numpy as np
from cuda.bindings import driver, nvrtc, runtime

SOURCE = b'extern "C" __global__ void square(int *x) { x[threadIdx.x] *= x[threadIdx.x]; }'


def checked(result: tuple[Any, ...]) -> Any:
    assert result[0] == 0, result
    return result[-1]


def test_a_kernel_from_nvrtc() -> None:
    checked(driver.cuInit(0))
    device = checked(driver.cuDeviceGet(0))
    checked(driver.cuCtxSetCurrent(checked(driver.cuDevicePrimaryCtxRetain(device))))
    kinds = driver.CUdevice_attribute
    parts = kinds.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, kinds.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR
    target = b"-arch=sm_%d%d" % tuple(checked(driver.cuDeviceGetAttribute(part, device)) for part in parts)

    program = checked(nvrtc.nvrtcCreateProgram(SOURCE, b"square.cu", 0, [], []))
    checked(nvrtc.nvrtcCompileProgram(program, 1, [target]))
    cubin = b" " * checked(nvrtc.nvrtcGetCUBINSize(program))
    checked(nvrtc.nvrtcGetCUBIN(program, cubin))
    kernel = checked(driver.cuModuleGetFunction(checked(driver.cuModuleLoadData(cubin)), b"square"))

    x = np.arange(32, dtype=np.int32)
    memory = checked(driver.cuMemAlloc(x.nbytes))
    checked(driver.cuMemcpyHtoD(memory, x, x.nbytes))
    checked(driver.cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, 0, ((memory,), (None,)), 0))
    checked(driver.cuMemcpyDtoH(x, memory, x.nbytes))
    np.testing.assert_array_equal(x, np.arange(32) ** 2)


def test_the_runtime() -> None:
    x, kinds = np.zeros(8, np.uint8), runtime.cudaMemcpyKind
    memory = checked(runtime.cudaMalloc(x.nbytes))
    checked(runtime.cudaMemset(memory, 7, 5))
    checked(runtime.cudaMemcpy(x, memory, 5, kinds.cudaMemcpyDeviceToHost))
    assert x.tolist() == [7] * 5 + [0] * 3
    assert checked(runtime.cudaGetDeviceProperties(0)).warpSize == 32
