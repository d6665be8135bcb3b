"""Times a transformer's training step in each mode, beside PyTorch's on one CPU thread."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from warpsim._session import command

# Width, tokens and batch.
SIZES = {"small": (32, 16, 2), "large": (256, 128, 4)}
KNOWN = Path(__file__).with_name("attention.suppress")
GPUS = ["t4", "h100", "b200"]
MODES = ["", "--trace-on-failure=trace", "--trace=trace", "--check", "--timing"]


def steps(device: str, width: int, length: int, batch: int) -> list[float]:
    """The CPU time of the first step, which reads the kernels, and of the best of two more."""
    import torch

    torch.set_num_threads(1)
    layer = torch.nn.TransformerEncoderLayer(width, 4, 4 * width, batch_first=True)
    model = torch.nn.Sequential(torch.nn.Embedding(1000, width), layer, torch.nn.Linear(width, 1000)).to(device)
    optimiser = torch.optim.AdamW(model.parameters())
    tokens = torch.randint(1000, (batch, length + 1)).to(device)

    def step() -> float:
        start = time.process_time()
        optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())
        torch.autograd.backward(loss)
        optimiser.step()
        assert loss.isfinite().item()
        return time.process_time() - start

    return [step(), min(step(), step())]


def in_child(prefix: list[str], device: str, size: str) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([*prefix, sys.executable, __file__, device, size], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return list(json.loads(done.stdout))


def main() -> None:
    for size in SIZES:
        native = in_child([], "cpu", size)[1]
        print(f"A {size} training step takes {native * 1e3:.1f} ms on the CPU")
        for gpu in GPUS:
            for mode in MODES if gpu == "h100" else [""]:
                options = [f"--gpu={gpu}", "--threads=1", f"--suppress={KNOWN}", *mode.split()]
                first, later = in_child([str(command()), "exec", *options, "--"], "cuda", size)
                name = f"{gpu} {mode.partition('=')[0]}"
                print(f"  {name:24} first {first:6.2f} s, then {later * 1e3:8.1f} ms, {later / native:6.1f} times that")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(steps(sys.argv[1], *SIZES[sys.argv[2]])))
    else:
        main()
