import copyreg
import os
from collections import defaultdict
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from . import _core
from .descriptions import describe
from .memory import managed
from .namespace import Namespace
from .paths import STANDARD_PLUGINS

if TYPE_CHECKING:
    from .standard import Ops

Folder = str | os.PathLike[str]

_folders: defaultdict[_core.Registry, list[str]] = defaultdict(list)


def with_plugins(registry: _core.Registry, *folders: Folder) -> _core.Registry:
    for folder in map(os.path.abspath, folders):  # since its libraries load later
        registry.load_plugins(folder)
        if folder not in _folders[registry]:
            _folders[registry].append(folder)
    return registry


def users_folders(registry: _core.Registry) -> list[str]:
    """What another process must load, to have the same ops."""
    return [folder for folder in _folders[registry] if folder != str(STANDARD_PLUGINS)]


@cache
def _standard_registry() -> _core.Registry:
    return with_plugins(managed(_core.shared_registry()), STANDARD_PLUGINS)


def shared_registry(*folders: Folder) -> _core.Registry:
    return with_plugins(_standard_registry(), *folders)


def _documented(op: _core.Op) -> _core.Op:
    description = describe(op)
    vars(op).update(__name__=description.name, __doc__=description.doc)
    return op


def load(*folders: Folder) -> "Ops":
    """The standard ops, and those of the plugins in these folders and in any loaded before."""
    registry = shared_registry(*folders)
    return cast("Ops", Namespace(registry, _documented, partial(load, *users_folders(registry))))


class Plugin(NamedTuple):
    name: str
    version: str
    manifest: Path


def plugins_of(registry: _core.Registry) -> dict[str, Plugin]:
    return {fields[0]: Plugin(*fields) for fields in registry.plugins()}


def plugins() -> dict[str, Plugin]:
    """The standard plugins and those that `load` has found, by name."""
    return plugins_of(shared_registry())


def _find(name: str, *folders: Folder) -> _core.Op:
    return _documented(_core.Op(shared_registry(*folders), name))


def _reduce(op: _core.Op) -> tuple[Any, ...]:
    return _find, (op.full_name, *users_folders(shared_registry()))


copyreg.pickle(_core.Op, _reduce)
