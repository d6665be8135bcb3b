"""Holds matrix instructions to references that the repository does not carry."""

import importlib
import re
import runpy
import sys
from functools import partial
from itertools import product
from pathlib import Path
from types import ModuleType
from typing import Any

from harness import Case
from products import Shape, shape_of, variants
from values import F32, Float, rng

GENERATIONS = {"gfx908": "cdna1", "gfx90a": "cdna2", "gfx942": "cdna3"}


def calculator(script: Path, names: list[str], arch: str) -> list[str]:
    """Where AMD's matrix instruction calculator has another layout than the other cases assume."""
    tool, failures, checked = runpy.run_path(str(script)), [], 0
    for name in names if arch in GENERATIONS else []:
        for shape in variants(name, arch):
            model = tool["InstCalcGfx9"](name, tool["dict_insts"][GENERATIONS[arch]][name], 64)
            checked += 1
            if differs(model, shape):
                failures.append(f"the calculator has another layout for {shape}")
    print(f"{arch}: {checked} layouts compared with the calculator's")
    return failures


def differs(model: Any, shape: Shape) -> bool:
    def place(matrix: str, block: int, i: int, j: int, k: int) -> tuple[int, int]:
        cbsz, abid = (shape.cbsz, shape.abid) if matrix in "ak" else (0, 0)
        _, text, lanes = model._get_reg_lanes(matrix, i, j, k, block, cbsz, abid, shape.blgp * (matrix == "b"), 0)
        register, bit = re.findall(r"v\[?(?:\d+:)?(\d+)\]?(?:\.\[\d+:(\d+)\])?", text)[0]
        return lanes[0], 32 * int(register) + int(bit or 0)

    for block, line in product(range(shape.blocks), range(shape.size)):
        pairs = [(place("d", block, line, j, 0), shape.result(block, line, j)) for j in range(shape.size)]
        for k in range(shape.depth):
            lane, bit = shape.factor(0, block, line, k // 4 * 2 if shape.sparse else k)
            pairs += [
                (place("a", block, line, 0, k), (lane, bit)),
                (place("b", block, 0, line, k), shape.factor(1, block, line, k)),
            ]
            if shape.sparse:
                width = shape.kinds[0].width
                pairs.append(
                    (
                        place("k", block, line, 0, k),
                        (lane, 2 * (bit + 64 * shape.abid) // width),
                    )
                )
        if any(theirs != ours for theirs, ours in pairs):
            return True
    return False


def awkward(kind: Float, style: int) -> int:
    """Near 1, then of any size, then also special, and then near the least normal value."""
    if style == 1:
        return rng.randint(0, kind.largest) | rng.getrandbits(1) << kind.width - 1
    if style == 2 and rng.random() < 0.1:
        return rng.choice(
            [
                kind.draw(),
                rng.getrandbits(kind.width),
                kind.largest,
                kind.largest + 1,
                1,
            ]
        )
    return kind.encode(rng.uniform(-2, 2) * 2.0 ** (kind.least // 2 if style == 3 else rng.randint(-5, 4)))


def mmasim(names: list[str], arch: str) -> list[Case]:
    """Dense products of floats under 32 bits, with MMA-Sim's results."""
    # Importing this would compile a C++ extension, which only f32 and f64 use.
    sys.modules["mmasim.arithmetic.fma"] = ModuleType("fma")
    torch, sim = (
        importlib.import_module("torch"),
        importlib.import_module("mmasim.amd.sim"),
    )
    cases = []
    for name in names if arch in GENERATIONS else []:
        shape = shape_of(name, arch)
        if not shape or shape.sparse or not re.search(r"f16|xf32|[fp]8$", name):
            continue
        model = sim.MFMA(GENERATIONS[arch].upper(), name.removeprefix("v_mfma_"))
        for style in (0, 0, 1, 2, 3):
            lengths = (shape.depth, shape.depth, shape.size)
            matrices = [
                shape.matrix(length, partial(awkward, kind, style))
                for length, kind in zip(lengths, shape.kinds, strict=True)
            ]
            a, b, c = (
                torch.tensor(it).to(getattr(torch, f"uint{8 * dtype.itemsize}")).view(dtype)
                for it, dtype in zip(matrices, (model.a_type, model.b_type, model.c_type), strict=True)
            )
            d = torch.stack([model(a[at].clone(), b[at].T.clone(), c[at].clone()) for at in range(shape.blocks)])
            # Beside large 8-bit products it drops an accumulator as small even if that is a NaN.
            plain = a.double() @ b.double().mT + c.double()
            d = torch.where(d.isfinite() & ~plain.isfinite(), plain.float(), d)
            # MMA-Sim leaves NaNs open, and the captures all have this one.
            codes = torch.where(d.isnan(), 0xFFC00000, d.view(torch.int32).long() % 2**32).tolist()
            cases.append(shape.case([shape.laid_out(*it) for it in enumerate(matrices)], codes))
    print(f"{arch}: {len(cases)} products with MMA-Sim's results")
    return cases


def captures(header: Path, names: list[str], arch: str) -> list[Case]:
    """rocjitsu's `cdna3_mfma_cases.h`: dot products from an MI300X, each as A, B, C and D in f32."""
    cases = []
    for types, sizes, text in re.findall(r"Cases_(\w+?)_(\d+x\w+)\[\] = \{(.*?)\}", header.read_text(), re.DOTALL):
        name = f"v_mfma_f32_{sizes}_{types}" + f"_{types}" * (types in ("fp8", "bf8"))
        if arch != "gfx942":
            continue
        shape = shape_of(name, arch)
        if not shape or name not in names:
            raise ValueError(f"there are captures of {name}, which did not run")
        words, depth = (
            [int(word, 16) for word in re.findall(r"0x\w+", text)],
            shape.depth,
        )
        for first in range(0, len(words), 2 * depth + 2):
            *factors, c, d = words[first : first + 2 * depth + 2]
            lines = [[shape.kinds[at].encode(F32.decode(it)) for it in factors[at * depth :][:depth]] for at in (0, 1)]
            a, b, addends, results = (
                [[line] * shape.size] * shape.blocks for line in (*lines, [c] * shape.size, [d] * shape.size)
            )
            cases.append(shape.case([shape.laid_out(*it) for it in enumerate((a, b, addends))], results))
    print(f"{arch}: {len(cases)} captured results")
    return cases
