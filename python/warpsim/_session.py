"""Makes the simulator this process's GPU, after the process has started.

`warpsim exec` is started on a program that only prints its environment and waits. This process takes that environment,
loads the libraries that it names, and reads the journal in which they note what happens. It changes the settings in
the session's folder as tests need, and has the libraries read them again.
"""

import ctypes
import json
import os
import subprocess
from dataclasses import dataclass, field
from importlib.metadata import distribution
from pathlib import Path

from . import _frameworks
from ._errors import Error, InputError
from ._report import Json

# What the recorder keeps.
TRACING = {"findings": "FirstFailure", "failures": "All", "off": None}


def command() -> Path:
    """The `warpsim` command that was installed with this package."""
    for file in distribution("warpsim").files or []:
        if file.parts[-2:] == ("bin", "warpsim"):
            return Path(str(file.locate())).resolve()
    raise Error("the `warpsim` command is missing from this installation")


def is_timed() -> bool:
    settings = json.loads(Path(os.environ["WARPSIM_SESSION"], "settings.json").read_bytes())
    return settings["timing"] is not None


@dataclass(frozen=True)
class Mode:
    """How launches run."""

    timing: bool
    check: bool
    seed: int | None
    trace: str


@dataclass
class Events:
    """A stretch of the journal, as plain data."""

    launches: list[Json] = field(default_factory=list)
    findings: list[Json] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """The text of each finding."""
    refusals: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def extend(self, later: "Events") -> None:
        for name, items in vars(later).items():
            getattr(self, name).extend(items)


class Session:
    def __init__(self, options: list[str]) -> None:
        self.outer_environment = dict(os.environ)
        # In a session of its own, Ctrl-C leaves the holder alone.
        self._holder = subprocess.Popen(
            [command(), "exec", *options, "--", "/bin/sh", "-c", "env -0; printf '\\0'; read -r _"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        environment = self._read_environment()
        for shells_own in ("_", "PWD", "OLDPWD", "SHLVL"):
            environment.pop(shells_own, None)
        os.environ.update(environment)
        self._folder = folder = Path(environment["WARPSIM_SESSION"])
        ours = [path for path in environment["LD_PRELOAD"].split(":") if Path(path).parent == folder]
        self._driver, *_ = [ctypes.CDLL(path, ctypes.RTLD_GLOBAL) for path in ours]
        self._settings = json.loads((folder / "settings.json").read_bytes())
        self._journal = (folder / "journal").open("r+b")
        self._unfinished = b""
        _frameworks.install()

    def _read_environment(self) -> dict[str, str]:
        assert self._holder.stdout is not None
        printed = b""
        while not printed.endswith(b"\0\0"):
            if not (more := os.read(self._holder.stdout.fileno(), 1 << 16)):
                complaint = self._holder.communicate()[1].decode(errors="replace")
                raise InputError(complaint.strip().removeprefix("error: "))
            printed += more
        pairs = (os.fsdecode(entry).partition("=") for entry in printed[:-2].split(b"\0"))
        return {name: value for name, _, value in pairs}

    def begin(self, mode: Mode, budget: dict[str, int]) -> None:
        """For later launches, and for the processes that start later. They have cold caches and a new trace."""
        for stale in (*self.traces(), self._folder / "traced"):
            stale.unlink(missing_ok=True)
        keep, checks = TRACING[mode.trace], {"thorough": mode.check, "seed": mode.seed, "budget": budget}
        settings = self._settings | {
            "timing": {"timeline": False} if mode.timing else None,
            "checks": self._settings["checks"] | checks,
            "trace": keep and [str(self._folder / "test.trace"), keep],
            "launches": True,
            "interruptible": True,
        }
        (draft := self._folder / "settings.new").write_text(json.dumps(settings))
        draft.replace(self._folder / "settings.json")
        if self._driver.warpsimReload() != 0:
            raise Error("\n".join(["the simulator cannot run launches so", *self.settle().notes]))

    def traces(self) -> list[Path]:
        """What has been recorded since `begin`: a file for each process."""
        return sorted(self._folder.glob("test.trace*"))

    def settle(self) -> Events:
        """Waits for the device, makes it healthy, and gives what has happened since the last call."""
        self._driver.warpsimClearFaults()
        *lines, self._unfinished = (self._unfinished + self._journal.read()).split(b"\n")
        events = Events()
        for entry in map(json.loads, lines):
            match entry:
                case {"Launch": launch}:
                    events.launches.append(launch)
                case {"Finding": finding}:
                    events.findings.append(finding)
                case {"Message": {"weight": "Fault" | "Unsupported", "text": text}}:
                    events.faults.append(text.removeprefix("error: "))
                case {"Message": {"text": text}} if "warpsim debug" in text:
                    pass  # The trace is about to move.
                case {"Message": {"weight": weight, "text": text}}:
                    (events.notes if weight == "Note" else events.refusals).append(text)
        return events

    def close(self) -> None:
        """The libraries stay loaded, but new processes no longer get them."""
        # The holder would only read it all again.
        self._journal.truncate(0)
        self._journal.close()
        os.environ.clear()
        os.environ.update(self.outer_environment)
        self._holder.communicate(b"\n")
