"""Makes the Rust kernel a PyTorch operator, checks it against the eager operators that it fuses, and times both."""

import statistics

import fused_ops
import torch
import torch.nn.functional as F
from torch.utils.dlpack import to_dlpack

# `torch.library.custom_op` is shorter, but each call of it takes much longer.
library = torch.library.Library("fused_ops", "DEF")
library.define("swiglu(Tensor gate, Tensor up) -> Tensor")
swiglu = torch.ops.fused_ops.swiglu.default


def run(gate, up, stream=0):
    out = gate.new_empty(gate.shape)
    fused_ops.swiglu(to_dlpack(gate), to_dlpack(up), out=to_dlpack(out), stream=stream)
    return out


def run_on_gpu(gate, up):
    with torch.cuda.device(index := gate.get_device()):
        return run(gate, up, torch.cuda.current_stream(index).cuda_stream)


library.impl("swiglu", run, "CPU")
library.impl("swiglu", run_on_gpu, "CUDA")
torch.library.register_fake(swiglu, lambda gate, up: gate.new_empty(gate.shape), lib=library)


def eager(gate, up):
    return F.silu(gate) * up


def microseconds(operator, *arguments):
    """The median of 15 rounds of 20 calls, by the GPU's clock."""

    def one_round():
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        for _ in range(20):
            operator(*arguments)
        end.record()
        end.synchronize()
        return start.elapsed_time(end) * 1000 / 20

    return statistics.median(one_round() for _ in range(15))


def check(device):
    for dtype in torch.float32, torch.float16, torch.bfloat16:
        gate, up = torch.randn(333, 2 * 1001, device=device, dtype=dtype).chunk(2, dim=1)
        for arguments in (gate, up), (gate.t(), up.t()), (gate, up[:1].expand_as(gate)):
            expected = eager(*(it.float() for it in arguments)).to(dtype)
            torch.testing.assert_close(swiglu(*arguments), expected)
            torch.testing.assert_close(torch.from_dlpack(fused_ops.swiglu(*arguments)), expected)
    torch.library.opcheck(swiglu, (gate, up))


def check_streams():
    """The input is not ready when the operator is called, so only the right stream gives the right result."""
    x, first, second = torch.zeros(512, 512, device="cuda"), torch.cuda.Stream(), torch.cuda.Stream()
    expected = eager(x + 3, x + 3)
    torch.cuda.synchronize()
    with torch.cuda.stream(first):
        torch.cuda._sleep(200_000_000)
        x += 3
        in_theirs, in_ours = swiglu(x, x), fused_ops.swiglu(x, x, stream=first.cuda_stream)
        assert not first.query(), "the operator has waited for the GPU"
    with torch.cuda.stream(second):
        torch.testing.assert_close(torch.from_dlpack(in_ours), expected)
    first.synchronize()
    torch.testing.assert_close(in_theirs, expected)


if __name__ == "__main__":
    check("cpu")
    if not torch.cuda.is_available():
        print("It matches on the CPU. Skipped the rest: it needs a GPU.")
        raise SystemExit
    check("cuda")
    check_streams()
    print(f"It matches. On {torch.cuda.get_device_name()}, in microseconds:\n")
    print("| rows × columns | type | eager | fused | fused / eager |\n| --- | --- | --: | --: | --: |")
    for rows, dtype in (8192, torch.float32), (8192, torch.bfloat16), (512, torch.bfloat16), (1, torch.bfloat16):
        # The two halves of one projection, as in Llama's feed-forward layer.
        halves = torch.randn(rows, 2 * 14336, device="cuda", dtype=dtype).chunk(2, dim=1)
        theirs, ours = microseconds(eager, *halves), microseconds(swiglu, *halves)
        print(f"| {rows} × 14336 | {str(dtype).removeprefix('torch.')} | {theirs:.0f} | {ours:.0f} | {ours / theirs:.2f} |")
