"""Triton kernels of the kinds that models are made of, and how each is specialised."""

from dataclasses import dataclass, field

import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, n, k, ROWS: tl.constexpr, COLUMNS: tl.constexpr, STEP: tl.constexpr):
    """c = leaky_relu(0.3 * a @ b), for sizes that are multiples of the tile's."""
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    inner = tl.arange(0, STEP)
    left = a + rows[:, None] * k + inner[None, :]
    right = b + columns[None, :] * k + inner[:, None]
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for _ in range(0, k, STEP):
        total = tl.dot(tl.load(left), tl.load(right), total)
        left += STEP
        right += STEP
    total *= 0.3
    total = tl.where(total > 0, total, 0.01 * total)
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(c.dtype.element_ty))


@triton.jit
def attention(q, k, v, out, length, scale, CAUSAL: tl.constexpr, TILE: tl.constexpr):
    """One head of width TILE, with a running softmax over tiles of keys."""
    queries = tl.program_id(0) * TILE + tl.arange(0, TILE)
    width = tl.arange(0, TILE)
    query = tl.load(q + queries[:, None] * TILE + width[None, :])
    highest = tl.full((TILE,), float("-inf"), tl.float32)
    weight = tl.zeros((TILE,), tl.float32)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, length, TILE // 2):
        keys = start + tl.arange(0, TILE // 2)
        key = tl.load(k + keys[None, :] * TILE + width[:, None])
        scores = tl.dot(query, key) * (scale * 1.44269504)
        if CAUSAL:
            scores = tl.where(queries[:, None] >= keys[None, :], scores, -1.0e6)
        raised = tl.maximum(highest, tl.max(scores, 1))
        shares = tl.exp2(scores - raised[:, None])
        decay = tl.exp2(highest - raised)
        weight = weight * decay + tl.sum(shares, 1)
        value = tl.load(v + keys[:, None] * TILE + width[None, :])
        total = tl.dot(shares.to(value.dtype), value, total * decay[:, None])
        highest = raised
    result = (total / weight[:, None]).to(out.dtype.element_ty)
    tl.store(out + queries[:, None] * TILE + width[None, :], result)


@triton.jit
def layer_norm(x, gain, bias, out, n, WIDTH: tl.constexpr):
    columns = tl.arange(0, WIDTH)
    inside = columns < n
    row = tl.program_id(0) * n + columns
    values = tl.load(x + row, inside, 0.0).to(tl.float32)
    centred = tl.where(inside, values - tl.sum(values) / n, 0.0)
    normal = centred / tl.sqrt(tl.sum(centred * centred) / n + 1e-5)
    result = normal * tl.load(gain + columns, inside) + tl.load(bias + columns, inside)
    tl.store(out + row, result, inside)


@triton.jit
def rms_norm(x, gain, out, n, WIDTH: tl.constexpr):
    columns = tl.arange(0, WIDTH)
    row = tl.program_id(0) * n + columns
    values = tl.load(x + row, columns < n, 0.0).to(tl.float32)
    factor = tl.rsqrt(tl.sum(values * values) / n + 1e-6)
    tl.store(out + row, values * factor * tl.load(gain + columns, columns < n), columns < n)


@triton.jit
def softmax(x, out, n, WIDTH: tl.constexpr):
    columns = tl.arange(0, WIDTH)
    row = tl.program_id(0) * n + columns
    values = tl.load(x + row, columns < n, float("-inf"))
    powers = tl.exp(values - tl.max(values))
    tl.store(out + row, powers / tl.sum(powers), columns < n)


@triton.jit
def gelu_dropout(x, out, n, seed, WIDTH: tl.constexpr):
    places = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    values = tl.load(x + places, places < n).to(tl.float32)
    gelu = 0.5 * values * (1 + tl.erf(values * 0.70710678))
    tl.store(out + places, tl.where(tl.rand(seed, places) > 0.1, gelu / 0.9, 0.0), places < n)


@triton.jit
def prefix_sum(x, out, WIDTH: tl.constexpr):
    places = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    tl.store(out + places, tl.cumsum(tl.load(x + places)))


@triton.jit
def chain(first_decay, first_value, second_decay, second_value):
    return first_decay * second_decay, first_value * second_decay + second_value


@triton.jit
def recurrence(decay, x, out, WIDTH: tl.constexpr):
    """out[i] = decay[i] * out[i - 1] + x[i], as state-space models have it."""
    places = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    _, states = tl.associative_scan((tl.load(decay + places), tl.load(x + places)), 0, chain)
    tl.store(out + places, states)


@triton.jit
def histogram(x, counts, sums, n, WIDTH: tl.constexpr):
    places = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    values = tl.load(x + places, places < n)
    bins = tl.clamp(values * 6.4, 0.0, 63.0).to(tl.int32)
    tl.atomic_add(counts + bins, 1, places < n)
    tl.atomic_add(sums + bins, values, places < n)


@triton.jit
def locked_sum(x, total, lock, WIDTH: tl.constexpr):
    """Each program adds its row to the total while it holds the lock."""
    columns = tl.arange(0, WIDTH)
    row = tl.load(x + tl.program_id(0) * WIDTH + columns)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total + columns, tl.load(total + columns) + row)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@dataclass
class Case:
    function: triton.JITFunction
    # The arguments' types, in order. "fp8" is the chip's own kind.
    types: str
    constants: dict[str, int] = field(default_factory=dict)


TILES = {"ROWS": 128, "COLUMNS": 64, "STEP": 32}
MATRICES = "*fp16 *fp16 *fp16 i32 i32"
HEAD = "*fp16 *fp16 *fp16 *fp16 i32 fp32"
CASES = {
    "matmul_f16": Case(matmul, MATRICES, TILES | {"COLUMNS": 128}),
    "matmul_bf16": Case(matmul, "*bf16 *bf16 *bf16 i32 i32", TILES),
    "matmul_fp8": Case(matmul, "*fp8 *fp8 *fp16 i32 i32", TILES | {"STEP": 64}),
    "attention": Case(attention, HEAD, {"CAUSAL": False, "TILE": 64}),
    "causal_attention": Case(attention, HEAD.replace("fp16", "bf16"), {"CAUSAL": True, "TILE": 64}),
    "layer_norm": Case(layer_norm, "*fp16 *fp16 *fp16 *fp16 i32", {"WIDTH": 2048}),
    "rms_norm": Case(rms_norm, "*bf16 *bf16 *bf16 i32", {"WIDTH": 1024}),
    "softmax": Case(softmax, "*fp32 *fp32 i32", {"WIDTH": 1024}),
    "gelu_dropout": Case(gelu_dropout, "*fp16 *fp16 i32 i32", {"WIDTH": 512}),
    "prefix_sum": Case(prefix_sum, "*i32 *i32", {"WIDTH": 1024}),
    "recurrence": Case(recurrence, "*fp32 *fp32 *fp32", {"WIDTH": 512}),
    "histogram": Case(histogram, "*fp32 *i32 *fp32 i32", {"WIDTH": 512}),
    "locked_sum": Case(locked_sum, "*fp32 *fp32 *i32", {"WIDTH": 256}),
}
# Tiles from the upper end of an autotuner's list. The largest spill.
LARGE_CASES = {
    "matmul_128x256": Case(matmul, MATRICES, {"ROWS": 128, "COLUMNS": 256, "STEP": 64}),
    "matmul_256x256": Case(matmul, MATRICES, {"ROWS": 256, "COLUMNS": 256, "STEP": 64}),
    "attention_128": Case(attention, HEAD, {"CAUSAL": True, "TILE": 128}),
}
