"""Taking turns."""

import json
import math
import subprocess
import time
import zlib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

import numpy as np
from cases import Array, Case
from peers import time_peer
from safetensors.numpy import load_file, save_file

Result = TypeVar("Result")


@dataclass
class Row:
    label: str
    column: str
    times: dict[str, list[float]]  # each round's median, in nanoseconds
    copy: float = 0  # of as many bytes as it reads and writes

    def median(self, name: str) -> float:
        """Of its best round: noise only ever adds time."""
        return min(self.times[name])

    @property
    def best_peer(self) -> str:
        return min((name for name in self.times if name != "tl"), key=self.median)

    @property
    def ratio(self) -> float:
        return self.median(self.best_peer) / self.median("tl")


@dataclass
class Contest:
    build: Path
    folder: Path
    threads: int
    rounds: int
    seconds: float
    processes: dict[str, ProcessPoolExecutor] = field(default_factory=dict)
    copies: dict[int, float] = field(default_factory=dict)

    def in_process_of(
        self, peer: str, function: Callable[..., Result], *arguments: object
    ) -> Result:
        if peer not in self.processes:
            self.processes[peer] = ProcessPoolExecutor(1, get_context("spawn"))
        result = self.processes[peer].submit(function, *arguments).result()
        time.sleep(0.03)  # its threads spin for a while
        return result

    def host(self, *arguments: str | Path) -> bytes:
        command: list[str | Path] = [self.build / "bin/tl-host", "--threads", str(self.threads)]
        command += ["--plugins", self.build / "examples/plugins", *arguments]
        return subprocess.check_output(command, cwd=self.folder)

    def time_host(self, *arguments: str | Path, seconds: float = 0) -> float:
        report = self.host("bench", *arguments, "--json", "--seconds", str(seconds or self.seconds))
        return float(json.loads(report)["median_ns"])

    def file(self, name: str, array: Array) -> Path:
        seed = zlib.crc32(f"{name} {array}".encode())
        path = self.folder / f"{seed}.safetensors"
        if not path.exists():
            save_file({name: np.asarray(array.draw(np.random.default_rng(seed)))}, path)
        return path

    def time_copy(self, moved: int) -> float:
        """A threaded memcpy, which reads half of the bytes and writes the other half."""
        if moved not in self.copies:
            source = self.file("x", Array((max(moved // 8, 1),)))
            self.copies[moved] = min(
                self.time_host("concatenate(x)", source) for _ in range(self.rounds)
            )
        return self.copies[moved]

    def run(self, case: Case, peers: list[str]) -> Row:
        files = {name: self.file(name, array) for name, array in case.inputs.items()}
        arguments: list[str | Path] = [case.program, *files.values()]
        if case.backward:
            arguments += ["--grad", "x", "--cotangent", files["g"]]
        ours = self.folder / "ours.safetensors"
        self.host("run", *arguments, "-o", ours)

        row = Row(case.label, case.column, {})
        for turn in range(self.rounds):
            row.times.setdefault("tl", []).append(self.time_host(*arguments))
            for peer in peers:
                task = (peer, case, files, None if turn else ours, self.threads, self.seconds)
                if taken := self.in_process_of(peer, time_peer, *task):
                    row.times.setdefault(peer, []).append(taken)

        read = [
            math.prod(array.shape) * np.dtype(array.dtype).itemsize
            for array in case.inputs.values()
        ]
        written = sum(array.nbytes for array in load_file(ours).values())
        if case.program.startswith("take"):
            read = [written]
        row.copy = self.time_copy(sum(read) + written + read[0] * case.backward)
        return row
