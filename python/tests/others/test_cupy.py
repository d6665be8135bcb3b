"""CuPy's raw kernels, and those that it writes itself."""

import cupy
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

SOURCE = """
__constant__ int offset;
template <class T> __global__ void reverse(T *x) {
    extern __shared__ T staged[];
    staged[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x] + offset;
}
"""


def test_a_raw_kernel() -> None:
    square = cupy.RawKernel('extern "C" __global__ void square(int *x) { x[threadIdx.x] *= x[threadIdx.x]; }', "square")
    x = cupy.arange(32, dtype=np.int32)
    square((1,), (32,), (x,))
    assert_array_equal(x.get(), np.arange(32) ** 2)


def test_a_raw_module_in_a_stream() -> None:
    module = cupy.RawModule(code=SOURCE, name_expressions=["reverse<float>"])
    with cupy.cuda.Stream(non_blocking=True):
        cupy.ndarray(1, np.int32, module.get_global("offset"))[0] = 5
        x = cupy.arange(64, dtype=np.float32)
        module.get_function("reverse<float>")((1,), (64,), (x,), shared_mem=x.nbytes)
        assert_array_equal(x.get(), np.arange(64)[::-1] + 5)


def test_elementwise_operations() -> None:
    x = np.linspace(0, 1, 300, dtype=np.float32)
    assert_allclose((cupy.exp(cupy.asarray(x)) * 2).get(), np.exp(x) * 2, rtol=1e-6)
