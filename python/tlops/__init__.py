"""Run tl's plugins on NumPy arrays, or on anything with DLPack. tlops.torch is for PyTorch."""

from ._core import ArgumentError, AxisError, Tensor
from .loading import load
from .transforms import fuse, tensor, value_and_grad

__all__ = ["ArgumentError", "AxisError", "Tensor", "fuse", "load", "tensor", "value_and_grad"]
