"""The example of a sweep, on a Ray of its own."""

import runpy
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[3] / "examples/timing_sweep.py"


def test_the_sweep_agrees_with_launches_in_this_process() -> None:
    printed = subprocess.run([sys.executable, EXAMPLE], stdout=subprocess.PIPE, text=True, check=True).stdout
    rows = [line.split() for line in printed.splitlines() if line.endswith(" cycles")]
    example = runpy.run_path(str(EXAMPLE))
    for row, (gpu, size) in zip(rows, product(example["GPUS"], example["SIZES"]), strict=True):
        [here] = example["measure"](gpu, example["launch"](gpu, size)).launches
        assert row[:3] == [gpu, f"{size}:", str(here.instructions)]
        assert int(row[4]) == pytest.approx(here.cycles, rel=0.2)
