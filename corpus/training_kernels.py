"""The Triton kernels that a release's worker is trained on. No benchmark uses them."""

import triton
import triton.language as tl
from triton_kernels import Case


@triton.jit
def convolution(image, filters, out, width, channels, PIXELS: tl.constexpr, OUTPUTS: tl.constexpr):
    """A 3 by 3 filter over one row of an image whose channels come last."""
    pixels = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS)
    outputs = tl.arange(0, OUTPUTS)
    total = tl.zeros((PIXELS, OUTPUTS), tl.float32)
    for step in range(0, 9 * channels, 32):
        tap = step // channels
        taken = step % channels + tl.arange(0, 32)
        column = pixels + tap % 3 - 1
        place = ((tl.program_id(1) + tap // 3) * width + column) * channels
        inside = (column >= 0) & (column < width)
        patch = tl.load(image + place[:, None] + taken[None, :], inside[:, None], 0.0)
        weights = tl.load(filters + (tap * channels + taken[:, None]) * OUTPUTS + outputs[None, :])
        total = tl.dot(patch, weights, total)
    place = (tl.program_id(1) * width + pixels[:, None]) * OUTPUTS + outputs[None, :]
    tl.store(out + place, tl.maximum(total, 0.0), pixels[:, None] < width)


@triton.jit
def gated_expert(x, tokens, up, gate, scales, out, n, k, ROWS: tl.constexpr, WIDTH: tl.constexpr):
    """SwiGLU on gathered rows, with weights in int8."""
    rows = tl.load(tokens + tl.program_id(0) * ROWS + tl.arange(0, ROWS))
    columns = tl.program_id(1) * WIDTH + tl.arange(0, WIDTH)
    raised = tl.zeros((ROWS, WIDTH), tl.float32)
    gated = tl.zeros((ROWS, WIDTH), tl.float32)
    for start in range(0, k, 64):
        inner = start + tl.arange(0, 64)
        values = tl.load(x + rows[:, None] * k + inner[None, :], rows[:, None] >= 0, 0.0)
        place = inner[:, None] * n + columns[None, :]
        raised = tl.dot(values, tl.load(up + place).to(values.dtype), raised)
        gated = tl.dot(values, tl.load(gate + place).to(values.dtype), gated)
    result = raised * gated * tl.sigmoid(gated) * tl.load(scales + columns)[None, :]
    tl.store(out + rows[:, None] * n + columns[None, :], result, rows[:, None] >= 0)


@triton.jit
def retention(q, k, v, out, length, decay, CHUNK: tl.constexpr, WIDTH: tl.constexpr):
    """A recurrence over chunks, whose state is a matrix."""
    steps, width = tl.arange(0, CHUNK), tl.arange(0, WIDTH)
    distance = steps[:, None] - steps[None, :]
    fading = tl.where(distance >= 0, tl.exp2(distance * decay), 0.0)
    state = tl.zeros((WIDTH, WIDTH), tl.float32)
    for start in range(0, length, CHUNK):
        place = (tl.program_id(0) * length + start + steps[:, None]) * WIDTH + width[None, :]
        query, key, value = tl.load(q + place), tl.load(k + place), tl.load(v + place)
        near = tl.dot((tl.dot(query, tl.trans(key)) * fading).to(value.dtype), value)
        tl.store(out + place, tl.dot(query, state.to(query.dtype), near))
        state = tl.dot(tl.trans(key), value, state * tl.exp2(decay * CHUNK))


@triton.jit
def cross_entropy(logits, labels, losses, n, WIDTH: tl.constexpr):
    """The loss of one row, and its gradient in place."""
    columns = tl.arange(0, WIDTH)
    row = logits + tl.program_id(0) * n + columns
    values = tl.load(row, columns < n, float("-inf")).to(tl.float32)
    shifted = values - tl.max(values)
    logarithms = shifted - tl.log(tl.sum(tl.exp(shifted)))
    chosen = columns == tl.load(labels + tl.program_id(0))
    tl.store(losses + tl.program_id(0), -tl.sum(tl.where(chosen, logarithms, 0.0)))
    tl.store(row, tl.exp(logarithms) - chosen, columns < n)


@triton.jit
def top_scores(scores, out, WIDTH: tl.constexpr):
    columns = tl.arange(0, WIDTH)
    ordered = tl.sort(tl.load(scores + tl.program_id(0) * WIDTH + columns), descending=True)
    tl.store(out + tl.program_id(0) * 8 + columns, ordered, columns < 8)


IMAGES = "*fp16 *fp16 *fp16 i32 i32"
EXPERTS = "*bf16 *i32 *i8 *i8 *fp32 *bf16 i32 i32"
SEQUENCES = "*fp16 *fp16 *fp16 *fp16 i32 fp32"
TRAINING_CASES = {
    "convolution": Case(convolution, IMAGES, {"PIXELS": 128, "OUTPUTS": 64}),
    "wide_convolution": Case(convolution, IMAGES, {"PIXELS": 512, "OUTPUTS": 128}),
    "gated_expert": Case(gated_expert, EXPERTS, {"ROWS": 64, "WIDTH": 128}),
    "retention": Case(retention, SEQUENCES, {"CHUNK": 64, "WIDTH": 64}),
    "cross_entropy": Case(cross_entropy, "*bf16 *i32 *fp32 i32", {"WIDTH": 4096}),
    "top_scores": Case(top_scores, "*fp32 *fp32", {"WIDTH": 256}),
}
