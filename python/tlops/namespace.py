from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from ._core import Op, Registry
from .descriptions import short_names

Function = TypeVar("Function")


class Namespace(Generic[Function]):
    """Ops as attributes. `ops["plugin.op"]` reaches one whose short name two plugins define."""

    def __init__(
        self, registry: Registry, adapt: Callable[[Op], Function], reload: Callable[[], Any]
    ) -> None:
        self._find: Callable[[str], Function] = lambda name: adapt(Op(registry, name))
        self._reload = reload
        # Plain attributes and dicts are the quickest, and what torch.compile can follow.
        self._known = {name: self._find(name) for name in registry.full_names()}
        short = {name: self._known[Op(registry, name).full_name] for name in short_names(registry)}
        self._known |= short
        vars(self).update(short)

    def __getitem__(self, name: str) -> Function:
        return self._known[name] if name in self._known else self._find(name)

    def __getattr__(self, name: str) -> Function:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self._find(name)
        except LookupError as error:
            raise AttributeError(str(error)) from None

    def __contains__(self, name: str) -> bool:
        return name in self._known

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._known if "." in name)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reload, ()
