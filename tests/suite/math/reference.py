"""Reads pairs of f64s, and prints the bits of the named function's result for each, rounded to an f64."""

import struct
import sys

from mpmath import mp, mpf

mp.prec = 128


def clamped(x):
    """Beyond this, a function that grows or settles exponentially has the same f64 result, and mpmath is slow."""
    return max(-2000, min(x, 2000))


def gamma(x):
    return mp.nan if x < 0 and mp.isint(x) else mp.gamma(min(x, 2000))


def powf(x, y):
    if x < 0:
        return powf(-x, y) * (-1 if y % 2 else 1) if mp.isint(y) else mp.nan
    return mp.exp(clamped(y * mp.ln(x)))


FUNCTIONS = {
    "rsqrt": lambda x: 1 / mp.sqrt(x),
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "powf": powf,
    "exp": lambda x: mp.exp(clamped(x)),
    "exp2": lambda x: mp.power(2, clamped(x)),
    "exp10": lambda x: mp.power(10, clamped(x)),
    "exp_m1": lambda x: mp.expm1(clamped(x)),
    "log2": lambda x: mp.ln(x) / mp.ln2,
    "ln_1p": mp.log1p,
    "sin_pi": mp.sinpi,
    "cos_pi": mp.cospi,
    "sinh": lambda x: mp.sinh(clamped(x)),
    "cosh": lambda x: mp.cosh(clamped(x)),
    "erfc": lambda x: mp.erfc(clamped(x)),
    "gamma": gamma,
    "ln_gamma": lambda x: mp.inf if x < 0 and mp.isint(x) else mp.loggamma(x).real,
}

name = sys.argv[1]
function = FUNCTIONS.get(name) or getattr(mp, name)
arity = 2 if name in ("powf", "hypot", "atan2") else 1
for pair in struct.iter_unpack("<dd", sys.stdin.buffer.read()):
    result = mp.mpmathify(function(*map(mpf, pair[:arity])))
    print(struct.unpack("<Q", struct.pack("<d", float(mp.nan if result.imag else result.real)))[0])
