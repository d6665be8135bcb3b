"""Modules, launches and reports."""

import ctypes
import mmap
import pickle
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import warpsim

ROOT = Path(__file__).parents[2]
CUBIN, CODE_OBJECT = (ROOT / "tests/cli/kernels" / name for name in ("cli.sm_90.cubin", "cli.gfx942.hsaco"))


@pytest.fixture(params=[CUBIN, CODE_OBJECT], ids=["nvidia", "amd"])
def module(request: pytest.FixtureRequest) -> warpsim.Module:
    return warpsim.load(request.param)


@pytest.fixture
def device(module: warpsim.Module) -> warpsim.Device:
    return warpsim.Device(module.gpu)


class OnlyDlpack:
    def __init__(self, array: Any) -> None:
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("count", [3, 100, 2000])
@pytest.mark.parametrize("gap", [0, 4, 500, 516])
def test_arrays_beside_a_page_that_cannot_be_read(
    device: warpsim.Device, module: warpsim.Module, count: int, gap: int
) -> None:
    end = 32 * mmap.PAGESIZE
    arrays = []
    for _ in "xy":
        pages = np.frombuffer(mmap.mmap(-1, end + mmap.PAGESIZE), np.uint8)
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(pages.ctypes.data + end), mmap.PAGESIZE, 0) == 0
        arrays.append(pages[end - gap - 4 * count : end - gap].view(np.float32))
    x, y = arrays
    x[:], y[:] = np.arange(count), 1
    device.launch(module.kernel("saxpy"), count // 64 + 1, 64, x, y, 2.0, count)
    np.testing.assert_array_equal(y, 2 * np.arange(count) + 1)
    with pytest.raises(warpsim.Fault, match="out-of-bounds"):
        device.launch(module.kernel("saxpy"), count // 64 + 1, 64, x, y, 2.0, count + 1)


def test_arrays_change_in_place(device: warpsim.Device, module: warpsim.Module) -> None:
    x, y = np.arange(100, dtype=np.float32), np.ones(100, np.float32)
    saxpy = module.kernel("saxpy")
    launch = device.launch(saxpy, 2, 64, x, y, 2.0, 100)
    device.launch(saxpy, (2, 1), [64], OnlyDlpack(x), OnlyDlpack(y), np.float32(1), ctypes.c_int(100))
    np.testing.assert_array_equal(y, 3 * x + 1)
    assert (launch.name, launch.cycles, len(device.report.launches)) == ("saxpy", None, 2)
    assert launch.instructions > 0


def test_arrays_may_overlap(device: warpsim.Device, module: warpsim.Module) -> None:
    data = np.arange(128, dtype=np.uint8)
    device.launch(module.kernel("copy"), 1, 64, data, data[64:])
    np.testing.assert_array_equal(data, np.tile(np.arange(64), 2))


def test_a_fault_carries_its_finding(device: warpsim.Device, module: warpsim.Module) -> None:
    copy, source, target = module.kernel("copy"), np.ones(64, np.uint8), np.zeros(63, np.uint8)
    with pytest.raises(warpsim.Fault, match="out-of-bounds") as caught:
        device.launch(copy, 1, 64, source, target)
    finding = pickle.loads(pickle.dumps(caught.value)).finding
    assert finding.source.file.endswith("cli.cu") and finding.source.line == 18
    assert device.report.findings == [finding]

    source.flags.writeable = False
    device.launch(copy, 1, 63, source, target)
    assert target.all()
    with pytest.raises(warpsim.Fault):
        device.launch(copy, 1, 63, target, source)


@pytest.mark.parametrize(
    ("grid", "arguments", "cause"),
    [
        (1, (None, None, 1.0), "takes 4 arguments"),
        (1, (None, None, 1.0, 2**32), "argument 3: 4294967296 does not fit"),
        (1, (None, None, 1e39, 0), "argument 2: .* outside the range"),
        (1, (None, None, np.float64(1), 0), "has 8 bytes"),
        (1, (np.zeros(8)[::2], None, 1.0, 0), "argument 0: .*not contiguous"),
        (1, (OnlyDlpack(np.zeros(8)[::2]), None, 1.0, 0), "argument 0: .*not contiguous"),
        (-1, (None, None, 1.0, 0), "grid: "),
    ],
)
def test_a_bad_launch_names_the_cause(grid: int, arguments: tuple[object, ...], cause: str) -> None:
    with pytest.raises(warpsim.InputError, match=cause):
        warpsim.Device("h100").launch(warpsim.load(CUBIN).kernel("saxpy"), grid, 1, *arguments)


def test_variables_last_from_launch_to_launch(device: warpsim.Device, module: warpsim.Module) -> None:
    device.write(module, "weights", np.array([1, 2, 3, 4], np.uint32).tobytes())
    device.write(module, "stats::total", bytes(4))
    for _ in range(2):
        device.launch(module.kernel("weigh"), 1, 4, np.ones(4, np.uint32))
    assert int.from_bytes(device.read(module, "stats::total"), "little") == 20


def test_launches_and_reports_pickle(module: warpsim.Module) -> None:
    x = np.ones(64, np.float32)
    launch = warpsim.Launch(module.kernel("saxpy"), 1, 64, (x, x.copy(), 2.0, 64))
    here, there = (warpsim.Device(module.gpu, timing=True) for _ in range(2))
    pickle.loads(pickle.dumps(launch)).run(there)
    [copy] = pickle.loads(pickle.dumps(there.report)).launches
    assert copy.cycles and copy.instructions == launch.run(here).instructions


def test_other_threads_run_and_ctrl_c_stops_a_launch() -> None:
    device, module = warpsim.Device("h100"), warpsim.load(CUBIN)
    flag = np.zeros(1, np.uint32)

    def interrupt_once_it_runs() -> None:
        while not flag[0]:
            pass
        signal.raise_signal(signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt_once_it_runs, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        device.launch(module.kernel("forever"), 1, 1, flag)
    signal.signal(signal.SIGINT, previous)
    assert device.launch(module.kernel("nothing"), 1, 1).data["completed"]


def test_the_command_is_installed_with_its_runtime() -> None:
    script = "import ctypes, warpsim; print(warpsim.is_simulated(), ctypes.CDLL('libcuda.so.1').cuInit(0))"
    command = [str(Path(sys.executable).with_name("warpsim")), "exec", "--", sys.executable, "-c", script]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "True 0\n"
