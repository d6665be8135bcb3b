"""Times the matrix product for several GPUs and sizes, spread over Ray.

pip install . ray
python examples/timing_sweep.py [ADDRESS OF A RAY CLUSTER]
"""

import copy
import os
import site
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import warpsim

SIZES = (32, 64, 128)
GPUS = {"h100": "matmul.sm_90.cubin", "mi300x": "matmul.gfx942.hsaco"}


def launch(gpu: str, size: int) -> warpsim.Launch:
    kernel = warpsim.load(Path(__file__).with_name(GPUS[gpu])).kernel("matmul")
    a, b, c = np.ones((3, size, size), np.float32)
    return warpsim.Launch(kernel, (size // 16, size // 16), (16, 16), (a, b, c, size))


def measure(gpu: str, launch: warpsim.Launch) -> warpsim.Report:
    device = warpsim.Device(gpu, threads=1, timing=True)
    # Ray hands over arrays that cannot be written.
    copy.deepcopy(launch).run(device)
    return device.report


def keep_ray_on_this_machine(home: str) -> None:
    """No usage statistics, and only the loopback address. Unless it finds a cluster's file in the home folder, Ray
    would still ask the clouds' metadata servers where it is."""
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.update(PYTHONUSERBASE=site.getuserbase(), HOME=home)
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")


def sweep(address: str) -> None:
    import ray  # It reads its settings as it is imported.

    with ray.init(address, include_dashboard=False):
        points, task = list(product(GPUS, SIZES)), ray.remote(measure)
        reports = ray.get([task.remote(gpu, launch(gpu, size)) for gpu, size in points])
    for (gpu, size), report in zip(points, reports):
        [timed] = report.launches
        print(f"{gpu:<7} {size:>4}: {timed.instructions:>7} instructions, {timed.cycles:>6} cycles")


if __name__ == "__main__":
    if sys.argv[1:]:
        sweep(sys.argv[1])
    else:
        with tempfile.TemporaryDirectory() as home:
            keep_ray_on_this_machine(home)
            sweep("local")
