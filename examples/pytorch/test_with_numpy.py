"""DLPack on the CPU, against NumPy 2.1 or later: `python3 -m unittest discover examples/pytorch`."""

import gc
import sys
import unittest

import numpy as np
from fused_ops import swiglu


def expected(gate, up):
    gate, up = gate.astype(np.float64), up.astype(np.float64)
    return gate / (1 + np.exp(-gate)) * up


def sample(*shape, dtype=np.float32):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(dtype)


class Legacy:
    """As a library from before DLPack 1 exchanges a tensor."""

    def __init__(self, tensor):
        self.tensor = tensor

    def __dlpack_device__(self):
        return self.tensor.__dlpack_device__()

    def __dlpack__(self, stream=None):
        return self.tensor.__dlpack__()


class Exchange(unittest.TestCase):
    def test_any_strides_go_in(self):
        for dtype, tolerance in (np.float32, 1e-6), (np.float16, 1e-3):
            big = sample(9, 40, dtype=dtype)
            layouts = big[:5, :7], big[4:, 3:24:3], big.T[:5, 2:], np.broadcast_to(big[1, :7], (5, 7)), big[:5, :7].copy()
            for gate in layouts:
                for up in layouts:
                    result = np.from_dlpack(swiglu(gate, up))
                    self.assertEqual(result.dtype, dtype)
                    np.testing.assert_allclose(result, expected(gate, up), rtol=tolerance, atol=1e-7)

    def test_a_strided_result_is_written_in_place_and_nothing_else(self):
        gate, up, big = sample(5, 7), sample(6, 7)[1:], np.zeros((14, 6), np.float32)
        swiglu(gate, up, out=big[::2, 1:].T)
        np.testing.assert_allclose(big[::2, 1:].T, expected(gate, up), rtol=1e-6)
        self.assertFalse(big[1::2].any() or big[:, 0].any())

    def test_empty_and_single_axes(self):
        for gate in np.zeros((0, 3), np.float32), sample(4, 3)[::-1][:1], sample(4, 3)[:, ::-1][:, :1]:
            np.testing.assert_allclose(np.from_dlpack(swiglu(gate, gate)), expected(gate, gate), rtol=1e-6)

    def test_a_result_is_shared_and_outlives_its_producer(self):
        output = swiglu(sample(2, 3), sample(2, 3))
        first, second = np.from_dlpack(output), np.from_dlpack(output)
        output.__dlpack__()  # A capsule that nobody takes.
        del output
        gc.collect()
        first[1, 2] = 77
        self.assertEqual(second[1, 2], 77)

    def test_the_legacy_structure_goes_both_ways(self):
        gate = sample(2, 3)
        np.testing.assert_allclose(np.from_dlpack(Legacy(swiglu(Legacy(gate), gate))), expected(gate, gate), rtol=1e-6)

    def test_capsules_go_in(self):
        gate, out = sample(2, 3), np.zeros((2, 3), np.float32)
        swiglu(gate.__dlpack__(), gate.__dlpack__(max_version=(1, 0)), out=out.__dlpack__())
        np.testing.assert_allclose(out, expected(gate, gate), rtol=1e-6)

    def test_inputs_are_given_back_also_after_an_error(self):
        gate = sample(2, 3)
        before = sys.getrefcount(gate)
        swiglu(gate, gate)
        self.assertRaises(ValueError, swiglu, gate, gate.astype(np.int32))
        self.assertEqual(sys.getrefcount(gate), before)

    def test_each_mistake_is_named_and_writes_nothing(self):
        good, out = sample(4, 4), np.zeros((4, 4), np.float32)
        frozen = out.view()
        frozen.flags.writeable = False
        for message, up, target in [
            ("holds float64, but float32 is needed", good.astype(np.float64), out),
            ("holds complex64, but float32", good.astype(np.complex64), out),
            (r"shape \[16\], but 2 axes", good.ravel(), out),
            ("axis 0 of the tensor runs backwards", good[::-1], out),
            ("differ", good[:2], out),
            ("multiple of 4 bytes", np.frombuffer(bytearray(65), np.float32, 16, 1).reshape(4, 4), out),
            ("read-only", good, frozen),
            ("may overlap itself", good, np.lib.stride_tricks.as_strided(out, strides=(8, 4))),
            ("two arguments lie in the same memory", out.T, out),
        ]:
            with self.subTest(message), self.assertRaisesRegex(ValueError, message):
                swiglu(good, up, out=target)
        self.assertFalse(out.any())
