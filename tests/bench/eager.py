#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The six small steps of bench-kernels in eager PyTorch, as one JSON object per line.

Each is written the shortest way that PyTorch offers, with tables made beforehand. The figure is
GPU time per step over a run of steps, as for a replay; the spread is the interquartile range.
"""

import json
import statistics
import sys
from collections.abc import Callable

try:
    import torch
    from torch.nn import functional
except ImportError as error:
    sys.exit(f"eager.py needs PyTorch: {error}")

Step = Callable[[], object]

STEPS = 200
SAMPLES = 15
EPS = 1e-6


def uniform(*shape: int) -> torch.Tensor:
    return torch.rand(shape, device="cuda") * 2 - 1


def rope() -> Step:
    data = uniform(16, 256)
    angle = 100 / 1e7 ** (torch.arange(32, device="cuda") / 32)
    cosine = angle.cos().repeat(2)
    sine = torch.cat((-angle.sin(), angle.sin()))
    rotated = data[:, :64]
    return lambda: torch.addcmul(rotated * cosine, rotated.roll(32, 1), sine, out=rotated)


def qk_rms_norm() -> Step:
    data, weight = uniform(16, 256), uniform(256)
    return lambda: functional.rms_norm(data, (256,), weight, EPS)


def moe_router() -> Step:
    logits = 3 * uniform(256)

    def step() -> object:
        weights, indices = logits.softmax(0).topk(8)
        return indices, weights / weights.sum()

    return step


def moe_shared_gate() -> Step:
    out, logit = uniform(2048), torch.tensor(9.0)
    gate = logit.sigmoid().item()
    return lambda: out.mul_(gate)


def ssm_conv() -> Step:
    newest, weight, state = uniform(8192, 1), uniform(8192, 4), uniform(8192, 3)

    def step() -> object:
        nonlocal state
        window = torch.cat((state, newest), 1)
        state = window[:, 1:]
        return functional.silu((window * weight).sum(1))

    return step


def ssm_gated_norm() -> Step:
    y, weight, z = uniform(32, 128), uniform(128), uniform(32, 128)
    return lambda: functional.rms_norm(y, (128,), weight, EPS) * functional.silu(z)


def microseconds(step: Step) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    for _ in range(STEPS):
        step()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) * 1000 / STEPS


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("eager.py needs a GPU that PyTorch can use")
    with torch.inference_mode():
        for make in rope, qk_rms_norm, moe_router, moe_shared_gate, ssm_conv, ssm_gated_norm:
            step = make()
            microseconds(step)
            low, median, high = statistics.quantiles(microseconds(step) for _ in range(SAMPLES))
            row = {"row": make.__name__, "unit": "us", "value": median, "spread": high - low}
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
