#!/usr/bin/env python3
"""Time tl-host on a GPU beside PyTorch, and hold each row against its target.

Needs NumPy and PyTorch. Both sides launch calls in batches and wait once for each batch, with the
inputs already on the device and the result's allocation included. Their results are compared first.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import torch
from cases import SCATTER, Array, Case, product, unary, with_gradient

SECONDS = 0.2
TARGETS = {
    "bandwidth": "90% of a copy",
    "product": "within 5% of PyTorch",
    "launch": "half of PyTorch",
}


def cases(side: int) -> dict[str, list[Case]]:
    square = (side, side)
    half = Array(square, "float16")

    def plain(program: str, theirs: str) -> Case:
        return unary(f"`{program}`", program, theirs, *square)

    def added(label: str, x: Array, y: Array) -> Case:
        return Case(f"`x + y`{label}", "x + y", "x + y", {"x": x, "y": y})

    mish = plain("mish(x)", "F.mish(x)")
    softmax = plain("softmax(x)", "x.softmax(-1)")
    rows = {"x": Array(square), "i": Array((side,), below=side)}
    return {
        "bandwidth": [
            plain("relu(x)", "F.relu(x)"),
            plain("gelu(x)", "F.gelu(x, approximate='tanh')"),
            mish,
            added("", Array(square), Array(square)),
            added(", a row", Array(square), Array((side,))),
            added(", float16", half, half),
            plain("sum(x)", "x.sum()"),
            plain("sum(x, axes=0)", "x.sum(0)"),
            plain("sum(x, axes=1)", "x.sum(1)"),
            plain("max(x, axes=1)", "x.amax(1)"),
        ],
        "product": [
            product((side // 2, side // 2), (side // 2, side // 2)),
            product(square, square, "float16"),
            product((side // 4, side // 4), (side // 4, side // 4), "float64"),
            product((side // 16, 128, 128), (side // 16, 128, 128)),
        ],
        "launch": [
            added(", 8 floats", Array((8,)), Array((8,))),
            unary("`x * 2`, 8 floats", "x * 2", "x * 2", 8),
        ],
        "": [
            with_gradient(mish),
            softmax,
            with_gradient(softmax),
            plain("argmax(x, axis=1)", "x.argmax(1)"),
            plain("reshape(transpose(x), shape=-1)", "x.T.reshape(-1)"),
            Case("`take` of rows", "take(x, i)", "x.index_select(0, i)", rows),
            Case(
                "`scatter` of rows",
                SCATTER.format([1]),
                "x.index_add(0, i, u)",
                rows | {"u": Array(square)},
            ),
        ],
    }


class Bench:
    def __init__(self, host: str, device: str, folder: Path) -> None:
        self.host, self.device, self.folder = host, device, folder
        self.file = cache(self.write_file)

    def write_file(self, name: str, array: Array) -> Path:
        path = self.folder / f"{name}{hash(array):x}.npy"
        np.save(path, array.draw(np.random.default_rng(ord(name))))
        return path

    def load(self, path: Path) -> torch.Tensor:
        return torch.from_numpy(np.load(path)).to(self.device)

    def median_ns(self, call: Callable[[], object]) -> float:
        def per_call(calls: int) -> float:
            start = time.perf_counter_ns()
            for _ in range(calls):
                call()
            if self.device != "cpu":
                torch.cuda.synchronize(self.device)
            return (time.perf_counter_ns() - start) / calls

        calls = 1 + int(1e7 / min(per_call(1) for _ in range(5)))
        times: list[float] = []
        end = time.perf_counter() + SECONDS
        while time.perf_counter() < end or len(times) < 5:
            times.append(per_call(calls))
        return statistics.median(times)

    def time_tl(self, case: Case) -> float:
        command = [self.host, "bench", case.program, "--device", self.device, "--json"]
        command += [f"{name}={self.file(name, array)}" for name, array in case.inputs.items()]
        command += ["--seconds", str(SECONDS), "-o", str(self.folder / "tl.npz")]
        if case.backward:
            command += ["--grad", "x", "--cotangent", str(self.file("g", case.inputs["g"]))]
        return float(json.loads(subprocess.check_output(command))["median_ns"])

    def time_torch(self, case: Case) -> tuple[float, int]:
        """Also the bytes that the work must read and write."""
        inputs = {name: self.load(self.file(name, array)) for name, array in case.inputs.items()}
        function = eval(f"lambda: {case.torch}", {"F": torch.nn.functional} | inputs)
        inputs["x"].requires_grad_(case.backward)

        def both_passes() -> dict[str, torch.Tensor]:
            out = function()
            return {"out": out, "grad_x": torch.autograd.grad(out, inputs["x"], inputs["g"])[0]}

        results = both_passes() if case.backward else {"out": function()}
        with np.load(self.folder / "tl.npz") as ours:
            for name, theirs in results.items():
                closeness = 2e-3 if theirs.dtype == torch.float16 else 1e-4
                got = torch.from_numpy(ours[name]).to(self.device)
                torch.testing.assert_close(
                    got, theirs, rtol=0, atol=closeness * theirs.abs().max().item()
                )
        moved = sum(tensor.nbytes for tensor in [*inputs.values(), *results.values()])
        return self.median_ns(both_passes if case.backward else function), moved


def measure(bench: Bench, case: Case, kind: str, copy_speed: float) -> list[str]:
    ours = bench.time_tl(case)
    theirs, moved = bench.time_torch(case)
    share = moved / ours / copy_speed
    met = {"bandwidth": share >= 0.9, "product": ours <= 1.05 * theirs, "launch": ours < theirs / 2}
    cells = [f"{ours / 1000:,.1f}", f"{theirs / 1000:,.1f}", f"{theirs / ours:.2f}"]
    if not kind:
        return [*cells, "", "", ""]
    return [
        *cells,
        f"{share:.0%}" if kind == "bandwidth" else "",
        TARGETS[kind],
        "yes" if met[kind] else "NO",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a pattern for the rows' labels")
    parser.add_argument("--host", default="build/bin/tl-host")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--side", type=int, default=8192, help="of the large, square arrays")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args.host, args.device, Path(folder))
        source = torch.ones(args.side, args.side, device=args.device)
        copy_speed = 2 * source.nbytes / bench.median_ns(source.clone)
        card = "the CPU" if args.device == "cpu" else torch.cuda.get_device_name(args.device)
        print(f"{card}, PyTorch {torch.__version__}; a copy moves {copy_speed:,.0f} GB/s\n")
        print("| work | tl, µs | PyTorch, µs | PyTorch / tl | of a copy | target | met |")
        print("|---|---|---|---|---|---|---|")
        failed = False
        for kind, group in cases(args.side).items():
            for case in (case for case in group if re.search(args.only, case.label)):
                try:
                    cells = measure(bench, case, kind, copy_speed)
                except (AssertionError, RuntimeError, subprocess.CalledProcessError) as error:
                    failed, cells = True, ["failed: " + " ".join(str(error).split())]
                print(f"| {case.label} {case.column} | {' | '.join(cells)} |", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
