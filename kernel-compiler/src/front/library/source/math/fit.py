#!/usr/bin/env python3
"""Writes fitted.rs: the polynomials of the math functions, and their constants in more than one word. It needs mpmath.

Each polynomial has the fewest terms that meet its tolerance. Its coefficients are rounded one at a time, and after each
the rest are fitted again to make up for it.
"""

import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from mpmath import mp, mpf
from mpmath import asin, atan, atanh, cos, cospi, erf, erfc, exp, expm1, gamma, ln, log1p, loggamma, pi
from mpmath import sin, sinh, sinpi, sqrt, tan, tanh

mp.dps = 90
DIGITS = {"f32": 24, "f64": 53}
# An f64 whose low word is zero fits in a GPU's instruction. Any other takes two more instructions to load.
SHORT_DIGITS = 21
POINTS = 160
REWEIGHTINGS = 6


@dataclass
class Series:
    name: str
    doc: str
    function: Callable
    interval: tuple
    # What an error in the polynomial is multiplied by, to give the relative error of the math function.
    weight: Callable
    # The limit on that relative error, in units of 2^-digits, which is between half an ULP and one.
    tolerance: float
    leading: tuple = ()


def rounded(value, digits, rounding="n"):
    return mp.fadd(value, 0, prec=digits, rounding=rounding)


def parts(value, digits, count):
    """Positive numbers that add up to the value. Subtracting a zero multiple of each keeps the sign of a zero."""
    first = rounded(value, digits, "d" if count > 1 else "n")
    return [first] + (parts(value - first, digits, count - 1) if count > 1 else [])


def odd(name, function, end, tolerance):
    ratio = lambda s: function(sqrt(s)) / sqrt(s)
    doc = f"`{name}(x) / x - 1`, in `x²`"
    return Series(name, doc, lambda s: ratio(s) - 1, (0, end**2), lambda s: 1 / ratio(s), tolerance, (0,))


def power(name, base, leading):
    end = 0.3475 / ln(base)
    return Series(name, f"`{name}(x)`", lambda x: base**x, (-end, end), lambda x: base**-x, 0.2, leading)


def atanh_tail(s):
    return (2 * atanh(sqrt(s) / 2) / sqrt(s) - 1) / s


def logarithm(ty, name, low, high):
    if ty == "f32":
        tail = lambda x: (log1p(x) - x) / x**2
        return Series(name, "`(ln(1 + x) - x) / x²`", tail, (low, high), lambda x: x**2 / log1p(x), 0.45, (-0.5,))
    return Series(name, "`(2 atanh(x / 2) - x) / x³`, in `x²`", atanh_tail, (0, (2 * high / (2 + high)) ** 2), abs, 0.1)


def all_series(ty):
    pick = lambda single, double: single if ty == "f32" else double
    if ty == "f64":
        yield from [power("exp", mp.e, (1, 1)), power("exp2", mpf(2), (1,)), power("exp10", mpf(10), (1,))]
    ratio = lambda x: expm1(x) / x
    doc = "`(e^x - 1) / x - 1`"
    yield Series("exp_m1", doc, lambda x: ratio(x) - 1, (-0.43, 0.41), lambda x: 1 / ratio(x), 0.2, (0, 0.5))
    yield odd("sinh", sinh, 1, 0.5)
    yield odd("tanh", tanh, 0.6, pick(0.9, 0.3))

    yield logarithm(ty, "ln", -0.293, 0.4143)
    yield logarithm(ty, "ln_1p", -0.25, 0.5)
    # A power multiplies the error of its logarithm by up to this.
    gain = pick(88, 709)
    doc, tail = "`(2 atanh(x / 2) - x - x³ / 12) / x⁵`, in `x²`", lambda s: (atanh_tail(s) - mpf(1) / 12) / s
    yield Series("wide_ln", doc, tail, (0, 0.1178), lambda s: gain * s**2, 0.3)

    yield odd("sin", sin, 0.79, 0.3)
    cosine = lambda s: cos(sqrt(s))
    yield Series("cos", "`cos(x)`, in `x²`", cosine, (0, 0.79**2), lambda s: 1 / cosine(s), 0.3, (1, -0.5))
    yield odd("tan", tan, pick(0.79, 0.7855), 0.4)
    ratio, high = lambda s: sinpi(sqrt(s)) / sqrt(s), parts(pi, DIGITS[ty], 2)[0]
    doc = "`sin(πx) / x` less the first part of π, in `x²`"
    yield Series("sin_pi", doc, lambda s: ratio(s) - high, (0, 1 / 16), lambda s: 1 / ratio(s), 0.3)
    cosine = lambda s: cospi(sqrt(s))
    yield Series("cos_pi", "`cos(πx)`, in `x²`", cosine, (0, 1 / 16), lambda s: 1 / cosine(s), pick(0.2, 0.6), (1,))
    yield odd("asin", asin, 0.56, 0.4)
    yield odd("atan", atan, 1, 0.4)

    if ty == "f32":
        ratio = lambda s: erf(sqrt(s)) / sqrt(s)
        yield Series("erf", "`erf(x) / x - 1`, in `x²`", lambda s: ratio(s) - 1, (0, 1), lambda s: 1 / ratio(s), 0.5)
        yield Series("erf_tail", "`log2(erfc(x))`", lambda x: mp.log(erfc(x), 2), (1, 4), erfc, 0.5)
    else:
        exponent = lambda x: -ln(erfc(x)) / x - 1
        yield Series("erf", "`-ln(erfc(x)) / x - 1`", exponent, (0, 6), lambda x: x * erfc(x) / erf(x), 0.25)
    pole, end = pick((2, 10.1), (4, 27.3))
    scaled = lambda x: (1 + 2 * x) * exp(x * x) * erfc(x) - 1
    doc = f"`(1 + 2x) exp(x²) erfc(x) - 1`, in `x / (x + {pole}) - 1/2`"
    interval = (-0.5, end / (end + pole) - 0.5)
    yield Series("erfc", doc, lambda t: scaled(pole * (0.5 + t) / (0.5 - t)), interval, lambda t: 1, 0.5)

    slope = lambda x: (1 / gamma(1 + x) - 1) / x
    yield Series("recip_gamma", "`(1 / Γ(1 + x) - 1) / x`", slope, (-0.5, 0.5), lambda x: 1 / slope(x), 0.5)
    slope = lambda x: loggamma(2 + x) / x
    yield Series("ln_gamma", "`ln Γ(2 + x) / x`", slope, (-0.5, 0.5), lambda x: 1 / slope(x), 0.7)
    rest = lambda x: x * (loggamma(x) - (x - 0.5) * ln(x) + x - ln(2 * pi) / 2)
    doc = "`x (ln Γ(x) - (x - 1/2) ln x + x - ln(2π) / 2)`, in `1 / x²`"
    yield Series("stirling", doc, lambda s: rest(1 / sqrt(s)), (0, 0.16), sqrt, 0.2)


class Fit:
    """Weighted least squares, of which some coefficients may be pinned."""

    def __init__(self, coefficients, covariance):
        self.coefficients, self.covariance = coefficients, covariance

    @staticmethod
    def of(points, emphasis, count):
        moments, right = [0] * (2 * count - 1), [0] * count
        for (x, y, weight), factor in zip(points, emphasis):
            term = factor * weight**2
            for n in range(len(moments)):
                moments[n] += term
                if n < count:
                    right[n] += term * y
                term *= x
        covariance = (mp.matrix([moments[n : n + count] for n in range(count)]) ** -1).tolist()
        return Fit([mp.fdot(row, right) for row in covariance], covariance)

    def pinned(self, index, value):
        pivot = self.covariance[index]
        gains = [row[index] / pivot[index] for row in self.covariance]
        coefficients = [c + gain * (value - self.coefficients[index]) for c, gain in zip(self.coefficients, gains)]
        coefficients[index] = mpf(value)
        covariance = [[a - gain * b for a, b in zip(row, pivot)] for row, gain in zip(self.covariance, gains)]
        covariance[index] = [0] * len(pivot)
        return Fit(coefficients, covariance)

    def errors(self, points):
        return [abs(weight * (mp.polyval(self.coefficients[::-1], x) - y)) for x, y, weight in points]


def minimax(series, points, count, tolerance):
    """Lawson's method: least squares, with ever more emphasis where the error is large. `None` if it is too large."""
    emphasis = [1] * len(points)
    for _ in range(REWEIGHTINGS):
        fit = Fit.of(points, emphasis, count)
        for index, value in enumerate(series.leading):
            fit = fit.pinned(index, value)
        errors = fit.errors(points)
        if max(errors) > 4 * tolerance:
            return None
        emphasis = [factor * (error / tolerance + 0.05) for factor, error in zip(emphasis, errors)]
    return fit if max(errors) <= tolerance else None


def coefficients(series, ty):
    low, high = map(mpf, series.interval)
    nodes = [low + (high - low) * (1 + cospi((n + mpf(0.5)) / POINTS)) / 2 for n in range(POINTS)]
    points = [(x, series.function(x), series.weight(x)) for x in nodes]
    unit = mpf(2) ** -DIGITS[ty]
    tolerance, first = series.tolerance * unit, len(series.leading)
    fit = next(filter(None, (minimax(series, points, count, tolerance) for count in range(first + 1, 40))))
    end = len(fit.coefficients)
    while ty == "f64":
        shorter = fit.pinned(end - 1, rounded(fit.coefficients[end - 1], SHORT_DIGITS))
        if max(shorter.errors(points)) > tolerance:
            break
        fit, end = shorter, end - 1
    for index in range(first, end):
        fit = fit.pinned(index, rounded(fit.coefficients[index], DIGITS[ty]))
    return fit.coefficients, max(fit.errors(points)) / unit


def literal(value, ty):
    """The shortest that reads back as the value."""
    texts = (repr(float(f"{float(value):.{places}e}")) for places in range(17))
    return next(text for text in texts if rounded(mpf(text), DIGITS[ty]) == value)


def wrapped(items, indent):
    return textwrap.fill(" ".join(f"{item}," for item in items), 120, initial_indent=indent, subsequent_indent=indent)


def series_item(series, ty):
    values, error = coefficients(series, ty)
    low, high = (f"{float(end):.4g}" for end in series.interval)
    return f"""impl {ty} {{
    /// Approximates {series.doc}, from {low} to {high}, adding up to {float(error):.2f} ULP.
    fn __{series.name}_series(self) -> {ty} {{
        intrinsics::polynomial(self, [
{wrapped((literal(value, ty) for value in values), " " * 12)}
        ])
    }}
}}"""


def constants_item(ty):
    pairs = {"LN_2": ln(2), "LOG2_E": 1 / ln(2), "LOG2_10": ln(10) / ln(2), "LOG10_2": ln(2) / ln(10)}
    pairs |= {"LOG10_E": 1 / ln(10), "TWELFTH": mpf(1) / 12, "PI": pi}
    constants = [(name, value, 2) for name, value in pairs.items()] + [("HALF_PI", pi / 2, 3)]
    lines = [
        f"    const __{name}: ({', '.join([ty] * count)}) = "
        f"({', '.join(literal(part, ty) for part in parts(value, DIGITS[ty], count))});"
        for name, value, count in constants
    ]
    return "\n".join(["// Each constant is the sum of its parts, which are positive.", f"impl {ty} {{", *lines, "}"])


def two_over_pi_item(words=20):
    with mp.workprec(64 * words + 64):
        bits = int(mp.ldexp(2 / pi, 64 * (words - 1)))
    table = wrapped((f"0x{bits >> 64 * n & 2**64 - 1:016x}" for n in reversed(range(words))), " " * 4)
    doc = "/// The bits of 2/π, with the point after the first word."
    return f"{doc}\nconst TWO_OVER_PI: [u64; {words}] = [\n{table}\n];"


if __name__ == "__main__":
    items = ["//! Polynomials and constants, generated by `fit.py`. Edit that script, and run it.", two_over_pi_item()]
    for ty in DIGITS:
        items += [constants_item(ty)] + [series_item(series, ty) for series in all_series(ty)]
    Path(__file__).with_name("fitted.rs").write_text("\n\n".join(items) + "\n")
