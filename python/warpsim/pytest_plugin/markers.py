"""What a test asks of the simulator."""

from dataclasses import dataclass, field
from typing import Any

import pytest

from .. import _native
from .._errors import InputError
from .._session import Mode

DECLARATIONS = (
    "warpsim_skip(reason): skip the test on the simulator",
    "warpsim(gpu, timing, check, seed, instructions, cycles, allow, trace): how the simulator runs the test",
)

_TYPES: dict[str, tuple[type, ...]] = {
    "gpu": (str,),
    **dict.fromkeys(("timing", "check", "trace"), (bool,)),
    **dict.fromkeys(("seed", "instructions", "cycles"), (int,)),
    "allow": (list, tuple, set),
}


@dataclass(frozen=True)
class Wishes:
    gpu: str
    mode: Mode
    budget: dict[str, int] = field(default_factory=dict)
    allow: tuple[str, ...] = ()


def wishes(item: pytest.Item, defaults: Wishes) -> Wishes:
    """The closest marker wins, key by key, and any marker wins over the command line."""
    keys: dict[str, Any] = {}
    for marker in item.iter_markers("warpsim"):
        _validate(marker)
        keys = {**marker.kwargs, **keys}
    timed, ordered = keys.get("timing") or "cycles" in keys, keys.get("check") or "seed" in keys
    if timed and ordered:
        raise InputError("a timed test has its own order of warps, so its marker takes neither `check` nor `seed`")
    usual = defaults.mode
    mode = Mode(
        timing=timed or keys.get("timing", usual.timing and not ordered),
        check=keys.get("check", usual.check and not timed),
        seed=keys.get("seed", None if timed else usual.seed),
        trace={True: "failures", False: "off", None: usual.trace}[keys.get("trace")],
    )
    budget: dict[str, int] = {measure: keys[measure] for measure in ("instructions", "cycles") if measure in keys}
    return Wishes(_native.gpu_name(keys.get("gpu", defaults.gpu)), mode, budget, tuple(keys.get("allow", ())))


def _validate(marker: pytest.Mark) -> None:
    if marker.args or marker.kwargs.keys() - _TYPES.keys():
        raise InputError(f"the `warpsim` marker takes only these keywords: {', '.join(_TYPES)}")
    for key, value in marker.kwargs.items():
        if type(value) not in _TYPES[key]:
            raise InputError(f"the `warpsim` marker's `{key}` must be of type {_TYPES[key][0].__name__}, not {value!r}")
        if type(value) is int and not 0 <= value < 2**64:
            raise InputError(f"the `warpsim` marker's `{key}` must be from 0 to 2**64 - 1, not {value}")
