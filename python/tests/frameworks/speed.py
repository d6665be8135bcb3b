"""Measures the Python side against its targets. `cargo xtask python speed` runs this."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import warpsim
from warpsim._session import command
from warpsim.eval import Sequence

KERNELS = Path(__file__).parents[3] / "tests/cli/kernels/cli.sm_90.cubin"
SIMULATED = [str(command()), "exec", "--gpu=h100", "--threads=1", "--"]
TARGETS = {"add": 50, "softmax": 50, "layer_norm": 50, "matmul": 1}


def best(call: Callable[[], object], runs: int, clock: Callable[[], float] = time.process_time) -> float:
    """In CPU time. Everything here runs on one thread."""

    def once() -> float:
        start = clock()
        call()
        return clock() - start

    return min(once() for _ in range(runs))


def triton_times(device: str) -> dict[str, float]:
    import torch
    import workloads

    def run(name: str, *operands: Any) -> None:
        getattr(workloads, name)(*operands)
        if device == "cuda":
            torch.cuda.synchronize()

    times = {"first": best(lambda: torch.ones(1, device=device).item(), 1)}
    rows, square = torch.randn(256, 1024).to(device), torch.randn(256, 256).half().to(device)
    flat = rows.flatten()
    operands = {"add": (flat, flat), "softmax": (rows,), "layer_norm": (rows,), "matmul": (square, square)}
    runs = 10 if device == "cuda" else 2
    return times | {name: best(lambda: run(name, *operands[name]), runs) for name in TARGETS}  # noqa: B023


def in_child(prefix: list[str], device: str, **variables: str) -> Any:
    words = [*prefix, sys.executable, __file__, device]
    return json.loads(subprocess.check_output(words, env=os.environ | variables))


def first_kernel(prefix: list[str], device: str) -> float:
    """The whole process, so PyTorch's own start of CUDA counts against us."""
    script = f"import torch; assert torch.ones(1, device='{device}').item() == 1"
    return best(lambda: subprocess.run([*prefix, sys.executable, "-c", script], check=True), 3, children_time)


def children_time() -> float:
    times = os.times()
    return times.children_user + times.children_system


def main() -> None:
    simulated = in_child(SIMULATED, "cuda")
    interpreted = in_child([], "cpu", TRITON_INTERPRET="1")
    for name, target in TARGETS.items():
        ratio = interpreted[name] / simulated[name]
        print(f"Triton's {name}: {simulated[name] * 1e3:.2f} ms, {ratio:.1f} times its interpreter; target {target}")
    print(f"PyTorch's first kernel, with CUDA's start: {simulated['first']:.3f} s")
    ours, alone = first_kernel(SIMULATED, "cuda"), first_kernel([], "cpu")
    print(f"`import torch` and a first kernel: {ours:.2f} s, {ours - alone:.2f} more than on the CPU; target 1")

    device, saxpy = warpsim.Device("h100", threads=1), warpsim.load(KERNELS).kernel("saxpy")
    x, y = np.ones((2, 1 << 20), np.float32)
    whole = best(lambda: device.launch(saxpy, 1, 32, x, y, 2.0, 32), 5000)
    added = whole - min(launch.seconds for launch in device.report.launches)
    print(f"A launch: {whole * 1e6:.1f} us, of which Python's side is {added * 1e6:.1f}; target 20")

    ffma = Sequence("h100", "FFMA R0, R1, R2, R3")
    bulk = best(lambda: ffma(R1=2.0, R2=x, R3=y), 10)
    kernel = best(lambda: device.launch(saxpy, len(x) // 256, 256, x, y, 2.0, len(x)), 10)
    print(f"FFMA on 2^20 cases: {bulk * 1e3:.2f} ms, {bulk / kernel:.1f} times saxpy's kernel; target 3")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(triton_times(sys.argv[1])))
    else:
        main()
