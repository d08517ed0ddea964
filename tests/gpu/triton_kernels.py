# SPDX-License-Identifier: MIT
"""triton_kernels.py ARCH DIRECTORY: writes NAME.ptx, NAME.cubin and NAME.json for each kernel.

It compiles ahead of time, so it needs neither a GPU nor PyTorch.
"""

import json
import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < n
    tl.store(out + at, tl.load(x + at, inside) + tl.load(y + at, inside), inside)


@triton.jit
def matmul(a, b, c, n, k, TILE: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, DEPTH):
        inner = start + tl.arange(0, DEPTH)
        left = tl.load(a + rows * k + inner[None, :])
        right = tl.load(b + inner[:, None] * n + columns)
        total = tl.dot(left, right, total)
    tl.store(c + rows * n + columns, total)


def write(kernel, types, constants, aligned):
    """The first "aligned" arguments are promised to be multiples of 16."""
    source = ASTSource(
        kernel,
        dict(zip(kernel.arg_names, types + ["constexpr"] * len(constants))),
        constants,
        {(i,): [["tt.divisibility", 16]] for i in range(aligned)},
    )
    compiled = triton.compile(source, GPUTarget("cuda", int(sys.argv[1]), 32), {"num_stages": 3})
    path = Path(sys.argv[2], compiled.metadata.name)
    path.with_suffix(".ptx").write_text(compiled.asm["ptx"])
    path.with_suffix(".cubin").write_bytes(compiled.asm["cubin"])
    launch = {"threads": 32 * compiled.metadata.num_warps, "shared": compiled.metadata.shared}
    path.with_suffix(".json").write_text(json.dumps(launch))


write(add, ["*fp32", "*fp32", "*fp32", "i32"], {"BLOCK": 1024}, 3)
write(matmul, ["*fp16", "*fp16", "*fp32", "i32", "i32"], {"TILE": 128, "DEPTH": 64}, 5)
