"""A whole ONNX model beside ONNX Runtime. It downloads 90 MB."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from contest import Contest
from peers import Arrays, median_ns, onnx_session
from programs import Figure, readable

WEIGHT = "encoder.layer.2.attention.output.LayerNorm.weight"
SECONDS = 1


def time_onnxruntime(path: str, tokens: Arrays, threads: int) -> tuple[float, np.ndarray]:
    session = onnx_session(path, threads)
    return median_ns(lambda: session.run(None, tokens), SECONDS), session.run(None, tokens)[0]


def gradient_error(path: str, tokens: Arrays, upstream: np.ndarray, gradient: np.ndarray) -> float:
    """Relative to ONNX Runtime's central differences, along a few random directions."""
    import onnx

    model = onnx.load(path)
    stored = next(tensor for tensor in model.graph.initializer if tensor.name == WEIGHT)
    weight = onnx.numpy_helper.to_array(stored)
    model.graph.input.append(
        onnx.helper.make_tensor_value_info(WEIGHT, stored.data_type, weight.shape)
    )
    model.graph.initializer.remove(stored)
    session = onnx_session(model.SerializeToString(), 0)

    def loss(step: np.ndarray) -> float:
        output = session.run(None, tokens | {WEIGHT: weight + step})[0]
        return float(np.sum(output.astype(np.float64) * upstream))

    steps = 2e-3 * np.random.default_rng(1).standard_normal((8, weight.size), np.float32)
    differences = np.array([(loss(step) - loss(-step)) / 2 for step in steps])
    return float(np.linalg.norm(steps @ gradient - differences) / np.linalg.norm(differences))


def minilm(contest: Contest) -> Iterator[Figure]:
    from huggingface_hub import hf_hub_download

    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    for batch, length, limit in ((8, 128, 1.3), (3, 17, 0)):
        random = np.random.default_rng(0)
        tokens: Arrays = {
            "input_ids": random.integers(1000, 30000, (batch, length)),
            "attention_mask": (np.arange(length) + np.arange(batch)[:, None] < length).astype(
                np.int64
            ),
            "token_type_ids": np.zeros((batch, length), np.int64),
        }
        arguments: list[str | Path] = [path, *(f"{name}.npy" for name in tokens)]
        upstream = random.standard_normal((batch, length, 384), np.float32)
        for name, array in (tokens | {"g": upstream}).items():
            np.save(contest.folder / name, array)
        rounds = []
        for _ in range(contest.rounds):
            taken, want = contest.in_process_of(
                "onnxruntime", time_onnxruntime, path, tokens, contest.threads
            )
            rounds.append((contest.time_host(*arguments, seconds=SECONDS), taken))
        ours, theirs = np.median(rounds, axis=0)
        work = f"all-MiniLM-L6-v2, {batch} × {length} tokens, beside ONNX Runtime"
        target = f"{1 / limit:.2f}×" if limit else ""
        yield Figure(
            work,
            readable(ours),
            f"{readable(theirs)}, {theirs / ours:.2f}×",
            target,
            not limit or ours <= limit * theirs,
        )

        contest.host("run", *arguments, "--grad", WEIGHT, "--cotangent", "g.npy", "-o", "ours.npz")
        with np.load(contest.folder / "ours.npz") as got:
            difference = abs(got["last_hidden_state"] - want).max()
            error = contest.in_process_of(
                "onnxruntime", gradient_error, path, tokens, upstream, got[f"grad_{WEIGHT}"]
            )
        yield Figure("its largest difference", f"{difference:.0e}", "", "1e-04", difference < 1e-4)
        yield Figure(
            "a weight's gradient, against differences", f"{error:.0e}", "", "1e-03", error < 1e-3
        )
