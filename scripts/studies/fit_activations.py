#!/usr/bin/env python3
"""Prints the minimax coefficients in the activations, lowest power first, with the largest error of each fit."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]


def fit(x: Array, y: Array, weight: Array, powers: range, divisor_powers: range = range(0)) -> str:
    """Lawson's algorithm: least squares, with more say each time for the points that fit worst."""
    above = np.power.outer(x, np.array(powers))
    below = np.power.outer(x, np.array(divisor_powers))
    terms = np.hstack([above, -y[:, None] * below])
    say, divisor = np.ones_like(x), np.ones_like(x)
    for _ in range(500):
        rows = np.sqrt(say) * weight / divisor
        sizes = abs(terms * rows[:, None]).max(axis=0)
        found = np.linalg.lstsq(terms * rows[:, None] / sizes, y * rows, rcond=None)[0] / sizes
        divisor = 1 + below @ found[len(powers) :]
        errors = abs(above @ found[: len(powers)] / divisor - y) * weight
        say = say * errors / (say @ errors)
    return ", ".join(f"{value:.9g}" for value in found) + f" (error {errors.max():.1e})"


def main() -> None:
    x = np.linspace(0, 1, 400)
    for count in (4, 5):
        print("2^x on [0, 1]:", fit(x, 2**x, 2**-x, range(count)))

    x = np.linspace(0.01, 5, 500)
    tail = np.array([math.erfc(value / math.sqrt(2)) / 2 for value in x])
    slope = tail * (1 - tail) * np.maximum(x, 1)  # from an error in the logit to one in gelu, over min(x, 1)
    for count in (3, 5):
        print("gelu's logit, odd:", fit(x, np.log(1 / tail - 1), slope, range(1, 2 * count, 2)))

    x = np.linspace(0.001, 7, 900)
    print("tanh, odd over 1 + even:", fit(x, np.tanh(x), 1 / np.tanh(x), range(1, 8, 2), range(2, 7, 2)))


if __name__ == "__main__":
    main()
