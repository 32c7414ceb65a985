from collections.abc import Callable
from typing import Generic, TypeVar

from ._core import Op, Registry
from .descriptions import short_names

Function = TypeVar("Function")


class Namespace(Generic[Function]):
    """Ops as attributes. `ops["plugin.op"]` reaches one whose short name two plugins define."""

    def __init__(self, registry: Registry, adapt: Callable[[Op], Function]) -> None:
        self._find: Callable[[str], Function] = lambda name: adapt(Op(registry, name))
        # Plain attributes are the quickest, and what torch.compile can follow.
        vars(self).update({name: self._find(name) for name in short_names(registry)})

    def __getitem__(self, name: str) -> Function:
        return self._find(name)

    def __getattr__(self, name: str) -> Function:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self._find(name)
        except LookupError as error:
            raise AttributeError(str(error)) from None
