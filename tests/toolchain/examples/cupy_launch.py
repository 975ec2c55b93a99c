"""Launches an exported kernel. The arguments are its PTX or cubin, and its interface."""

import json
import struct
import sys

import cupy
import numpy

FORMATS = dict(bool="?", u8="B", i8="b", u16="H", i16="h", u32="I", i32="i", u64="Q", i64="q", f16="e", f32="f", f64="d", ptr="Q")


class KernelPanic(Exception):
    pass


def launch(function, interface, blocks, threads, arguments):
    """`arguments` has a number, a list or a one-dimensional CuPy array for each of the Rust function's parameters."""
    record = cupy.zeros(160, cupy.uint8)
    values = {"panic record": record.data.ptr}
    for name, value in arguments.items():
        if isinstance(value, cupy.ndarray):
            values |= {name: value.data.ptr, f"{name}.len()": len(value)}
        elif isinstance(value, list):
            values |= {f"{name}[{index}]": element for index, element in enumerate(value)}
        else:
            values[name] = value

    packed = bytearray(interface["size"])
    for parameter in interface["parameters"]:
        struct.pack_into("<" + FORMATS[parameter["type"]], packed, parameter["offset"], values[parameter["name"]])
    # CuPy passes a NumPy array of one element by value.
    pieces = [numpy.frombuffer(packed, f"V{it['size']}", 1, it["offset"]).copy() for it in interface["arguments"]]
    function((blocks,), (threads,), tuple(pieces))

    record = record.get().tobytes()
    claimed, number = struct.unpack_from("<II", record)
    if claimed & 1:
        site = next(it for it in interface["panics"] if it["site"] == number)
        reported = [struct.unpack_from("<" + FORMATS[ty], record, 32 + 16 * k)[0] for k, ty in enumerate(site["values"])]
        raise KernelPanic(f"{site['at']}: {site['message'].format(*reported)}")


code, description = sys.argv[1:]
with open(description, encoding="utf-8") as file:
    interface = json.load(file)
function = cupy.RawModule(path=code).get_function(interface["entry"])

x = numpy.arange(1000, dtype=numpy.float32)
arguments = dict(coefficients=[1.0, 2.0, 3.0], degree=2, x=cupy.asarray(x), y=cupy.zeros(1000, cupy.float32))
launch(function, interface, 4, 256, arguments)
assert (arguments["y"].get() == 1 + 2 * x + 3 * x * x).all()
print(f"{code}: y starts with {arguments['y'].get()[:4]}")

try:
    launch(function, interface, 4, 256, arguments | dict(degree=3))
    sys.exit("an index past the coefficients was not caught")
except KernelPanic as panic:
    assert "the len is 3 but the index is 3" in str(panic), panic
    print(f"{code}: the checks still hold: {panic}")
