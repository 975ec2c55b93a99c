"""Times saxpy, softmax and a launch in PyTorch, Triton and Numba. `versus_nvcc --python` runs it.

Each line that it prints has a case, a library, and then seconds or the reason why there are none, parted by tabs.
PyTorch holds the data and the events for all three, which queue their work on the default stream.
"""

import math
import statistics
import sys
import time

LEN, ROWS, COLS, TINY, LAUNCHES, ROUNDS, BATCH = map(int, sys.argv[1:])
A = 2.0


# A library gives a saxpy and a softmax. Each takes tensors, and gives a launcher for each setting that is worth trying.
def pytorch():
    def saxpy(x, y):
        return [lambda: y.add_(x, alpha=A)]

    def softmax(a, b):
        return [lambda: torch.softmax(a, 1, out=b)]

    return saxpy, softmax


def triton_kernels():
    # Triton looks a kernel's names up among the globals.
    global tl
    import triton
    import triton.language as tl

    @triton.jit
    def saxpy_kernel(a, x, y, n, BLOCK: tl.constexpr):
        i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        inside = i < n
        tl.store(y + i, tl.load(y + i, mask=inside) + a * tl.load(x + i, mask=inside), mask=inside)

    # As Triton is meant to be used, this holds a row in registers and so reads it once. Ours reads it three times.
    @triton.jit
    def softmax_kernel(a, b, cols, BLOCK: tl.constexpr):
        j = tl.arange(0, BLOCK)
        i = tl.program_id(0) * cols + j
        row = tl.load(a + i, mask=j < cols, other=-1e30)
        powers = tl.exp(row - tl.max(row, 0))
        tl.store(b + i, powers / tl.sum(powers, 0), mask=j < cols)

    def saxpy(x, y):
        def launcher(block):
            n = len(y)
            kernel = saxpy_kernel[(triton.cdiv(n, block),)]
            return lambda: kernel(A, x, y, n, BLOCK=block)

        return [launcher(block) for block in (1024, 512)]

    def softmax(a, b):
        kernel, block = softmax_kernel[(ROWS,)], triton.next_power_of_2(COLS)
        return [lambda warps=warps: kernel(a, b, COLS, BLOCK=block, num_warps=warps) for warps in (4, 2)]

    return saxpy, softmax


def numba_kernels():
    global cuda, float32
    import numpy

    # numba-cuda still refers to this alias, which NumPy has removed.
    numpy.row_stack = numpy.vstack
    from numba import cuda, float32

    @cuda.jit
    def saxpy_kernel(a, x, y):
        i = cuda.grid(1)
        if i < y.size:
            y[i] += a * x[i]

    # Our algorithm: a warp for each row.
    @cuda.jit
    def softmax_kernel(a, b):
        row, lane, cols = cuda.grid(1) // 32, cuda.threadIdx.x % 32, a.shape[1]
        top = float32(-1e30)
        for j in range(lane, cols, 32):
            top = max(top, a[row, j])
        for step in range(5):
            top = max(top, cuda.shfl_xor_sync(0xFFFFFFFF, top, 16 >> step))
        total = float32(0)
        for j in range(lane, cols, 32):
            total += math.exp(a[row, j] - top)
        for step in range(5):
            total += cuda.shfl_xor_sync(0xFFFFFFFF, total, 16 >> step)
        scale = float32(1) / total
        for j in range(lane, cols, 32):
            b[row, j] = math.exp(a[row, j] - top) * scale

    def launchers(kernel, threads, *args):
        args = [cuda.as_cuda_array(arg, sync=False) if torch.is_tensor(arg) else arg for arg in args]
        configured = [kernel[math.ceil(threads / block), block] for block in (256, 128, 512, 1024)]
        return [lambda kernel=kernel: kernel(*args) for kernel in configured]

    def saxpy(x, y):
        return launchers(saxpy_kernel, len(y), numpy.float32(A), x, y)

    def softmax(a, b):
        return launchers(softmax_kernel, ROWS * 32, a, b)

    return saxpy, softmax


def on_gpu(launch):
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    # While this one runs, the rest are queued.
    launch()
    start.record()
    for _ in range(BATCH):
        launch()
    end.record()
    torch.cuda.synchronize()
    return start.elapsed_time(end) / 1e3 / BATCH


def on_host(launch):
    start = time.perf_counter()
    for _ in range(LAUNCHES):
        launch()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / LAUNCHES


def median(timer, launch):
    return statistics.median([timer(launch) for _ in range(ROUNDS + 1)][1:])


def random(*shape):
    return torch.rand(shape, device="cuda") * 2 - 1


def check(launch, result, expected):
    launch()
    torch.cuda.synchronize()
    torch.testing.assert_close(result, expected, rtol=1e-4, atol=1e-6)


def checked_saxpy(saxpy, n):
    x, y = random(n), random(n)
    launchers = saxpy(x, y)
    check(launchers[0], y, y + A * x)
    return launchers


def time_saxpy(saxpy, _):
    return min(median(on_gpu, launch) for launch in checked_saxpy(saxpy, LEN))


def time_softmax(_, softmax):
    a, b = random(ROWS, COLS), random(ROWS, COLS)
    launchers = softmax(a, b)
    check(launchers[0], b, a.exp() / a.exp().sum(1, keepdim=True))
    return min(median(on_gpu, launch) for launch in launchers)


def time_launch(saxpy, _):
    return median(on_host, checked_saxpy(saxpy, TINY)[0])


def main():
    global torch
    for library, load in [("PyTorch", pytorch), ("Triton", triton_kernels), ("Numba", numba_kernels)]:
        kernels = None
        for case, measure in [("saxpy", time_saxpy), ("softmax", time_softmax), ("launch", time_launch)]:
            try:
                import torch

                kernels = kernels or load()
                result = measure(*kernels)
            except ModuleNotFoundError as error:
                result = f"{error.name} is not installed"
            except Exception as error:
                result = "failed: " + " ".join(f"{type(error).__name__}: {error}".split())[:300]
            print(case, library, result, sep="\t", flush=True)


main()
