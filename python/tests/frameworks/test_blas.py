"""The stand-in for cuBLAS, against PyTorch's products on the CPU."""

from collections.abc import Callable
from typing import Any

import pytest
import torch

PRODUCTS: dict[str, Callable[[Any, Any], Any]] = {
    "mm": lambda a, b: a[0] @ b[0],
    "transposed": lambda a, b: b[0].T @ a[0].T,
    "strided": lambda a, b: a[0, 2:, :9] @ b[0, :9, 3:],
    "bmm": lambda a, b: a @ b,
    "addmm": lambda a, b: torch.addmm(b[1, :24], a[0], b[0], beta=0.5, alpha=-2),
    "linear": lambda a, b: torch.nn.functional.linear(a, a[1], b[0, 0, :24]),
    "linear_gelu": lambda a, b: torch._addmm_activation(b[1, 0], a[0], b[0], use_gelu=True),
    "mv": lambda a, b: a[0] @ b[0, :, 1],
    "vm": lambda a, b: a[0, 0] @ b[0],
    "dot": lambda a, b: a[0, 0] @ b[0, :, 0],
}


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("name", PRODUCTS)
def test_product(name: str, dtype: Any) -> None:
    torch.manual_seed(0)
    a, b = torch.randn(3, 24, 32).to(dtype), torch.randn(3, 32, 40).to(dtype)
    expected, precision = PRODUCTS[name](a.double(), b.double()), max(torch.finfo(dtype).eps, 1e-13)
    # cuBLAS's GELU is the approximation by tanh.
    slack = 1e-3 if name == "linear_gelu" else 0
    actual = PRODUCTS[name](a.cuda(), b.cuda()).cpu().double()
    torch.testing.assert_close(actual, expected, rtol=precision, atol=precision + slack)


def test_integers() -> None:
    a, b = (torch.randint(-128, 128, (32, 32), dtype=torch.int8) for _ in range(2))
    assert torch.equal(torch._int_mm(a.cuda(), b.cuda()).cpu(), a.int() @ b.int())


@pytest.mark.parametrize(
    ("dtype", "rows", "columns"), [(torch.float8_e4m3fn, 16, 32), (torch.float8_e5m2, 1, 1)], ids=["by-row", "whole"]
)
def test_scaled_fp8(dtype: Any, rows: int, columns: int) -> None:
    torch.manual_seed(0)
    a, b = torch.randn(16, 48).to(dtype), torch.randn(32, 48).to(torch.float8_e4m3fn).T
    left, right = torch.rand(rows, 1), torch.rand(1, columns)
    actual = torch._scaled_mm(a.cuda(), b.cuda(), left.cuda(), right.cuda(), out_dtype=torch.bfloat16)
    torch.testing.assert_close(actual.cpu(), (a.double() @ b.double() * left * right).bfloat16())


@pytest.mark.parametrize(
    "call",
    [lambda x: x.cfloat() @ x.cfloat(), torch.fft.fft, torch.linalg.svd, lambda x: x.to_sparse_csr() @ x],
    ids=["complex", "cuFFT", "cuSOLVER", "cuSPARSE"],
)
def test_the_rest_is_refused(call: Callable[[Any], Any]) -> None:
    with pytest.raises(RuntimeError, match="(?i)not_supported|cufft|cusolverDnCreate|cusparseCreate"):
        call(torch.ones(8, 8, device="cuda"))
