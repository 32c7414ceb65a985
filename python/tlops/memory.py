"""The freed buffers that tl keeps for reuse, for NumPy's ops and for PyTorch's."""

import operator

from ._core import Registry

_registries: list[Registry] = []
_limit: int | None = None


def managed(registry: Registry) -> Registry:
    """Puts a new registry under the functions here."""
    if _limit is not None:
        registry.set_cache_limit(_limit)
    _registries.append(registry)
    return registry


def cached_bytes() -> int:
    """On all devices together."""
    return sum(registry.cached_bytes() for registry in _registries)


def set_cache_limit(limit: int) -> None:
    """Sets the most bytes to keep on each device, by default 1 GiB, and frees what is over that."""
    global _limit
    if not 0 <= operator.index(limit) < 2**64:
        raise ValueError(f"the limit must be a number of bytes, from 0 to 2**64 - 1; got {limit}")
    _limit = limit
    for registry in _registries:
        registry.set_cache_limit(limit)


def empty_cache() -> None:
    """Frees every kept buffer, and leaves the limit as it is."""
    for registry in _registries:
        registry.empty_cache()
