"""Installs into a clean environment, and uses that from outside the checkout. `cargo xtask python install` runs this."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

TEST = """
import ctypes, importlib.resources, sys, numpy as np, warpsim

def test_it_is_all_there():
    assert warpsim.__file__.startswith(sys.prefix) and (importlib.resources.files(warpsim) / "py.typed").is_file()
    a, b, c = np.ones((3, 16, 16), np.float32)
    warpsim.Device("h100").launch(warpsim.load("matmul.sm_90.cubin").kernel(), 1, (16, 16), a, b, c, 16)
    assert (c == 16).all()
    assert warpsim.is_simulated() and ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
"""


def wheel(folder: Path) -> str:
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT], check=True)
    [file] = folder.glob("*.whl")
    assert "-cp311-abi3-" in file.name
    return str(file)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_clean_environment(origin: str, tmp_path: Path) -> None:
    """From git it is the last commit, and is compiled from nothing."""
    tools = tmp_path / "an environment/bin"
    subprocess.run([sys.executable, "-m", "venv", tools.parent], check=True)
    package = wheel(tmp_path) if origin == "wheel" else f"git+{ROOT.as_uri()}"
    subprocess.run([tools / "python", "-m", "pip", "install", "-q", package, "pytest"], check=True)

    shutil.copytree(ROOT / "examples", work := tmp_path / "work")
    (work / "test_it.py").write_text(TEST)
    for command in (
        "warpsim run nvidia.toml amd.toml",
        "pytest -q --warpsim=h100 test_it.py",
        "warpsim exec -- python -m pytest -q test_it.py",
    ):
        subprocess.run(command.split(), cwd=work, env={"PATH": f"{tools}{os.pathsep}{os.defpath}"}, check=True)
