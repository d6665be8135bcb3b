"""A process has one GPU. Tests that want another run in a second pytest, which is kept for all of them."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal

import pytest

# Tells a pytest that it is such a process, and which descriptors bring it tests and take its reports.
VARIABLE = "WARPSIM_PYTEST_PIPES"


def _name(item: pytest.Item) -> str:
    """It is the same in both processes, which a node's id need not be under pytest-xdist."""
    return json.dumps(
        [str(item.path), *(it.name for it in item.listchain() if isinstance(it, pytest.Class)), item.name]
    )


class Delegate:
    """The first pytest's end."""

    def __init__(self, config: pytest.Config, options: list[str], environment: dict[str, str]) -> None:
        self.config, self.folder = config, tempfile.TemporaryDirectory(prefix="warpsim-")
        self.log = Path(self.folder.name, "log")
        own = [*options, f"--basetemp={self.folder.name}/tmp", f"--warpsim-report={self.folder.name}/report.json"]
        own += ["-n0"] * config.pluginmanager.hasplugin("xdist")
        given = list(config.invocation_params.args)
        end = given.index("--") if "--" in given else len(given)
        environment = {name: it for name, it in environment.items() if not name.startswith("PYTEST_XDIST")}
        (their_tests, tests), (reports, their_reports) = os.pipe(), os.pipe()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "pytest", *given[:end], *own, *given[end:]],
                cwd=config.invocation_params.dir,
                env={**environment, VARIABLE: f"{their_tests} {their_reports}"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=(their_tests, their_reports),
            )
        os.close(their_tests)
        os.close(their_reports)
        self.tests, self.reports = open(tests, "wb", buffering=0), open(reports)

    def is_alive(self) -> bool:
        return self.process.poll() is None

    def run(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        reports = self._ask(item)
        # Fixtures of earlier tests have been kept for this one.
        phase: Literal["teardown"] = "teardown"
        ended = pytest.CallInfo.from_call(lambda: item.session._setupstate.teardown_exact(nextitem), phase)
        if ended.excinfo:
            reports.append(pytest.TestReport.from_item_and_call(item, ended))
        for report in reports:
            report.nodeid = item.nodeid
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)

    def _ask(self, item: pytest.Item) -> list[pytest.TestReport]:
        self.tests.write(f"{_name(item)}\n".encode())
        if not (line := self.reports.readline()).endswith("\n"):
            text = f"the process for its GPU ended with status {self.process.wait()}:\n"
            text += self.log.read_text(errors="replace")
            return [pytest.TestReport(item.nodeid, item.location, {}, "failed", text, "call")]
        revive = self.config.hook.pytest_report_from_serializable
        reports = [revive(config=self.config, data=it) for it in json.loads(line)]
        for report in reports:
            if isinstance(report.longrepr, list):
                report.longrepr = tuple(report.longrepr)
        return reports

    def close(self) -> None:
        self.tests.close()
        self.reports.close()
        self.process.wait()
        self.folder.cleanup()


class Server:
    """The second pytest's end. It collects the same tests, and runs those that it is sent."""

    def __init__(self, pipes: str) -> None:
        self.tests, self.replies = map(int, pipes.split())
        self.reports: list[pytest.TestReport] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.reports.append(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        items, config = {_name(item): item for item in session.items}, session.config
        with open(self.tests) as tests, open(self.replies, "w") as replies:
            for name in map(str.strip, tests):
                if name not in items:
                    pytest.exit(f"it did not collect {name}")
                config.hook.pytest_runtest_protocol(item=items[name], nextitem=None)
                data = [config.hook.pytest_report_to_serializable(config=config, report=it) for it in self.reports]
                print(json.dumps(data, default=str), file=replies, flush=True)
                self.reports.clear()
        return True
