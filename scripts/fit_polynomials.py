#!/usr/bin/env python3
"""Print sdk/include/tl/math/coefficients.hpp. Needs mpmath; pipe the output through clang-format.

Each polynomial is the shortest Chebyshev interpolant whose error, times its weight in the final
result, is below an eighth of a rounding error, unless its own function says otherwise.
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
    tail_end: int  # the normal distribution's tail is zero from here on
    erf_end: int  # erf rounds to 1 from here on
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


def scaled_tail(a: Real) -> Real:
    return mp.exp(a * a / 2) * mp.erfc(a / mp.sqrt(2)) / 2


def fits(form: Format) -> list[Fit]:
    r, angle, s, tiny = mp.mpf("0.35"), mp.mpf("1.572"), mp.mpf("0.1716"), mp.mpf("1e-20")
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
            "log1p",
            "(log(1 + e) - e) / e^2, for e from 0 to 1",
            lambda e: (mp.log1p(e) - e) / e**2,
            (tiny, 1),
            0.5,
        ),
        Fit(
            "erf",
            "erf(x) / x - 1, in x^2 up to 1",
            lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
            (tiny, 1),
            1,
        ),
    ]


def shortest(fit: Fit, form: Format) -> list[Real]:
    terms = 2
    while True:
        coefficients, error = mp.chebyfit(fit.function, fit.interval, terms, error=True)
        if error * fit.weight < mp.ldexp(1, -form.bits - 3):
            return list(coefficients)
        terms += 1


def chebyshev_nodes(count: int, end: Real) -> list[Real]:
    """From 0 to `end`."""
    return [end * mp.sin(mp.pi * (i + 0.5) / count / 2) ** 2 for i in range(count)]


def shortest_erfc_root(form: Format) -> list[Real]:
    """p(t) whose fourth power is within half a rounding error of erfc(1 + t), by least squares."""

    def samples(count: int) -> list[tuple[Real, Real]]:
        return [(t, mp.root(mp.erfc(1 + t), 4)) for t in chebyshev_nodes(count, form.erf_end - 1)]

    terms = 2
    while True:
        # An error in p counts in proportion to p^3, which spares many terms in the far tail.
        points = samples(4 * terms)
        rows = [[p**3 * t**k for k in range(terms - 1, -1, -1)] for t, p in points]
        solution = list(mp.lu_solve(rows, [p**4 for _, p in points]))
        error = max(abs(mp.polyval(solution, t) ** 4 - p**4) for t, p in samples(500))
        if error < mp.ldexp(1, -form.bits - 2):
            return solution
        terms += 1


def shortest_ratio(form: Format) -> list[list[Real]]:
    """[c], q and p of c q / (a q + p), equal to `scaled_tail` at Chebyshev's nodes in a/(a+3)."""
    reach = form.tail_end / mp.mpf(form.tail_end + 3)

    def nodes(count: int) -> list[Real]:
        return [3 * share / (1 - share) for share in chebyshev_nodes(count, reach)]

    terms = 2
    while True:
        # above(a) = f(a) below(a), where below's highest power is a^terms.
        points = [(a, scaled_tail(a)) for a in nodes(2 * terms)]
        powers = range(terms - 1, -1, -1)
        rows = [[factor * a**k for factor in (1, -f) for k in powers] for a, f in points]
        solution = list(mp.lu_solve(rows, [f * a**terms for a, f in points]))
        above, below = solution[:terms], [1, *solution[terms:]]
        ratios = (mp.polyval(above, a) / mp.polyval(below, a) / scaled_tail(a) for a in nodes(500))
        if max(abs(ratio - 1) for ratio in ratios) < mp.ldexp(1, -form.bits - 1):
            q = [term / above[0] for term in above]
            return [above[:1], q, [b - term for b, term in zip(below, [*q, 0], strict=True)][1:]]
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
    if comment:
        print(f"  // {comment}")
    print(f"  static constexpr std::array {name}{{{', '.join(items)}}};")


def main() -> None:
    print("#pragma once\n\n// Made by scripts/fit_polynomials.py. Highest powers come first.\n")
    print("#include <array>\n\nnamespace tl::math {\n\ntemplate <class T>\nstruct Coefficients;")
    for form in Format("float", 24, "F", 89, 15, 4, 12), Format("double", 53, "", 710, 39, 6, 20):
        print(f"\ntemplate <>\nstruct Coefficients<{form.name}> {{")
        for fit in fits(form):
            if "log" not in fit.name or form.name == "float":  # in double, atanh is much shorter
                declare(fit.name, fit.comment, shortest(fit, form), form)
        declare("erfc_root", "erfc(1 + t)^(1/4), up to erf_end", shortest_erfc_root(form), form)
        for name, values in zip("cqp", shortest_ratio(form), strict=True):
            comment = "e^(a^2/2) times the normal tail beyond a is c q(a) / (a q(a) + p(a))"
            declare(f"tail_{name}", comment if name == "c" else "", values, form)
        exponent_bits = form.largest_log.bit_length() + 2
        short = form.bits - form.quadrant_bits
        for name, value, widths in (
            ("ln2", mp.log(2), [form.bits - exponent_bits, form.bits]),
            ("pi", mp.pi, [short, short, short, form.bits]),
        ):
            comment = "pieces of a sum; all but the last have exact products with small integers"
            declare(name, comment, pieces(value, widths), form)
        declare("two_thirds", "pieces of a sum", pieces(mp.mpf(2) / 3, [form.bits] * 2), form)
        print(f"  static constexpr int quadrant_bits = {form.quadrant_bits};")
        print(f"  static constexpr int erf_end = {form.erf_end};")
        print(f"  static constexpr int tail_end = {form.tail_end};\n}};")
    print("\n}  // namespace tl::math")


if __name__ == "__main__":
    main()
