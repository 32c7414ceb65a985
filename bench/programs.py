"""Whole programs: calls from C++, training, starting, and growth with size."""

import math
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from contest import Contest

HERE = Path(__file__).resolve().parent
Command = list[str | Path]


@dataclass
class Figure:
    work: str
    ours: str
    peer: str
    target: str
    is_met: bool


def readable(nanoseconds: float) -> str:
    power = min(3, max(0, int(math.log10(nanoseconds) // 3)))
    return f"{nanoseconds / 1000**power:.3g} {('ns', 'µs', 'ms', 's')[power]}".replace(
        "1e+03", "1000"
    )


def compared(work: str, ours: float, theirs: float, target: float) -> Figure:
    peer = f"{readable(theirs)}, {theirs / ours:.1f}×"
    return Figure(work, readable(ours), peer, f"{target}×", theirs / ours >= target)


def build_torch_calls(contest: Contest) -> Path:
    spec = find_spec("torch")
    assert spec and spec.origin
    torch = Path(spec.origin).parent
    is_wide = b'"avx512"' in contest.host("bench", "1", "--json", "--seconds", "0")
    level, name = ("v4", "AVX512") if is_wide else ("v3", "AVX2")
    program = Path(sys.prefix) / f"torch-calls-{version('torch')}-{name}"
    source = HERE / "torch_calls.cpp"
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        command: Command = [
            "g++",
            "-std=c++20",
            "-O3",
            "-fopenmp",
            f"-march=x86-64-{level}",
            source,
        ]
        command += [f"-DCPU_CAPABILITY={name}", f"-DCPU_CAPABILITY_{name}", "-o", program]
        command += [f"-I{torch}/include", f"-I{torch}/include/torch/csrc/api/include"]
        command += [f"-L{torch}/lib", f"-Wl,-rpath,{torch}/lib", "-ltorch_cpu", "-lc10"]
        subprocess.run(command, check=True)
    return program


def calls(contest: Contest) -> Iterator[Figure]:
    commands: list[Command] = [
        [
            contest.build / "bin/tl-bench-calls",
            str(contest.threads),
            contest.build / "examples/plugins",
        ],
        [build_torch_calls(contest), str(contest.threads)],
    ]
    rounds = [
        [
            np.loadtxt(subprocess.check_output(command).splitlines(), usecols=(1, 2))
            for command in commands
        ]
        for _ in range(contest.rounds)
    ]
    ours, theirs = np.median(rounds, axis=0)
    np.testing.assert_allclose(ours[:, 1], theirs[:, 1], rtol=1e-4)
    yield compared("one op on 8 floats, beside libtorch", ours[0, 0], theirs[0, 0], 10)
    yield compared("the same as a prepared call, beside `add_out`", ours[1, 0], theirs[1, 0], 10)
    yield compared("200 such ops and their gradient", ours[2, 0], theirs[2, 0], 15)
    yield compared(
        "`snake` and its gradient, 1M, beside libtorch by hand", ours[3, 0], theirs[3, 0], 1
    )


def run_measured(command: Command) -> tuple[str, int]:
    """What it prints, and its peak memory in bytes. A child of Python would count Python's."""
    done = subprocess.run(
        ["/usr/bin/time", "-f%M", *command], capture_output=True, text=True, check=True
    )
    return done.stdout, 1024 * int(done.stderr.split()[-1])


def time_epoch(command: Command) -> float:
    """Between the lines that it prints, and so with no loading."""
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        return float(np.median(np.diff([time.perf_counter_ns() for _ in process.stdout])))


def training(contest: Contest) -> Iterator[Figure]:
    def commands(epochs: str) -> list[Command]:
        threads = str(contest.threads)
        return [
            [contest.build / "bin/tl-classifier", "--epochs", epochs, "--threads", threads],
            [sys.executable, "-uB", HERE / "torch_classifier.py", epochs, threads],
        ]

    rounds = [[time_epoch(command) for command in commands("4")] for _ in range(contest.rounds)]
    our_time, their_time = np.median(rounds, axis=0)
    yield compared("a Fashion-MNIST epoch, beside eager PyTorch", our_time, their_time, 1.3)
    printed, (ours, theirs) = zip(*map(run_measured, commands("1")), strict=True)
    assert all(float(re.findall(r"([\d.]+)%", text)[0]) > 82 for text in printed), printed
    peer = f"{theirs / 1e6:.0f} MB, {theirs / ours:.1f}×"
    yield Figure("its peak memory", f"{ours / 1e6:.0f} MB", peer, "3×", theirs > 3 * ours)


def starting(contest: Contest) -> Iterator[Figure]:
    def once() -> int:
        start = time.perf_counter_ns()
        subprocess.check_output([contest.build / "bin/tl-host", "run", "mish(x)", "x=1"])
        return time.perf_counter_ns() - start

    taken = statistics.median(once() for _ in range(51))
    yield Figure("`tl-host run 'mish(x)' x=1`, whole", readable(taken), "", "10 ms", taken < 1e7)
    # Linked, since the archive repeats each template in every object that uses it.
    stripped, archive = contest.folder / "core.so", contest.build / "core/libtl_core.a"
    subprocess.run(
        [
            "g++",
            "-shared",
            "-s",
            "-Wl,--whole-archive",
            archive,
            "-Wl,--no-whole-archive",
            "-o",
            stripped,
        ],
        check=True,
    )
    size = stripped.stat().st_size
    yield Figure(
        "all of `tl::core`, linked and stripped", f"{size / 1e6:.2f} MB", "", "2 MB", size < 2e6
    )


def growth(contest: Contest) -> Iterator[Figure]:
    path = contest.folder / "long.npy"
    for program, *options in (["mish(x)"], ["sum(mish(x) * x)", "--grad", "x"]):
        costs = []
        for millions in (16, 160):
            np.save(path, np.tile(np.linspace(-9, 9, 1 << 20, dtype=np.float32), millions))
            arguments = [program, f"x={path}", *options]
            memory = run_measured([contest.build / "bin/tl-host", "run", *arguments])[1]
            costs.append(np.array([contest.time_host(*arguments, seconds=1), memory]))
        slower, larger = costs[1] / costs[0]
        work = f"`{program}`{' and its gradient' if options else ''}, from 16M to 160M"
        ours = f"{slower:.1f}× the time, {larger:.1f}× the memory"
        yield Figure(work, ours, "", "about 10×", max(slower, larger) < 12)
    path.unlink()
