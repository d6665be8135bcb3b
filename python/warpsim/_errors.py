"""The exceptions."""

from ._report import Finding


class Error(Exception):
    """The base of warpsim's exceptions."""


class InputError(Error, ValueError):
    """The request is wrong."""


class UnsupportedError(Error):
    """The request may be right, but needs something that warpsim lacks."""


class Fault(Error):
    """Something went wrong inside a kernel. With `check`, a launch can have several `findings`."""

    def __init__(self, finding: Finding, *others: Finding) -> None:
        super().__init__(finding, *others)
        self.finding, self.findings = finding, [finding, *others]

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.findings))
