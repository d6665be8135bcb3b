"""What is changed in PyTorch as it is imported."""

import pytest
import torch
from workloads import add


def test_a_graph_may_allocate_and_free() -> None:
    x = torch.ones(8, device="cuda")
    y, graph = x + 1, torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = (x + 1) * 2
    x.fill_(3)
    graph.replay()
    assert y.tolist() == [8] * 8


@pytest.mark.warpsim(allow=["out-of-bounds"])
def test_a_tensor_is_still_its_own_allocation() -> None:
    with pytest.raises(RuntimeError, match="illegal memory access"):
        add(torch.ones(9, device="cuda"), torch.ones(8, device="cuda")).cpu()
