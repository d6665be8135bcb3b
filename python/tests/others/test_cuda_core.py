"""cuda-python's object model."""

import numpy as np
from cuda import core

SOURCE = 'extern "C" __global__ void square(int *x) { x[threadIdx.x] *= x[threadIdx.x]; }'


def test_a_program_is_compiled_and_launched() -> None:
    device = core.Device()
    device.set_current()
    program = core.Program(SOURCE, code_type="c++", options=core.ProgramOptions(arch=f"sm_{device.arch}"))
    stream, pinned = device.create_stream(), core.LegacyPinnedMemoryResource().allocate(128)
    x, memory = np.from_dlpack(pinned).view(np.int32), device.allocate(128, stream=stream)
    x[:] = range(32)
    memory.copy_from(pinned, stream=stream)
    core.launch(stream, core.LaunchConfig(grid=1, block=32), program.compile("cubin").get_kernel("square"), memory)
    memory.copy_to(pinned, stream=stream)
    stream.sync()
    np.testing.assert_array_equal(x, np.arange(32) ** 2)
