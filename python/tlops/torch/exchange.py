"""Sharing PyTorch's memory, threads and streams."""

import ctypes
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import torch
from torch.utils.dlpack import from_dlpack, to_dlpack  # type: ignore[attr-defined]

from .. import _core
from ..loading import with_plugins
from ..memory import managed
from ..paths import STANDARD_PLUGINS

MaybeTensors = Sequence[torch.Tensor | None]

_one_stream_at_a_time = threading.Lock()


@cache
def registry() -> _core.Registry:
    """On PyTorch's OpenMP threads, which would spin on the cores that a second pool needs."""
    parallel = ctypes.cast(ctypes.CDLL(torch._C.__file__).GOMP_parallel, ctypes.c_void_p)
    return with_plugins(managed(_core.registry_on_openmp(parallel.value or 0)), STANDARD_PLUGINS)


def hand_over(tensors: Sequence[_core.Tensor]) -> list[torch.Tensor]:
    return [from_dlpack(x._capsule()) for x in tensors]


def device_of(tensors: MaybeTensors) -> torch.device:
    devices = [*{x.device: None for x in tensors if x is not None}] or [torch.device("cpu")]
    if len(devices) > 1:
        raise RuntimeError(f"inputs are on {devices[0]} and {devices[1]}; move one with to()")
    return devices[0]


def _in_memory(x: torch.Tensor) -> torch.Tensor:
    """PyTorch may keep a conjugation, a negation or being all zeros as a flag."""
    if x._is_zerotensor():
        return torch.zeros((), dtype=x.dtype, device=x.device).expand(x.shape)
    return x.detach().resolve_conj().resolve_neg()


@contextmanager
def borrowed(tensors: MaybeTensors) -> Iterator[list[_core.Tensor | None]]:
    """The same memory as tl's tensors, and for CUDA the current stream, until the block ends."""
    plain = [None if x is None else _in_memory(x) for x in tensors]

    def borrow() -> list[_core.Tensor | None]:
        return [None if x is None else registry().borrow(to_dlpack(x)) for x in plain]

    device = device_of(tensors)
    if device.type != "cuda":
        yield borrow()
        return
    with torch.cuda.device(device):
        # A replay would write to buffers that tl has since given to other tensors.
        if torch.cuda.is_current_stream_capturing():
            raise RuntimeError("a tl op cannot be captured in a CUDA graph; call it outside one")
    with _one_stream_at_a_time:
        registry().set_stream(str(device), torch.cuda.current_stream(device).cuda_stream)
        ours = borrow()  # on that stream, since it converts bools
        yield ours
    # A bad index or divisor is known only after a wait, and PyTorch's waits would not report it.
    if any(x is not None and "int" in x.dtype for x in ours):
        registry().synchronize(str(device))
