"""What PyTorch needs beyond its environment variables."""

import functools
import os
from typing import Any

_UNCACHED = "PYTORCH_NO_CUDA_MEMORY_CACHING"


def adapt(torch: Any) -> None:
    torch.backends.cudnn.enabled = False
    cache = getattr(torch._C, "_cuda_cudaCachingAllocator_enable", None)
    if cache and os.environ.get(_UNCACHED, "1") == "1":
        # PyTorch has yet to read the variable, and could never cache once it had.
        os.unsetenv(_UNCACHED)
        cache(False)
        _cache_while_capturing(torch.cuda.CUDAGraph, cache)


def _cache_while_capturing(graph: Any, cache: Any) -> None:
    """A graph's tensors must come from a pool that outlives them. Others may be freed meanwhile, which only the
    relaxed mode allows."""
    begin, end = graph.capture_begin, graph.capture_end

    @functools.wraps(begin)
    def capture_begin(self: Any, pool: Any = None, capture_error_mode: str = "", *more: Any, **named: Any) -> None:
        cache(True)
        try:
            begin(self, pool, "relaxed", *more, **named)
        except BaseException:
            cache(False)
            raise

    @functools.wraps(end)
    def capture_end(self: Any) -> None:
        cache(False)
        end(self)

    graph.capture_begin, graph.capture_end = capture_begin, capture_end
