"""Recording, and stepping through what was recorded."""

import os
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
import warpsim

KERNELS = Path(__file__).parents[2] / "tests/cli/kernels"


@pytest.fixture(params=["cli.sm_90.cubin", "cli.gfx942.hsaco"])
def trace(request: pytest.FixtureRequest, tmp_path: Path) -> warpsim.Trace:
    """Of `y += 2 * x`, twice, with the host's change of `x` between."""
    module = warpsim.load(KERNELS / request.param)
    device = warpsim.Device(module.gpu, trace=tmp_path / "saxpy.trace")
    x, y = np.arange(64, dtype=np.float32), np.ones(64, np.float32)
    for _ in range(2):
        device.launch(module.kernel("saxpy"), 1, 64, x, y, 2.0, 64)
        x += 0.25
    return warpsim.Trace(tmp_path / "saxpy.trace")


def test_it_lists_launches_and_instructions(trace: warpsim.Trace) -> None:
    assert [(it.name, it.block, it.failures) for it in trace.launches] == [("saxpy", [64, 1, 1], [])] * 2
    assert len(list(trace.instructions())) == sum(it.instructions for it in trace.launches)
    [fma] = trace.instructions(launch=1, warp=0, opcode="FFMA" if trace.launches[0].gpu == "h100" else "v_fmac")
    [written] = fma["writes"].values()
    np.testing.assert_array_equal(np.array(written, np.uint32).view(np.float32), 4 * np.arange(len(written)) + 1.5)
    with pytest.raises(warpsim.InputError, match="no launch 2"):
        next(trace.instructions(launch=2))


def test_the_debugger_goes_forwards_and_back(trace: warpsim.Trace) -> None:
    debugger = trace.debug()
    first = debugger.instruction
    debugger.step(5)
    assert debugger.position == "0:0:0:5" and debugger.instruction != first
    debugger.step(-5)
    assert first and first.source and first.source.file == "cli.cu" and debugger.instruction == first
    assert debugger.lanes("arg0[threadIdx.x]")[:3] == [0.0, 1.0, 2.0]
    assert debugger.value("arg1[10]") == 1 and debugger.value("0 - 3") == -3
    debugger.execute("continue")
    assert debugger.value("arg1[10]") == 41.5
    assert "cli.cu:15" in debugger.execute("who-wrote arg1[10]")
    with pytest.raises(warpsim.InputError, match="unknown command"):
        debugger.execute("dance")


def test_only_a_failure_is_kept(tmp_path: Path) -> None:
    file, copy = tmp_path / "failure.trace", warpsim.load(KERNELS / "cli.sm_90.cubin").kernel("copy")
    device, data = warpsim.Device("h100", trace_on_failure=file), np.zeros(32, np.uint8)
    device.launch(copy, 1, 32, data, data)
    assert not file.exists()
    with pytest.raises(warpsim.Fault, match=f"warpsim debug {file}"):
        device.launch(copy, 1, 33, data, data)
    [launch] = warpsim.Trace(file).launches
    assert "out-of-bounds" in launch.failures[0]


def test_other_files_are_neither_replaced_nor_opened(tmp_path: Path) -> None:
    (notes := tmp_path / "notes").write_text("precious")
    with pytest.raises(warpsim.InputError, match="other than a trace"):
        warpsim.Device("h100", trace=notes)
    with pytest.raises(warpsim.InputError, match="notes: .*trace"):
        warpsim.Trace(notes)


def test_ctrl_c_stops_a_command_and_the_debugger_goes_on(tmp_path: Path) -> None:
    forever = warpsim.load(KERNELS / "cli.sm_90.cubin").kernel("forever")
    device = warpsim.Device("h100", trace=tmp_path / "long.trace", max_instructions=10**6)
    with pytest.raises(warpsim.Fault):
        device.launch(forever, 1, 32, np.zeros(1, np.uint32))
    debugger = warpsim.Trace(tmp_path / "long.trace").debug()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        while True:
            list(map(debugger.execute, ["step 900000", "goto start"]))
    signal.signal(signal.SIGINT, previous)
    debugger.execute("goto 0:0:0:7")
    assert debugger.position == "0:0:0:7"
