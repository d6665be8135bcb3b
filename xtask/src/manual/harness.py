"""Runs cases one after another in a kernel of one wave, and compares their registers."""

import json
import struct
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

LANES = range(64)
# A value, or a test of one. None is anything.
Want = int | Callable[[int], bool] | None
# The first VGPR, and how many there are.
Place = tuple[int, int]


@dataclass
class Case:
    """Instructions, separated by `;`, with each lane's values before and after them."""

    body: str
    given: dict[Place, Sequence[int]] = field(default_factory=dict)
    wanted: dict[Place, Sequence[Want]] = field(default_factory=dict)

    def lines(self) -> list[str]:
        return [line.strip() for line in self.body.split(";")]


def registers(first: int, words: int, file: str = "v") -> str:
    return f"{file}{first}" if words == 1 else f"{file}[{first}:{first + words - 1}]"


# Cases find the lane's number in v1, and 64 bytes for each lane: from v2 in LDS, or from
# s[8:9] or through the buffer s[12:15]; at v[4:5]; and from s11 in scratch.
PROLOGUE = """
.globl cases
.p2align 8
.type cases, @function
cases:
s_load_dwordx4 s[4:7], s[0:1], 0
s_load_dwordx2 s[8:9], s[0:1], 16
s_waitcnt lgkmcnt(0)
v_mov_b32 v1, v0
v_lshlrev_b32 v0, 2, v1
v_lshlrev_b32 v2, 6, v1
v_mov_b32 v5, s9
v_add_co_u32 v4, vcc, s8, v2
v_addc_co_u32 v5, vcc, 0, v5, vcc
s_mov_b32 s11, 0
s_mov_b64 s[12:13], s[8:9]
s_mov_b32 s14, 4096
s_mov_b32 s15, 0x20000
"""
EPILOGUE = """
s_endpgm
.rodata
.p2align 6
.amdhsa_kernel cases
.amdhsa_user_sgpr_kernarg_segment_ptr 1
.amdhsa_group_segment_fixed_size 4096
.amdhsa_private_segment_fixed_size 64
.amdhsa_float_denorm_mode_32 3
.amdhsa_next_free_vgpr 256
.amdhsa_next_free_sgpr 96
{accumulators}
.end_amdhsa_kernel
.amdgpu_metadata
{metadata}
.end_amdgpu_metadata
"""
KERNEL = {
    ".name": "cases",
    ".symbol": "cases.kd",
    ".args": [{".offset": at, ".size": 8, ".value_kind": "global_buffer"} for at in (0, 8, 16)],
    ".kernarg_segment_size": 24,
    ".kernarg_segment_align": 8,
    ".group_segment_fixed_size": 4096,
    ".private_segment_fixed_size": 64,
    ".wavefront_size": 64,
    ".max_flat_workgroup_size": 64,
    ".sgpr_count": 96,
    ".vgpr_count": 256,
}
# Enough wait states for the longest matrix product.
WAIT = "s_waitcnt vmcnt(0) lgkmcnt(0)\ns_nop 15\ns_nop 7"


def source(cases: list[Case], arch: str) -> str:
    lines = [PROLOGUE]
    for case in cases:
        for first, words in case.given:
            for register in range(first, first + words):
                lines.append(f"global_load_dword v{register}, v0, s[4:5]")
                lines += ["s_add_u32 s4, s4, 256", "s_addc_u32 s5, s5, 0"]
        for line in case.lines():
            lines += [WAIT, line] if line.startswith(("v_", "s_movrel")) or "_" not in line[:2] else [line]
        lines.append(WAIT)
        for first, words in case.wanted:
            for register in range(first, first + words):
                lines.append(f"global_store_dword v0, v{register}, s[6:7]")
                lines += ["s_add_u32 s6, s6, 256", "s_addc_u32 s7, s7, 0"]
    metadata = json.dumps({"amdhsa.version": [1, 2], "amdhsa.kernels": [KERNEL]})
    accumulators = ".amdhsa_accum_offset 224" if arch >= "gfx90a" else ""
    return "\n".join(lines) + EPILOGUE.format(accumulators=accumulators, metadata=metadata)


def run(cases: list[Case], arch: str, folder: Path, clang: str, warpsim: str) -> list[str]:
    """Says what went wrong, in the first wrong lane of each case."""
    inputs = [
        value >> 32 * word & 0xFFFFFFFF
        for case in cases
        for (_, words), values in case.given.items()
        for word in range(words)
        for value in values
    ]
    rows = sum(words for case in cases for _, words in case.wanted)
    text, module, given, found = (folder / f"{arch}.{it}" for it in ("s", "hsaco", "in", "out"))
    text.write_text(source(cases, arch))
    given.write_bytes(struct.pack(f"{len(inputs)}I", *inputs))
    features = ":sramecc-" if arch >= "gfx906" else ""
    target = ["-target", "amdgcn-amd-amdhsa", f"-mcpu={arch}{features}"]
    subprocess.run([clang, *target, text, "-o", module], check=True)
    arguments = [
        f"in:{given}",
        f"out:u32:{64 * rows}:{found}",
        f"out:u8:8192:{found}.pad",
    ]
    launch = ["--grid", "1", "--block", "64", *arguments]
    subprocess.run([warpsim, "run", module, *launch], check=True, stdout=subprocess.DEVNULL)

    outputs, failures = struct.iter_unpack("64I", found.read_bytes()), []
    for case in cases:
        wrong = []
        for (first, words), wants in case.wanted.items():
            parts = [next(outputs) for _ in range(words)]
            for lane, want in zip(LANES, wants, strict=True):
                value = sum(part[lane] << 32 * at for at, part in enumerate(parts))
                if not (want is None or (want(value) if callable(want) else want == value)):
                    had = [f"v{at}={it[lane]:#x}"[:48] for (at, _), it in case.given.items()]
                    meant = "" if callable(want) else f", not {want:#x}"[:80]
                    wrong.append(f"lane {lane} of v{first} is {value:#x}"[:90] + f"{meant}, from {had}")
        if wrong:
            failures.append(f"{case.body[:400]}\n    {wrong[0]} ({len(wrong)} wrong)")
    return failures
