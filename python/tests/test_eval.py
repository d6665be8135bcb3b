"""Instructions on their own, and their strategies."""

import numpy as np
import pytest
from hypothesis import given, settings
from warpsim import InputError, UnsupportedError, strategies
from warpsim.eval import Sequence, equivalent

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=50)
FFMA = Sequence("h100", "FFMA R0, R1, R2, R3")


def test_many_cases_run_in_one_call() -> None:
    x = np.arange(100_000, dtype=np.float32)
    np.testing.assert_array_equal(FFMA(R1=x, R2=2.0, R3=0)["R0"].view(np.float32), 2 * x)
    assert (FFMA.inputs, FFMA.outputs) == (["R1", "R2", "R3"], ["R0"])


def test_arrays_may_be_strided_or_unaligned() -> None:
    unaligned = np.frombuffer(bytes(1) + np.ones(2, np.float32).tobytes(), np.float32, offset=1)
    assert FFMA(R1=np.arange(4, dtype=np.float32)[::2], R2=2.0, R3=unaligned)["R0"].view(np.float32).tolist() == [1, 5]


def test_wide_values_fill_a_pair() -> None:
    result = Sequence("mi300x", "v_mul_f64 v[0:1], v[2:3], 2.0")(v2=np.float64(0.1))
    assert np.concatenate([result["v0"], result["v1"]]).view(np.float64) == [0.2]
    assert Sequence("h100", "IABS R0, R1")(R1=[-5, 5])["R0"].tolist() == [5, 5]


def test_bad_input_is_refused() -> None:
    with pytest.raises(InputError, match="does not fit"):
        FFMA(R1=2**32, R2=0, R3=0)
    with pytest.raises(InputError, match="`R3`"):
        FFMA(R1=0, R2=0)
    with pytest.raises(UnsupportedError):
        Sequence("h100", "LDS R0, [R1]")


def test_ffma_equals_v_fma_f32_but_for_nan_bits() -> None:
    amd = Sequence("mi300x", "v_fma_f32 v0, v1, v2, v3")
    result, *operands = (("f32", f"R{number}", f"v{number}") for number in range(4))
    assert equivalent(FFMA, amd, inputs=operands, outputs=[result], any_nan=True, cases=1 << 16)
    verdict = equivalent(FFMA, amd, inputs=operands, outputs=[result])
    assert not verdict and np.isnan(np.array(verdict.outputs["R0"], np.uint32).view(np.float32)).all()


@seeded
@given(strategies.values("f32"))
def test_f2fp_rounds_as_numpy_does(bits: int) -> None:
    value = np.array([bits], np.uint32).view(np.float32)
    rounded = Sequence("h100", "F2FP.F16.F32.PACK_AB R0, RZ, R1")(R1=value)["R0"]
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(rounded.astype(np.uint16).view(np.float16), value.astype(np.float16))


@seeded
@given(strategies.instructions("mi300x", "v_cvt_f32_*"))
def test_drawn_instructions_run(instruction: Sequence) -> None:
    assert instruction.text.startswith("v_cvt_f32_")
    assert sorted(instruction(**dict.fromkeys(instruction.inputs, 1))) == sorted(instruction.outputs)
