"""Triton's autotuning, made cheap and repeatable. `WARPSIM_AUTOTUNE` names the policy.

The choice is made where Triton prunes its configurations. It is left with one, and so neither runs its benchmark nor
writes to its cache of timings, which a real GPU may share.
"""

import math
import os
from collections.abc import Callable, Iterator
from typing import Any

from ._errors import Error, InputError
from ._session import is_timed

POLICIES = ("first", "cycles", "compare")

Measure = Callable[[Callable[[], None]], float]


def adapt_triton(module: Any) -> None:
    prune = module.Autotuner.prune_configs

    def prune_to_one(tuner: Any, keywords: dict[str, Any]) -> list[Any]:
        configs = prune(tuner, keywords)
        return [_choose(_Trials(tuner, keywords, configs)) or configs[0]]

    module.Autotuner.prune_configs = prune_to_one


def adapt_inductor(module: Any) -> None:
    """`torch.compile` has already dropped the configurations that do not fit. Its own benchmark reads events, and so
    simulated time if there is any."""
    benchmark = module.CachingAutotuner.autotune_to_one_config

    def keep_one(tuner: Any, *arguments: Any, **keywords: Any) -> None:
        if _policy() == "cycles":
            # Its cache of choices may be shared with a real GPU.
            tuner.save_cache_hook = None
            benchmark(tuner, *arguments, **keywords)
        else:
            tuner.launchers = tuner.launchers[:1]

    module.CachingAutotuner.autotune_to_one_config = keep_one


class _Trials:
    """Runs of one call with each configuration, which leave its tensors as they were."""

    def __init__(self, tuner: Any, keywords: dict[str, Any], configs: list[Any]) -> None:
        import torch

        self.tuner, self.keywords, self.configs = tuner, keywords, configs
        # Descriptors and reinterpreted tensors keep theirs in `base`.
        named = ((name, getattr(it, "base", it)) for name, it in {**tuner.nargs, **keywords}.items())
        self.tensors = {name: it.detach() for name, it in named if isinstance(it, torch.Tensor)}

    def run(self, measure: Measure) -> Iterator[tuple[float, Any]]:
        """Each configuration that fits the GPU, with its measure."""
        tuner, storages = self.tuner, [it.untyped_storage() for it in self.tensors.values()]
        before = [storage.clone() for storage in storages]
        tuner.do_bench = lambda call, quantiles: [measure(call)]
        for config in self.configs:
            post_hook = tuner.post_hook
            if not tuner.user_defined_post_hook:
                # It would undo the results before they are compared.
                tuner.post_hook = lambda arguments, exception: None
            try:
                cost = tuner._bench(*tuner.nargs.values(), config=config, **self.keywords)[0]
            finally:
                tuner.post_hook = post_hook
            for storage, contents in zip(storages, before, strict=True):
                storage.copy_(contents)
            if math.isfinite(cost):
                yield cost, config


def _policy() -> str:
    policy = os.environ.get("WARPSIM_AUTOTUNE") or "first"
    if policy not in POLICIES:
        raise InputError(f"WARPSIM_AUTOTUNE is `{policy}`, not one of {', '.join(POLICIES)}")
    if policy == "cycles" and not is_timed():
        raise InputError("WARPSIM_AUTOTUNE=cycles needs timing, as with `warpsim exec --timing`, and so no checking")
    return policy


def _choose(trials: _Trials) -> Any:
    """`None` if no configuration fits. Triton then says why."""
    if (policy := _policy()) == "first":
        chosen = next(trials.run(_once), None)
    elif policy == "cycles":
        chosen = min(trials.run(_simulated_time), key=lambda it: it[0], default=None)
    else:
        chosen = _compare(trials)
    if chosen:
        # What Triton's own tuning leaves behind.
        tuner, config = trials.tuner, chosen[1]
        tuner.pre_hook({**tuner.nargs, **trials.keywords, **config.all_kwargs()}, reset_only=True)
        tuner.bench_time = 0.0
    return chosen and chosen[1]


def _once(call: Callable[[], None]) -> float:
    call()
    return 0.0


def _simulated_time(call: Callable[[], None]) -> float:
    """Of a second run, so that the first configuration does not pay for cold caches alone."""
    import torch

    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    call()
    start.record()
    call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end))


def _compare(trials: _Trials) -> tuple[float, Any] | None:
    results: dict[str, Any] = {}

    def keep_results(call: Callable[[], None]) -> float:
        call()
        results.update({name: it.to("cpu", copy=True) for name, it in trials.tensors.items()})
        return 0.0

    runs = trials.run(keep_results)
    if (first := next(runs, None)) is None:
        return None
    expected = dict(results)
    for _, config in runs:
        if differing := [name for name in expected if not _agree(expected[name], results[name])]:
            kernel, names = trials.tuner.base_fn.__name__, ", ".join(f"`{name}`" for name in differing)
            raise Error(f"two configurations of `{kernel}` differ in {names}:\n  {first[1]}\n  {config}")
    return first


def _agree(expected: Any, actual: Any) -> bool:
    """Floats need half their digits, against the largest element: another tile shape sums in another order."""
    import torch

    if not expected.is_floating_point() or expected.numel() == 0:
        return bool(torch.equal(expected, actual))
    precision = math.sqrt(torch.finfo(expected.dtype).eps)
    expected, actual = expected.double(), actual.double()
    largest = float(expected.nan_to_num(0, 0, 0).abs().max())
    return bool(torch.allclose(actual, expected, rtol=0, atol=precision * largest, equal_nan=True))
