"""One peer's side of a case. Each peer has a process of its own, which imports only that peer."""

import os
import statistics
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from cases import Case
from safetensors.numpy import load_file

Arrays = dict[str, np.ndarray]
Call = Callable[[], list[Any]]  # gives the output, and then any gradient


def median_ns(call: Callable[[], object], seconds: float) -> float:
    """After a warm-up, as `tl-host bench` does it."""

    def sample(duration: float, at_least: int) -> list[int]:
        times: list[int] = []
        end = time.perf_counter() + duration
        while time.perf_counter() < end or len(times) < at_least:
            start = time.perf_counter_ns()
            call()
            times.append(time.perf_counter_ns() - start)
        return times

    sample(seconds / 5, 2)
    return statistics.median(sample(seconds, 5))


@cache
def torch_function(text: str, names: str, is_compiled: bool) -> Any:
    import torch
    from torch._inductor.cpu_vec_isa import pick_vec_isa

    function = eval(f"lambda {names}: {text}", {"torch": torch, "F": torch.nn.functional})
    if not is_compiled:
        return function
    assert pick_vec_isa(), "torch.compile would make scalar code here"
    torch._dynamo.config.recompile_limit = 64  # past which it would quietly run eagerly
    return torch.compile(function, dynamic=False, fullgraph=True)


def prepare_torch(
    case: Case, arrays: Arrays, threads: int, is_compiled: bool = False
) -> Call | None:
    os.environ["OMP_PROC_BIND"] = "true"  # or its threads may land on one core, and take turns
    import torch

    assert torch.backends.cpu.get_cpu_capability() != "DEFAULT", "PyTorch is not using vectors"
    torch.set_num_threads(threads)
    # Copied, for the alignment of PyTorch's own memory.
    inputs = {
        name: torch.tensor(array.astype(np.float32)).bfloat16()
        if array.dtype == ml_dtypes.bfloat16
        else torch.tensor(array)
        for name, array in arrays.items()
    }
    g = inputs.pop("g", None)
    function = torch_function(case.torch, ", ".join(inputs), is_compiled)
    x, *others = inputs.values()
    if g is None:
        return lambda: [function(x, *others)]
    x.requires_grad_()
    return lambda: [out := function(x, *others), *torch.autograd.grad(out, x, g)]


def prepare_jax(case: Case, arrays: Arrays, threads: int) -> Call | None:
    """It takes every core, whatever `threads` is."""
    import jax

    if not case.jax:
        return None
    jax.config.update("jax_enable_x64", True)
    names = ", ".join(name for name in arrays if name != "g")
    function = eval(f"lambda {names}: {case.jax}", {"jnp": jax.numpy, "lax": jax.lax, "nn": jax.nn})

    def both(x: Any, *rest: Any) -> list[Any]:
        out, pull_back = jax.vjp(lambda x: function(x, *rest[:-1]), x)
        return [out, *pull_back(rest[-1])]

    inputs = [jax.numpy.array(array) for array in arrays.values()]
    compiled = jax.jit(both if case.backward else lambda *given: [function(*given)])

    def call() -> list[Any]:
        results: list[Any] = compiled(*inputs)
        results[-1].block_until_ready()
        return results

    return call


def onnx_session(model: str | bytes, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options)


def prepare_onnxruntime(case: Case, arrays: Arrays, threads: int) -> Call | None:
    import onnx
    from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel

    if not case.onnx or arrays["x"].dtype == ml_dtypes.bfloat16:
        return None
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 21]> g () => (out) {{ {case.onnx} }}'
    )
    for name, array in arrays.items():
        kind = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, kind, array.shape))
    try:
        session = onnx_session(model.SerializeToString(), threads)
    except NoKernel:
        return None
    return lambda: session.run(None, arrays)


PEERS: dict[str, Callable[[Case, Arrays, int], Call | None]] = {
    "torch": prepare_torch,
    "torch.compile": partial(prepare_torch, is_compiled=True),
    "jax": prepare_jax,
    "onnxruntime": prepare_onnxruntime,
}


def check(ours: Arrays, theirs: list[Any]) -> None:
    """Loosely, since some peers round to a half type after each step, or approximate."""
    for name, result in zip(("out", "grad_x"), theirs, strict=False):
        epsilon = {"float16": 2**-10, "bfloat16": 2**-7}.get(ours[name].dtype.name, 0)
        got = ours[name].astype(np.float64)
        want = np.asarray(
            result.detach().double() if hasattr(result, "detach") else result, np.float64
        )
        scale = np.sqrt(np.mean(np.square(np.clip(want, -1e3, 1e3))))
        tolerance = max(8 * epsilon, 1e-3)
        assert got.shape == want.shape
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance * scale)


def time_peer(
    peer: str, case: Case, files: dict[str, Path], ours: Path | None, threads: int, seconds: float
) -> float | None:
    """None if the peer lacks this case. Its results are first compared with those in `ours`."""
    call = PEERS[peer](case, {name: load_file(path)[name] for name, path in files.items()}, threads)
    if call is None:
        return None
    if ours:
        check(load_file(ours), call())
    return median_ns(call, seconds)
