"""Run tl's plugins on NumPy arrays, or on anything with DLPack. tlops.torch is for PyTorch."""

from ._core import ArgumentError, AxisError, Tensor
from .loading import Plugin, load, plugins
from .memory import cached_bytes, empty_cache, set_cache_limit
from .transforms import fuse, tensor, value_and_grad

__all__ = [
    "ArgumentError",
    "AxisError",
    "Plugin",
    "Tensor",
    "cached_bytes",
    "empty_cache",
    "fuse",
    "load",
    "plugins",
    "set_cache_limit",
    "tensor",
    "value_and_grad",
]
