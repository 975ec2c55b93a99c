"""Prints the seconds that PyTorch takes for each case, timed as `clock.rs` does. An argument is `case:rows:columns`."""

import statistics
import sys

import torch

ROUNDS, BATCH = map(int, sys.argv[1:3])
torch.backends.cuda.matmul.allow_tf32 = False


def timed(launch):
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    launch()
    start.record()
    for _ in range(BATCH):
        launch()
    end.record()
    torch.cuda.synchronize()
    return start.elapsed_time(end) / 1e3 / BATCH


for case, rows, columns in (argument.split(":") for argument in sys.argv[3:]):
    a, b, c = (torch.rand(int(rows), int(columns), device="cuda") for _ in range(3))
    launch = {"softmax": lambda: torch.softmax(a, 1, out=c), "matmul": lambda: torch.mm(a, b, out=c)}[case]
    print(statistics.median([timed(launch) for _ in range(ROUNDS + 1)][1:]))
