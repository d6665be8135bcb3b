"""Numba's CUDA target."""

from typing import Any

import numpy as np
import pytest
from numba import cuda
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.filterwarnings("ignore:Grid size|Host array")


@cuda.jit(lineinfo=True)
def histogram(x: Any, bins: Any) -> None:
    own = cuda.shared.array(32, np.int32)
    own[cuda.threadIdx.x] = 0
    cuda.syncthreads()
    for at in range(cuda.grid(1), len(x), cuda.gridsize(1)):
        cuda.atomic.add(own, x[at], 1)
    cuda.syncthreads()
    cuda.atomic.add(bins, cuda.threadIdx.x, own[cuda.threadIdx.x])


def test_shared_memory_and_atomics() -> None:
    x, stream = np.random.default_rng(0).integers(32, size=1000), cuda.stream()
    bins = cuda.to_device(np.zeros(32, np.int32), stream)
    histogram[4, 32, stream](cuda.to_device(x, stream), bins)
    assert_array_equal(bins.copy_to_host(), np.bincount(x))


def test_a_reduction() -> None:
    assert cuda.reduce(lambda a, b: a + b)(np.arange(1000)) == 499_500
