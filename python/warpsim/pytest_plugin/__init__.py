"""`pytest --warpsim=GPU`. Without that option the plugin only declares its markers."""

import os
from dataclasses import dataclass

import pytest

from .. import _native
from .._autotune import POLICIES
from .._errors import Error
from .._session import TRACING, Mode, Session
from . import delegate, markers
from .runner import Runner
from .summary import Summary

# Those that are also options of `warpsim exec`, which checks them.
_PASSED_ON = ("check", "seed", "timing", "only", "suppress", "timeout", "threads")


@dataclass
class _Started:
    session: Session
    defaults: markers.Wishes
    threads: int | None


_STARTED = pytest.StashKey[_Started]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("warpsim", "GPU simulation").addoption
    add("--warpsim", metavar="GPU", help="run GPU code on this simulated product (h100) or architecture (sm_90)")
    add("--warpsim-check", action="store_true", help="look for races and undefined values too")
    add("--warpsim-seed", type=int, metavar="N", help="run warps in another legal order")
    add("--warpsim-timing", action="store_true", help="count cycles")
    add("--warpsim-only", metavar="PATTERN", help="time, check and record only the kernels whose names hold this")
    add("--warpsim-suppress", metavar="FILE", help="leave out the findings that this file lists")
    add("--warpsim-timeout", metavar="SECONDS", help="stop a launch after this much host time")
    add("--warpsim-threads", type=int, metavar="N", help="host threads in all (default: one for each core)")
    add("--warpsim-autotune", choices=POLICIES, help="how Triton chooses a configuration (default: first)")
    add("--warpsim-report", metavar="FILE", help="write a JSON report of every launch and finding")
    add("--warpsim-trace", choices=list(TRACING), default="findings", help="what leaves a trace (default: findings)")
    add("--warpsim-trace-dir", metavar="DIR", default="warpsim-traces", help="where (default: warpsim-traces)")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """This is before `conftest.py`, which may import a framework and with it the vendor's runtime."""
    _start(early_config, early_config.known_args_namespace)


def _start(config: pytest.Config, options: object) -> None:
    given = vars(options)
    if given["warpsim"] is None or _STARTED in config.stash:
        return
    chosen = {name: given[f"warpsim_{name}"] for name in _PASSED_ON}
    if (workers := int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))) > 1:
        chosen["threads"] = max(1, (chosen["threads"] or len(os.sched_getaffinity(0))) // workers)
    policy = given["warpsim_autotune"] or os.environ.get("WARPSIM_AUTOTUNE") or "first"
    chosen["timing"] |= policy == "cycles"
    words = [f"--{name}" if it is True else f"--{name}={it}" for name, it in chosen.items() if _is_set(it)]
    try:
        gpu = _native.gpu_name(given["warpsim"])
        session = Session([f"--gpu={gpu}", *words])
    except Error as error:
        raise pytest.UsageError(f"--warpsim: {error}") from None
    os.environ["WARPSIM_AUTOTUNE"] = policy
    config.add_cleanup(session.close)
    mode = Mode(chosen["timing"], chosen["check"], chosen["seed"], given["warpsim_trace"])
    session.begin(mode, {})
    config.stash[_STARTED] = _Started(session, markers.Wishes(gpu, mode), chosen["threads"])


def _is_set(value: object) -> bool:
    return value is not None and value is not False


def pytest_configure(config: pytest.Config) -> None:
    for marker in markers.DECLARATIONS:
        config.addinivalue_line("markers", marker)
    # A `conftest.py` may have set the option itself.
    _start(config, config.option)
    if started := config.stash.get(_STARTED, None):
        register = config.pluginmanager.register
        register(Runner(config, started.session, started.defaults, started.threads), "warpsim-runner")
        register(Summary(config, started.defaults.gpu), "warpsim-summary")
        if pipes := os.environ.pop(delegate.VARIABLE, None):
            register(delegate.Server(pipes), "warpsim-server")
