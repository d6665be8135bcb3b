"""What instructions compute, asked without a kernel around them."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from . import _native
from ._errors import InputError

Words = npt.NDArray[np.uint32]
Pair = tuple[str, str] | tuple[str, str, str]


class Sequence:
    """One instruction or several in the vendor's spelling, which work on registers alone and do not branch."""

    def __init__(self, gpu: str, text: str) -> None:
        self.gpu, self.text = gpu, text
        self._native = _native.Sequence(gpu, text)
        self.inputs, self.outputs, self.flags = self._native.registers()
        self.fidelity, self.inferred = self._native.fidelity()
        self.lanes = self._native.lanes()

    def __call__(self, **inputs: npt.ArrayLike) -> dict[str, Words]:
        """Runs it once for each case, and gives each output's words.

        Each input is one value or a row of them. Plain integers are words, and plain floats are f32. NumPy values
        give their own bits, and `float64` and `uint64` fill the next register too.
        """
        columns = [column for name, value in inputs.items() for column in _columns(name, value)]
        return {name: np.asarray(words) for name, words in self._native.evaluate(columns)}

    def __reduce__(self) -> tuple[object, ...]:
        return Sequence, (self.gpu, self.text)

    def __repr__(self) -> str:
        return f"Sequence({self.gpu!r}, {self.text!r})"


def _columns(name: str, value: npt.ArrayLike) -> Iterator[tuple[str, Words]]:
    array = np.atleast_1d(value)
    if array.ndim > 1 or array.dtype.kind in "OSUcmM" or array.itemsize > 8:
        raise InputError(f"`{name}` must be a number of up to 64 bits, or a row of them")
    if array.dtype.kind == "f" and not hasattr(value, "dtype"):
        array = array.astype(np.float32)
    bits = np.require(array, array.dtype.newbyteorder("="), ["C", "A"]).view(f"u{array.itemsize}")
    yield name, bits.astype(np.uint32, copy=False)
    if array.itemsize == 8:
        if array.dtype.kind in "fu":
            yield _native.register_after(name), (bits >> 32).astype(np.uint32)
        elif array.size and not -(2**31) <= int(array.min()) <= int(array.max()) < 2**32:
            raise InputError(f"a value of `{name}` does not fit in 32 bits; a uint64 fills a pair")


@dataclass(frozen=True)
class Verdict:
    """True if no case told two sequences apart."""

    text: str
    exhaustive: bool
    inputs: dict[str, int]
    """The counterexample's, shrunk."""
    outputs: dict[str, tuple[int, int]]
    """Those that differ in it, with what each sequence gives."""

    def __bool__(self) -> bool:
        return not self.outputs

    def __repr__(self) -> str:
        return self.text


def equivalent(
    first: Sequence,
    second: Sequence,
    *,
    inputs: Iterable[Pair] = (),
    outputs: Iterable[Pair] = (),
    any_nan: bool = False,
    cases: int = 1 << 20,
    seed: int = 0,
) -> Verdict:
    """Compares two sequences on edge-biased cases and then, up to 32 bits of input, on all.

    Registers of the same name get the same values, and the outputs that both have are compared. `inputs` and
    `outputs` give formats and pair others: `("f32", "R1")`, `("f32", "R1", "v1")`.
    """
    read, written = ([(pair[0], pair[1], pair[-1]) for pair in pairs] for pairs in (inputs, outputs))
    data, text = _native.compare(first._native, second._native, read, written, any_nan, cases, seed)
    found = json.loads(data)
    differences = {name: (a, b) for name, a, b in found.get("outputs", [])}
    return Verdict(text, found.get("exhaustive", False), dict(found.get("inputs", [])), differences)


def instructions(gpu: str, family: str, *, per_form: int = 16, seed: int = 0) -> list[str]:
    """Random legal instructions whose mnemonics match `family`, such as `FFMA`, `I*|LOP3` or `v_cvt_*`."""
    return _native.instructions(gpu, family, per_form, seed)
