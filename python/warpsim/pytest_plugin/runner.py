"""Holds each test to what the device did while it ran."""

import linecache
import re
import shlex
import shutil
import zlib
from collections.abc import Generator
from pathlib import Path

import pytest

from .._errors import Error
from .._report import Finding
from .._session import Events, Mode, Session
from .delegate import Delegate
from .markers import Wishes, wishes

_EVENTS = pytest.StashKey[Events]()


def _explain(finding: Finding) -> str:
    # An assertion has a line for each thread, and the captured output has them all.
    text = re.sub(r"((?:.*: block: .* failed\.\n){2})(?:.*: block: .* failed\.\n)+", r"\1...\n", finding.text)
    if (source := finding.source) is None:
        return text
    heading = f"{source}: {finding.kind}\n    {linecache.getline(*source).strip()}"
    return f"{heading.rstrip()}\n\n{text}"


def _file_name(item: pytest.Item, phase: str) -> str:
    """The checksum tells apart tests whose names look alike here."""
    plain = re.sub(r"[^A-Za-z0-9_.]+", "-", item.name).strip("-")
    return f"{plain[:100]}-{zlib.crc32(f'{item.nodeid} {phase}'.encode()):08x}"


class Runner:
    def __init__(self, config: pytest.Config, session: Session, defaults: Wishes, threads: int | None) -> None:
        self.config, self.session, self.defaults, self.threads = config, session, defaults, threads
        self.traces: Path = config.invocation_params.dir / config.getoption("warpsim_trace_dir")
        self.delegates: dict[str, Delegate] = {}

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        """Kernels that run as a module is imported are no test's."""
        report = yield
        events = self.session.settle()
        if events.faults:
            report.outcome, report.longrepr = "failed", "\n\n".join(events.faults)
        vars(report)["warpsim"] = vars(events)
        return report

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        for item in items:
            if marker := item.get_closest_marker("warpsim_skip"):
                reason = marker.kwargs.get("reason", marker.args[0] if marker.args else "not for the simulator")
                item.add_marker(pytest.mark.skip(reason=reason))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        try:
            wished = wishes(item, self.defaults)
        except Error as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        yield from self._watch(item, "setup", Wishes(wished.gpu, wished.mode, allow=wished.allow))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        yield from self._watch(item, "call", wishes(item, self.defaults))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None]:
        yield from self._watch(item, "teardown", self.defaults)

    def _watch(self, item: pytest.Item, phase: str, wished: Wishes) -> Generator[None]:
        """A finding replaces the phase's own exception, which is at best the framework's echo of it."""
        self.session.begin(wished.mode, wished.budget)
        try:
            yield
        except (KeyboardInterrupt, pytest.exit.Exception):
            raise
        except BaseException as error:
            self._judge(item, phase, wished, not isinstance(error, pytest.skip.Exception | pytest.xfail.Exception))
            raise
        self._judge(item, phase, wished, False)

    def _judge(self, item: pytest.Item, phase: str, wished: Wishes, has_failed: bool) -> None:
        events = item.stash[_EVENTS] = self.session.settle()
        texts = []
        for measure, most in wished.budget.items():
            if (spent := sum(launch.get(measure, 0) for launch in events.launches)) > most:
                texts.append(f"its kernels took {spent:,} {measure}; the budget is {most:,}")
        findings = list(map(Finding, events.findings, events.faults))
        unwanted = [finding for finding in findings if finding.kind not in wished.allow]
        texts += map(_explain, unwanted)
        if self._is_traced(wished.mode, has_failed or bool(texts), findings, unwanted):
            hints = self._keep_traces(item, phase, events)
            if not texts:
                item.add_report_section(phase, "warpsim", "\n".join(hints))
            texts += hints if texts else []
        if texts:
            raise pytest.fail.Exception("\n\n".join(texts), pytrace=False) from None

    @staticmethod
    def _is_traced(mode: Mode, has_failed: bool, findings: list[Finding], unwanted: list[Finding]) -> bool:
        """Whether what was recorded shows the failure: a recorder of findings takes only the first."""
        return has_failed if mode.trace == "failures" else bool(unwanted) and unwanted[0] is findings[0]

    def _keep_traces(self, item: pytest.Item, phase: str, events: Events) -> list[str]:
        hints = []
        for recorded in self.session.traces():
            kept = self.traces / recorded.name.replace("test", _file_name(item, phase), 1)
            try:
                self.traces.mkdir(parents=True, exist_ok=True)
                shutil.move(recorded, kept)
            except OSError as error:
                hints.append(f"its trace cannot be kept: {error}")
                continue
            for finding in events.findings:
                finding.setdefault("trace", str(kept))
            start = " -ex 'goto finding'" if events.findings else ""
            hints.append(f"to see how it came about: warpsim debug {shlex.quote(str(kept))}{start}")
        return hints

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """What is set on a report travels with it, from xdist's workers too."""
        report = yield
        vars(report)["warpsim"] = vars(item.stash.get(_EVENTS, Events()))
        item.stash[_EVENTS] = Events()
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        try:
            gpu = wishes(item, self.defaults).gpu
        except Error:
            return None  # Its setup will say so.
        if gpu == self.defaults.gpu or item.get_closest_marker("skip"):
            return None
        if gpu in self.delegates and not self.delegates[gpu].is_alive():
            self.delegates.pop(gpu).close()
        if gpu not in self.delegates:
            options = [f"--warpsim={gpu}", *([f"--warpsim-threads={self.threads}"] if self.threads else [])]
            self.delegates[gpu] = Delegate(self.config, options, self.session.outer_environment)
        self.delegates[gpu].run(item, nextitem)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        """They have the same options, so they must end before this process writes its files."""
        for delegate in self.delegates.values():
            delegate.close()
