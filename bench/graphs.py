#!/usr/bin/env python3
"""Check and time tl's graphs beside their peers, and print the tables of docs/performance.md.

Needs PyTorch, JAX, ONNX Runtime, onnx and huggingface_hub, and downloads a 90 MB model. Each peer
runs in a process of its own, which ends before tl's turn.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from ops import median_ns

CHAIN = "tanh(swish(x * 1.5 + 0.25) * x + softplus(x))"
WEIGHT = "encoder.layer.2.attention.output.LayerNorm.weight"


@dataclass(frozen=True)
class Setup:
    host: Path
    threads: int
    rounds: int
    folder: Path

    def tl(self, *arguments: str) -> bytes:
        command = [str(self.host), "--threads", str(self.threads), *arguments, "-o", "tl.npz"]
        return subprocess.check_output(command, cwd=self.folder)

    def time_tl(self, *arguments: str) -> float:
        return float(
            json.loads(self.tl("bench", *arguments, "--json", "--seconds", "1"))["median_ns"]
        )

    def load(self, name: str) -> dict[str, np.ndarray]:
        with np.load(self.folder / f"{name}.npz") as archive:
            return dict(archive)


def apart(function: Callable[..., float], *arguments: object) -> float:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def time_chain(setup: Setup, call: Callable[[], list[Any]]) -> float:
    for ours, theirs in zip(setup.load("tl").values(), call(), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=2e-5)
    median_ns(call)
    return median_ns(call)


def time_torch(setup: Setup, backward: bool) -> float:
    import torch
    from torch._inductor.cpu_vec_isa import pick_vec_isa
    from torch.nn.functional import silu, softplus

    assert pick_vec_isa(), "torch.compile would make scalar code here"
    torch.set_num_threads(setup.threads)
    chain = torch.compile(lambda x: torch.tanh(silu(x * 1.5 + 0.25) * x + softplus(x)))
    x = torch.from_numpy(np.load(setup.folder / "x.npy")).requires_grad_(backward)
    g = torch.from_numpy(np.load(setup.folder / "g.npy"))

    def call() -> list[Any]:
        y = chain(x)
        return [y.detach(), *torch.autograd.grad(y, x, g)] if backward else [y]

    return time_chain(setup, call)


def time_jax(setup: Setup, backward: bool) -> float:
    import jax

    def chain(x: Any) -> Any:
        return jax.numpy.tanh(jax.nn.silu(x * 1.5 + 0.25) * x + jax.nn.softplus(x))

    def both(x: Any, g: Any) -> list[Any]:
        y, pull_back = jax.vjp(chain, x)
        return [y, *pull_back(g)]

    compiled = jax.jit(both if backward else lambda x, g: [chain(x)])
    x, g = (jax.device_put(np.load(setup.folder / name)) for name in ("x.npy", "g.npy"))
    return time_chain(setup, lambda: jax.block_until_ready(compiled(x, g)))


def report_chain(setup: Setup) -> None:
    print("| elements | pass | tl, ms | unfused | torch.compile | jax.jit | best peer / tl |")
    print("|---|---|---|---|---|---|---|")
    for millions in (1, 16):
        random = np.random.default_rng(0)
        for name in "xg":
            np.save(setup.folder / name, random.standard_normal(millions << 20, np.float32))
        for backward in (False, True):
            arguments = [CHAIN, "x.npy", *(["--grad", "x", "--cotangent", "g.npy"] * backward)]
            rounds = [
                (
                    setup.time_tl(*arguments, "--no-fuse"),
                    setup.time_tl(*arguments),
                    apart(time_torch, setup, backward),
                    apart(time_jax, setup, backward),
                )
                for _ in range(setup.rounds)
            ]
            unfused, ours, torch, jax = np.median(rounds, axis=0) / 1e6
            print(
                f"| {millions}M | {'both' if backward else 'forward'} | {ours:.2f} | {unfused:.2f} "
                f"| {torch:.2f} | {jax:.2f} | {min(torch, jax) / ours:.1f} |",
                flush=True,
            )


def time_onnxruntime(setup: Setup, model: str) -> float:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = setup.threads
    session = onnxruntime.InferenceSession(model, options)
    tokens = setup.load("tokens")
    np.savez(setup.folder / "peer", *session.run(None, tokens))
    return float(np.median([median_ns(lambda: session.run(None, tokens)) for _ in range(3)]))


def gradient_error(setup: Setup, model: str) -> float:
    """Beside ONNX Runtime's central differences along a few random directions, relatively."""
    import onnx
    import onnxruntime

    random = np.random.default_rng(1)
    upstream = random.standard_normal(setup.load("tl")["last_hidden_state"].shape, np.float32)
    np.save(setup.folder / "g", upstream)
    setup.tl("run", model, "tokens.npz", "--grad", WEIGHT, "--cotangent", "g.npy")
    gradient = setup.load("tl")[f"grad_{WEIGHT}"]

    proto = onnx.load(model)
    stored = next(tensor for tensor in proto.graph.initializer if tensor.name == WEIGHT)
    weight = onnx.numpy_helper.to_array(stored)
    proto.graph.initializer.remove(stored)
    proto.graph.input.append(
        onnx.helper.make_tensor_value_info(WEIGHT, stored.data_type, weight.shape)
    )
    session = onnxruntime.InferenceSession(proto.SerializeToString())

    def loss(step: np.ndarray) -> float:
        output = session.run(None, setup.load("tokens") | {WEIGHT: weight + step})[0]
        return float(np.sum(output.astype(np.float64) * upstream))

    steps = 2e-3 * random.standard_normal((8, weight.size), np.float32)
    differences = np.array([(loss(step) - loss(-step)) / 2 for step in steps])
    return float(np.linalg.norm(steps @ gradient - differences) / np.linalg.norm(differences))


def report_model(setup: Setup) -> None:
    from huggingface_hub import hf_hub_download

    model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    print("| batch | tl, ms | ONNX Runtime | tl / that | largest difference | gradient's error |")
    print("|---|---|---|---|---|---|")
    for batch, length in ((8, 128), (3, 17)):
        random = np.random.default_rng(0)
        np.savez(
            setup.folder / "tokens",
            input_ids=random.integers(1000, 30000, (batch, length)),
            attention_mask=(np.arange(length) < length - np.arange(batch)[:, None]).astype(
                np.int64
            ),
            token_type_ids=np.zeros((batch, length), np.int64),
        )
        rounds = [
            (setup.time_tl(model, "tokens.npz"), apart(time_onnxruntime, setup, model))
            for _ in range(setup.rounds)
        ]
        ours, theirs = np.median(rounds, axis=0) / 1e6
        difference = abs(setup.load("tl")["last_hidden_state"] - setup.load("peer")["arr_0"]).max()
        error = apart(gradient_error, setup, model)
        assert difference < 1e-4 and error < 1e-2, (difference, error)
        print(
            f"| {batch} × {length} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} "
            f"| {difference:.0e} | {error:.0e} |",
            flush=True,
        )


def main() -> None:
    reports = {"chain": report_chain, "model": report_model}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", choices=reports)
    parser.add_argument("--host", type=Path, default=Path("build/bin/tl-host"))
    parser.add_argument("--threads", type=int, default=2, help="JAX always takes every core")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in [args.only] if args.only else reports:
            reports[name](Setup(args.host.resolve(), args.threads, args.rounds, Path(folder)))
            print()


if __name__ == "__main__":
    main()
