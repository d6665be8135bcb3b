"""The plugin, on projects that use the driver API through ctypes."""

import json
from pathlib import Path

import pytest
import warpsim

ROOT = Path(__file__).parents[2]

# It loads the driver as it is imported, as frameworks do.
CONFTEST = f"""
import ctypes as c, pytest
cuda = c.CDLL("libcuda.so.1")

def launcher(path, name, size, *more):
    context, module, kernel, data = (c.c_void_p() for _ in range(4))
    assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0) == cuda.cuCtxSetCurrent(context) == 0
    assert cuda.cuModuleLoad(c.byref(module), {bytes(ROOT / "tests")!r} + path) == 0
    assert cuda.cuModuleGetFunction(c.byref(kernel), module, name) == cuda.cuMemAlloc_v2(c.byref(data), size) == 0
    def launch(threads):
        arguments = (c.c_void_p * 2)(c.addressof(data), c.addressof(more[0] if more else data))
        assert cuda.cuLaunchKernel(kernel, 1, 1, 1, threads, 1, 1, 0, None, arguments, None) == 0
    return launch

@pytest.fixture
def copy():
    return launcher(b"/cli/kernels/cli.sm_90.cubin", b"copy", 32)

@pytest.fixture
def racy():
    return launcher(b"/checks/kernels/gallery.cubin", b"reverse", 256)

@pytest.fixture
def endless():
    return launcher(b"/checks/kernels/gallery.cubin", b"endless", 4, c.c_int(2))
"""

TESTS = """
import ctypes as c, pytest, warpsim
from conftest import cuda

def test_overrun_that_nobody_waits_for(copy):
    copy(33)

def test_overrun_that_the_test_sees(copy):
    copy(33)
    assert cuda.cuCtxSynchronize() == 0

def test_healthy_again(copy):
    copy(32)
    assert cuda.cuCtxSynchronize() == 0 and warpsim.is_simulated()

@pytest.mark.warpsim(allow=["out-of-bounds"])
def test_expected_fault(copy):
    copy(33)

@pytest.mark.warpsim_skip(reason="too large")
def test_skipped():
    assert False

@pytest.mark.warpsim(instructions=2)
def test_over_its_instructions(copy):
    copy(32)

@pytest.mark.parametrize("gpu", [pytest.param(it, marks=pytest.mark.warpsim(gpu=it)) for it in ("a100", "b200")] * 2)
def test_another_gpu(gpu):
    name = c.create_string_buffer(64)
    assert cuda.cuInit(0) == cuda.cuDeviceGetName(name, 64, 0) == 0 and gpu.upper().encode() in name.value
"""


def run(pytester: pytest.Pytester, tests: str, *options: str) -> pytest.RunResult:
    pytester.makeconftest(CONFTEST)
    pytester.makepyfile(tests)
    return pytester.runpytest_subprocess("--warpsim=h100", *options)


def traces(pytester: pytest.Pytester) -> dict[str, warpsim.Trace]:
    """By their tests' names."""
    return {it.name.split("-")[0]: warpsim.Trace(it) for it in pytester.path.glob("warpsim-traces/*")}


@pytest.mark.parametrize("workers", ["0", "2"])
def test_findings_and_markers_decide_each_test(pytester: pytest.Pytester, workers: str) -> None:
    result = run(pytester, TESTS, "--warpsim-report=gpu.json", "-n", workers)
    result.assert_outcomes(passed=6, failed=3, skipped=1)
    for line in ("*cli.cu:18: out-of-bounds", "*instructions; the budget is 2", "*warpsim debug *test_overrun*"):
        result.stdout.fnmatch_lines([line])
    report = json.loads((pytester.path / "gpu.json").read_text())
    overruns = {it["test"].split("::")[1]: it for it in report["findings"] if it["kind"] == "out-of-bounds"}
    assert (len(report["launches"]), len(overruns)) == (5, 3)
    assert "trace" not in overruns["test_expected_fault"] and "test_expected_fault" not in traces(pytester)
    debugger = warpsim.Trace(overruns["test_overrun_that_nobody_waits_for"]["trace"]).debug()
    debugger.execute("goto finding")
    assert debugger.value("threadIdx.x") == 32


def test_budgets_stop_runaway_kernels(pytester: pytest.Pytester) -> None:
    tests = """
        import pytest

        @pytest.mark.warpsim(instructions=100_000)
        def test_instructions(endless): endless(64)

        @pytest.mark.warpsim(cycles=50_000)
        def test_cycles(endless): endless(64)

        @pytest.mark.warpsim(instructions=1000)
        def test_many_launches(copy):
            for _ in range(1000): copy(32)

        @pytest.mark.warpsim(instructions=1000, cycles=50_000)
        def test_within(copy): copy(32)
    """
    result = run(pytester, tests, "--warpsim-report=gpu.json")
    result.assert_outcomes(passed=1, failed=3)
    result.stdout.fnmatch_lines([f"*{it}" for it in ("budget is 100,000", "budget is 50,000", "budget is 1,000")])
    assert len(json.loads((pytester.path / "gpu.json").read_text())["launches"]) < 200


def test_checking_is_for_the_marked_test_alone(pytester: pytest.Pytester) -> None:
    tests = """
        import pytest

        @pytest.mark.warpsim(check=True)
        def test_checked(racy): racy(64)

        def test_plain(racy): racy(64)

        @pytest.mark.warpsim(timing=True)
        def test_timed(racy): racy(64)

        @pytest.mark.warpsim(check="yes")
        def test_mistyped(): pass
    """
    result = run(pytester, tests)
    result.assert_outcomes(passed=2, failed=1, errors=1)
    result.stdout.fnmatch_lines(["*`check` must be of type bool*", "*gallery.cu:*: race"])
    assert list(traces(pytester)) == ["test_checked"]
    run(pytester, tests, "--warpsim-check").assert_outcomes(passed=1, failed=2, errors=1)


def test_a_wrong_result_can_leave_a_trace_of_all_its_launches(pytester: pytest.Pytester) -> None:
    tests = """
        def test_right(copy): copy(1)
        def test_wrong(copy): copy(2), copy(3); assert False
    """
    run(pytester, tests, "--warpsim-trace=failures").stdout.fnmatch_lines(["*assert False", "*warpsim debug *"])
    assert {name: [it.block[0] for it in trace.launches] for name, trace in traces(pytester).items()} == {
        "test_wrong": [2, 3]
    }


def test_ctrl_c_stops_a_kernel_that_a_test_waits_for(pytester: pytest.Pytester) -> None:
    tests = """
        import os, signal, threading
        from conftest import cuda

        signal.signal(signal.SIGINT, signal.default_int_handler)

        def test_endless(endless):
            endless(32)
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            cuda.cuCtxSynchronize()
    """
    assert run(pytester, tests).ret == pytest.ExitCode.INTERRUPTED


def test_a_crash_on_another_gpu_fails_only_its_test(pytester: pytest.Pytester) -> None:
    tests = """
        import os, pytest
        pytestmark = pytest.mark.warpsim(gpu="a100")
        def test_crash(): os._exit(7)
        def test_next(): pass
    """
    result = run(pytester, tests)
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*ended with status 7*"])


def test_without_the_option_nothing_is_simulated(pytester: pytest.Pytester) -> None:
    pytester.makepyfile("""
        import pytest, warpsim
        @pytest.mark.warpsim_skip
        def test_runs(): assert not warpsim.is_simulated()
    """)
    pytester.runpytest_subprocess("--strict-markers").assert_outcomes(passed=1)


def test_an_unknown_gpu_is_a_usage_error(pytester: pytest.Pytester) -> None:
    result = pytester.runpytest_subprocess("--warpsim=h1000")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*did you mean `h100`*"])
