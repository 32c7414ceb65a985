#!/usr/bin/env python3
"""Time tl-host beside PyTorch on the same data, and print the table of docs/performance.md.

Needs NumPy and PyTorch. The two take turns, each in a process of its own, and both times include
allocating the result. Their results are compared first.
"""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from cases import CASES, Case

SECONDS = 0.3


def median_ns(call: Callable[[], object]) -> float:
    times: list[int] = []
    end = time.perf_counter() + SECONDS
    while time.perf_counter() < end or len(times) < 5:
        start = time.perf_counter_ns()
        call()
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times[len(times) // 5 :])


def time_torch(case: Case, threads: int, folder: Path) -> float:
    import torch

    torch.set_num_threads(threads)
    inputs = {name: torch.from_numpy(np.load(folder / f"{name}.npy")) for name in case.inputs}
    function = eval(f"lambda: {case.torch}", {"torch": torch, "F": torch.nn.functional} | inputs)
    inputs["x"].requires_grad_(case.backward)

    def call() -> dict[str, torch.Tensor]:
        out = function()
        if not case.backward:
            return {"out": out}
        return {"out": out, "grad_x": torch.autograd.grad(out, inputs["x"], inputs["g"])[0]}

    with np.load(folder / "tl.npz") as ours:
        for name, result in call().items():
            theirs = result.detach().numpy()
            np.testing.assert_allclose(ours[name], theirs, rtol=0, atol=1e-5 * abs(theirs).max())
    return median_ns(call)


def time_tl(case: Case, threads: int, folder: Path, host: Path) -> float:
    command = [str(host), "--threads", str(threads), "bench", case.program]
    command += [f"{name}.npy" for name in case.inputs]
    command += ["--json", "-o", "tl.npz", "--seconds", str(SECONDS)]
    if case.backward:
        command += ["--grad", "x", "--cotangent", "g.npy"]
    return float(json.loads(subprocess.check_output(command, cwd=folder))["median_ns"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a pattern for the rows' labels")
    parser.add_argument("--host", type=Path, default=Path("build/bin/tl-host"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    host = args.host.resolve()

    print("| work | tl, µs | PyTorch, µs | PyTorch / tl | tl on 1 thread / tl |")
    print("|---|---|---|---|---|")
    with (
        tempfile.TemporaryDirectory() as name,
        ProcessPoolExecutor(1, get_context("spawn")) as peer,
    ):
        folder = Path(name)
        for case in (case for case in CASES if re.search(args.only, case.label)):
            random = np.random.default_rng(0)
            for input_name, array in case.inputs.items():
                np.save(folder / input_name, array.draw(random))
            rounds = [
                (
                    time_tl(case, 1, folder, host),
                    time_tl(case, args.threads, folder, host),
                    peer.submit(time_torch, case, args.threads, folder).result(),
                )
                for _ in range(args.rounds)
            ]
            single, ours, theirs = np.median(rounds, axis=0) / 1000
            print(
                f"| {case.label} | {ours:,.0f} | {theirs:,.0f} | {theirs / ours:.1f} "
                f"| {single / ours:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
