"""tl's plugins as PyTorch operators, with autograd and shape inference."""

from functools import partial
from typing import Any

from .._core import Op
from ..loading import Folder, Plugin, plugins_of, users_folders, with_plugins
from ..namespace import Namespace
from .caches import note_builds
from .exchange import registry
from .registration import Operator

__all__ = ["load", "plugins"]

_registered: dict[str, Any] = {}


def _register(op: Op) -> Any:
    if op.full_name not in _registered:
        _registered[op.full_name] = Operator(op).register()
    return _registered[op.full_name]


def load(*folders: Folder) -> Namespace[Any]:
    """Registers the standard ops, and those in these folders, as `torch.ops.tl_PLUGIN.OP`."""
    note_builds(with_plugins(registry(), *folders))
    return Namespace(registry(), _register, partial(load, *users_folders(registry())))


def plugins() -> dict[str, Plugin]:
    """The standard plugins and those that `load` has found, by name."""
    return plugins_of(registry())
