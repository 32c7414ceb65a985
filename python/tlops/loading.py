import os
from functools import cache
from typing import TYPE_CHECKING, cast

from . import _core
from .descriptions import describe
from .namespace import Namespace
from .paths import STANDARD_PLUGINS

if TYPE_CHECKING:
    from .standard import Ops

Folder = str | os.PathLike[str]


def with_plugins(registry: _core.Registry, *folders: Folder) -> _core.Registry:
    for folder in folders:
        registry.load_plugins(os.path.abspath(folder))  # its libraries load later
    return registry


@cache
def _standard_registry() -> _core.Registry:
    return with_plugins(_core.shared_registry(), STANDARD_PLUGINS)


def shared_registry(*folders: Folder) -> _core.Registry:
    return with_plugins(_standard_registry(), *folders)


def _documented(op: _core.Op) -> _core.Op:
    description = describe(op)
    vars(op).update(__name__=description.name, __doc__=description.doc)
    return op


def load(*folders: Folder) -> "Ops":
    """The standard ops, and those of the plugins in these folders and in any loaded before."""
    return cast("Ops", Namespace(shared_registry(*folders), _documented))
