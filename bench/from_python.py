"""The Python package. Each function runs in a process of its own."""

import os
import timeit
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from contest import Contest
from peers import median_ns
from programs import Figure, compared, readable


def small_call() -> float:
    import tlops

    names = {"ops": tlops.load(), "x": np.ones(8, np.float32)}
    return (
        float(np.median(timeit.repeat("ops.mish(x)", globals=names, number=10_000, repeat=31)))
        * 1e5
    )


def mish_in_torch(is_ours: bool, is_between_others: bool, seconds: float) -> float:
    os.environ["OMP_PROC_BIND"] = "true"
    import tlops.torch
    import torch

    mish = tlops.torch.load().mish if is_ours else torch.nn.functional.mish
    x, g = 3 * torch.randn(2, 1 << 20)
    x = x.clone().requires_grad_()

    def both(function: Callable[..., torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        y = function(x * 2) + 1 if is_between_others else function(x)
        return y, torch.autograd.grad(y, x, g)[0]

    torch.testing.assert_close(both(mish), both(torch.nn.functional.mish), rtol=1e-4, atol=1e-4)
    return median_ns(partial(both, mish), seconds)


def from_python(contest: Contest) -> Iterator[Figure]:
    taken = contest.in_process_of("tlops", small_call)
    yield Figure("`ops.mish(x)` on 8 floats, from NumPy", readable(taken), "", "1 µs", taken < 1000)
    for is_between_others in False, True:
        rounds = [
            [
                contest.in_process_of(
                    name, mish_in_torch, name != "torch", is_between_others, 5 * contest.seconds
                )
                for name in ("tlops.torch", "torch")
            ]
            for _ in range(contest.rounds)
        ]
        work = "`mish` and its gradient in PyTorch, 1M, beside its own"
        ours, theirs = np.min(rounds, axis=0)
        figure = compared(work, ours, theirs, 3)
        if is_between_others:
            figure.work, figure.target = "the same, between two of PyTorch's ops", ""
        yield figure
