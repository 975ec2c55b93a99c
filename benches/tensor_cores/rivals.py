"""For each case, prints PyTorch's seconds, the name of its fastest way, and Triton's seconds. Timed as `clock.rs` does."""

import statistics
import sys

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch.nn.attention import SDPBackend, sdpa_kernel

ROUNDS, BATCH = map(int, sys.argv[1:3])


def median(launch):
    def timed():
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        launch()
        start.record()
        for _ in range(BATCH):
            launch()
        end.record()
        torch.cuda.synchronize()
        return start.elapsed_time(end) / 1e3 / BATCH

    return statistics.median([timed() for _ in range(ROUNDS + 1)][1:])


def normal(*shape):
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16)


@triton.jit
def product(a, b, bias, c, side, b_down, b_across, GELU: tl.constexpr):
    """A tile of 128 x 256 for each program, in bands of eight rows of tiles."""
    number, band = tl.program_id(0), 8 * (side // 256)
    rows = (number // band * 8 + number % 8) * 128 + tl.arange(0, 128)
    columns = number % band // 8 * 256 + tl.arange(0, 256)
    layers = tl.arange(0, 64)
    a += rows[:, None] * side + layers[None, :]
    b += layers[:, None] * b_down + columns[None, :] * b_across
    sums = tl.zeros((128, 256), tl.float32)
    for _ in range(side // 64):
        sums = tl.dot(tl.load(a), tl.load(b), sums)
        a += 64
        b += 64 * b_down
    if GELU:
        sums += tl.load(bias + columns).to(tl.float32)[None, :]
        sums *= tl.sigmoid(sums * (1.5957691 + 0.07135481 * sums * sums))
    tl.store(c + rows[:, None] * side + columns[None, :], sums.to(tl.bfloat16))


@triton.jit
def attend(q, k, v, out, positions, scale, SIZE: tl.constexpr, CAUSAL: tl.constexpr):
    """128 queries for each program, and 64 keys at a time."""
    head, first = tl.program_id(1) * positions * SIZE, (tl.num_programs(0) - 1 - tl.program_id(0)) * 128
    queries, numbers = first + tl.arange(0, 128), tl.arange(0, SIZE)
    own = head + queries[:, None] * SIZE + numbers[None, :]
    asked = tl.load(q + own)
    greatest, total, sums = tl.full((128,), -1e30, tl.float32), tl.zeros((128,), tl.float32), tl.zeros((128, SIZE), tl.float32)
    end = positions
    if CAUSAL:
        end = first + 128
    for start in range(0, end, 64):
        keys = start + tl.arange(0, 64)
        theirs = head + keys[:, None] * SIZE + numbers[None, :]
        scores = tl.dot(asked, tl.trans(tl.load(k + theirs)))
        if CAUSAL:
            scores = tl.where(keys[None, :] <= queries[:, None], scores, -1e30)
        greater = tl.maximum(greatest, tl.max(scores, 1) * scale)
        weights, shrink = tl.exp2(scores * scale - greater[:, None]), tl.exp2(greatest - greater)
        greatest, total = greater, total * shrink + tl.sum(weights, 1)
        sums = tl.dot(weights.to(tl.bfloat16), tl.load(v + theirs), sums * shrink[:, None])
    tl.store(out + own, (sums / total[:, None]).to(tl.bfloat16))


def products(side, is_transposed, has_gelu):
    a, b, c, d, bias = *(normal(side, side) for _ in range(4)), normal(side)
    b = b.t() if is_transposed else b

    def separately():
        # cuBLAS adds the bias, so one more kernel is enough.
        torch.addmm(bias, a, b, out=c)
        return F.gelu(c, approximate="tanh")

    pytorch = separately if has_gelu else lambda: torch.mm(a, b, out=c)
    grid = (side // 128 * (side // 256),)
    ways = {"cuBLAS and a GELU kernel" if has_gelu else "cuBLAS": pytorch}
    return ways, lambda: (product[grid](a, b, bias, d, side, *b.stride(), has_gelu, num_warps=8, num_stages=3), d)[1]


def attentions(size, is_causal):
    q, k, v, out = (normal(4, 32, 4096, size) for _ in range(4))

    def way(backend):
        def launch():
            with sdpa_kernel(backend):
                return F.scaled_dot_product_attention(q, k, v, is_causal=is_causal)

        return launch

    ways = {"cuDNN": way(SDPBackend.CUDNN_ATTENTION), "FlashAttention": way(SDPBackend.FLASH_ATTENTION)}
    scale = 1.442695 / size**0.5
    return ways, lambda: (attend[32, 128](q, k, v, out, 4096, scale, size, is_causal, num_warps=8, num_stages=3), out)[1]


for kind, size, form in map(str.split, sys.argv[3:]):
    if kind == "attention":
        ways, in_triton = attentions(int(size), form == "causal")
    else:
        ways, in_triton = products(int(size), form == "transposed", kind == "gelu")
    seconds, name = min((median(launch), name) for name, launch in ways.items())
    expected = ways[name]().float()
    assert (in_triton().float() - expected).norm() < 0.01 * expected.norm(), f"Triton's {kind} is wrong"
    print(seconds, name, median(in_triton), sep=",")
