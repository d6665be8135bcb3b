"""Checks and limits."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest
import warpsim

GALLERY = warpsim.load(Path(__file__).parents[2] / "tests/checks/kernels/gallery.cubin")


def launch(name: str, *more: object, **settings: Any) -> tuple[warpsim.Statistics, list[int]]:
    out = np.zeros(64, np.int32)
    return warpsim.Device("h100", **settings).launch(GALLERY.kernel(name), 1, 64, out, *more), out.tolist()


@pytest.mark.parametrize(("kernel", "kind"), [("reverse", "race"), ("half_filled", "uninitialized")])
def test_checking_finds_what_a_plain_launch_passes_over(kernel: str, kind: str, tmp_path: Path) -> None:
    launch(kernel)
    with pytest.raises(warpsim.Fault) as caught:
        launch(kernel, check=True)
    assert {finding.kind for finding in caught.value.findings} == {kind}
    (tmp_path / "known").write_text(f"{kind}:{kernel}\n")
    launch(kernel, check=True, suppress=tmp_path / "known")


def test_seeds_change_a_race_and_repeat() -> None:
    first, again = ([launch("reverse", seed=seed)[1] for seed in range(8)] for _ in range(2))
    assert first == again and any(result != first[0] for result in first)


@pytest.mark.parametrize(
    "limit", [{"max_instructions": 10_000}, {"max_cycles": 10_000, "timing": True}, {"timeout": 0.01}], ids=str
)
def test_a_limit_stops_an_endless_kernel(limit: dict[str, Any]) -> None:
    with pytest.raises(warpsim.Fault, match="timeout: the launch passed its limit"):
        launch("endless", 2, **limit)


def test_a_launch_may_take_all_of_its_limit() -> None:
    taken = launch("half_filled", timing=True)[0]
    launch("half_filled", timing=True, max_cycles=taken.cycles, max_instructions=taken.instructions)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"threads": 0}, "`threads` must be from 1"),
        ({"seed": -1}, "`seed` must be from 0"),
        ({"timeout": float("nan")}, "`timeout`"),
        ({"max_cycles": 5}, "needs timing"),
        ({"timing": True, "check": True}, "its own order"),
        ({"trace": "a", "trace_on_failure": "b"}, "not both"),
    ],
)
def test_bad_settings_name_the_cause(settings: dict[str, Any], cause: str) -> None:
    with pytest.raises(warpsim.InputError, match=cause):
        warpsim.Device("h100", **settings)
