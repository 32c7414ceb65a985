"""PyTorch keeps compiled code on disk, with the shapes that the plugins inferred at the time."""

import hashlib
from contextlib import suppress
from pathlib import Path

import torch.compiler.config

from .._core import Registry

_digests: dict[Path, str] = {}


def note_builds(registry: Registry) -> None:
    """As they load, since a file may be built again while its old code runs."""
    for library in registry.plugin_libraries():
        if library not in _digests:
            with suppress(OSError):  # a plugin that does not load says why when it is called
                _digests[library] = hashlib.sha256(library.read_bytes()).hexdigest()[:16]


def key_cache_to_builds() -> None:
    """While tracing: that comes before the cache is searched, and each thread has its own tag."""
    for digest in [*_digests.values()]:
        if digest not in torch.compiler.config.cache_key_tag:
            torch.compiler.config.cache_key_tag += f"+{digest}"
