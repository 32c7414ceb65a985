#!/usr/bin/env python3
"""Time tl-host beside PyTorch on the same data, and print the table of docs/performance.md.

Needs NumPy and PyTorch. The two take turns, each in a process of its own, and both times include
allocating the result. Their results are compared first.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np

OPS = ["softplus", "elu", "mish"]
ELEMENTS = 1 << 20
SECONDS = 0.5


@dataclass(frozen=True)
class Case:
    op: str
    backward: bool
    threads: int
    folder: Path


def median_ns(call: Callable[[], object]) -> float:
    times = []
    end = time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        start = time.perf_counter_ns()
        call()
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times[len(times) // 5 :])


def time_torch(case: Case) -> float:
    import torch

    torch.set_num_threads(case.threads)
    function = getattr(torch.nn.functional, case.op)
    x = torch.from_numpy(np.load(case.folder / "x.npy")).requires_grad_(case.backward)
    upstream = torch.from_numpy(np.load(case.folder / "upstream.npy"))

    def call() -> dict[str, torch.Tensor]:
        out = function(x)
        if not case.backward:
            return {"out": out}
        return {"out": out, "grad_x": torch.autograd.grad(out, x, upstream)[0]}

    with np.load(case.folder / "tl.npz") as ours:
        for name, theirs in call().items():
            np.testing.assert_allclose(ours[name], theirs.detach(), rtol=1e-5, atol=1e-5)
    return median_ns(call)


def time_tl(case: Case, host: Path) -> float:
    command = [str(host), "--threads", str(case.threads), "bench", f"{case.op}(x)", "x=x.npy"]
    command += ["--json", "-o", "tl.npz", "--seconds", str(SECONDS)]
    if case.backward:
        command += ["--grad", "x", "--cotangent", "upstream.npy"]
    return float(json.loads(subprocess.check_output(command, cwd=case.folder))["median_ns"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", default=OPS, help="named alike in tl and PyTorch")
    parser.add_argument("--host", type=Path, default=Path("build/bin/tl-host"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    host = args.host.resolve()

    print("| op | tl, ns/element | PyTorch, ns/element | PyTorch / tl | tl on 1 thread / tl |")
    print("|---|---|---|---|---|")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn")) as peer,
    ):
        random = np.random.default_rng(0)
        for name in "x", "upstream":
            np.save(Path(folder, name), 3 * random.standard_normal(ELEMENTS, np.float32))
        for backward in False, True:
            for op in args.ops:
                case = Case(op, backward, args.threads, Path(folder))
                rounds = [
                    (
                        time_tl(replace(case, threads=1), host),
                        time_tl(case, host),
                        peer.submit(time_torch, case).result(),
                    )
                    for _ in range(args.rounds)
                ]
                single, ours, theirs = np.median(rounds, axis=0) / ELEMENTS
                label = f"`{op}`{' and its gradient' if backward else ''}"
                print(
                    f"| {label} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f} "
                    f"| {single / ours:.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
