#!/usr/bin/env python3
"""Print sdk/include/tl/math/coefficients.hpp. Needs mpmath; pipe the output through clang-format.

Each polynomial is the shortest Chebyshev interpolant whose error, times its weight in the final
result, is below an eighth of a rounding error.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mpmath as mp

Real = Any  # mpmath has no type stubs
mp.mp.prec = 300


@dataclass(frozen=True)
class Format:
    name: str
    bits: int
    suffix: str
    largest_log: int  # of any finite result of pow
    erfc_end: int  # erfc is zero from here on
    quadrant_bits: int  # sin and cos reduce up to 2^this quarter turns


@dataclass(frozen=True)
class Fit:
    name: str
    comment: str
    function: Callable[[Real], Real]
    interval: tuple[Real, Real]
    weight: Real


def atanh_tail(z: Real) -> Real:
    s = mp.sqrt(z)
    return (2 * mp.atanh(s) - 2 * s - 2 * s**3 / 3) / s**5


def scaled_erfc(q: Real) -> Real:
    a = 3 * (1 + q) / (1 - q)
    return (a + 3) * mp.exp(a * a) * mp.erfc(a)


def fits(form: Format) -> list[Fit]:
    r, angle, s, tiny = mp.mpf("0.35"), mp.mpf("0.79"), mp.mpf("0.1716"), mp.mpf("1e-20")
    return [
        Fit(
            "exp",
            "(e^r - 1 - r) / r^2",
            lambda x: (mp.expm1(x) - x) / x**2,
            (-r, r + tiny**0.5),
            r / 2,
        ),
        Fit(
            "log",
            "(log(1 + f) - f + f^2/2) / f^3",
            lambda f: (mp.log1p(f) - f + f * f / 2) / f**3,
            (mp.mpf("-0.293"), mp.mpf("0.4143")),
            0.1,
        ),
        Fit(
            "atanh",
            "(2 atanh(s) - 2s - 2s^3/3) / s^5, in s^2",
            atanh_tail,
            (tiny, s * s),
            s**4 / 2 * form.largest_log,
        ),
        Fit(
            "sin",
            "(sin(r) - r) / r^3, in r^2",
            lambda z: (mp.sin(mp.sqrt(z)) - mp.sqrt(z)) / z**1.5,
            (tiny, angle**2),
            angle**2 / 2,
        ),
        Fit(
            "cos",
            "(cos(r) - 1 + r^2/2) / r^4, in r^2",
            lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2,
            (tiny, angle**2),
            angle**4,
        ),
        Fit(
            "erf",
            "erf(x) / x - 1, in x^2 up to 1",
            lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
            (tiny, 1),
            1,
        ),
        Fit(
            "erfc",
            "(a + 3) e^(a^2) erfc(a), in (a - 3) / (a + 3)",
            scaled_erfc,
            (-1, mp.mpf(form.erfc_end - 3) / (form.erfc_end + 3)),
            0.5,
        ),
    ]


def shortest(fit: Fit, form: Format) -> list[Real]:
    terms = 2
    while True:
        coefficients, error = mp.chebyfit(fit.function, fit.interval, terms, error=True)
        if error * fit.weight < mp.ldexp(1, -form.bits - 3):
            return list(coefficients)
        terms += 1


def rounded(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +value


def pieces(value: Real, widths: list[int]) -> list[Real]:
    result = []
    for width in widths:
        result.append(rounded(value, width))
        value -= result[-1]
    return result


def declare(name: str, comment: str, values: list[Real], form: Format) -> None:
    digits = 9 if form.suffix else 17
    items = (f"{float(rounded(v, form.bits)):.{digits - 1}e}{form.suffix}" for v in values)
    print(f"  // {comment}\n  static constexpr std::array {name}{{{', '.join(items)}}};")


def main() -> None:
    print("#pragma once\n\n// Made by scripts/fit_polynomials.py. Highest powers come first.\n")
    print("#include <array>\n\nnamespace tl::math {\n\ntemplate <class T>\nstruct Coefficients;")
    for form in Format("float", 24, "F", 89, 11, 12), Format("double", 53, "", 710, 28, 20):
        print(f"\ntemplate <>\nstruct Coefficients<{form.name}> {{")
        for fit in fits(form):
            if fit.name != "log" or form.name == "float":  # in double, atanh is much shorter
                declare(fit.name, fit.comment, shortest(fit, form), form)
        exponent_bits = form.largest_log.bit_length() + 2
        short = form.bits - form.quadrant_bits
        for name, value, widths in (
            ("ln2", mp.log(2), [form.bits - exponent_bits, form.bits]),
            ("half_pi", mp.pi / 2, [short, short, short, form.bits]),
        ):
            comment = "pieces of a sum; all but the last have exact products with small integers"
            declare(name, comment, pieces(value, widths), form)
        declare("two_thirds", "pieces of a sum", pieces(mp.mpf(2) / 3, [form.bits] * 2), form)
        print(f"  static constexpr int quadrant_bits = {form.quadrant_bits};")
        print(f"  static constexpr int erfc_end = {form.erfc_end};\n}};")
    print("\n}  // namespace tl::math")


if __name__ == "__main__":
    main()
