"""Functions of functions. Inside one, arrays are Tensors, whose ops tl can see."""

import copyreg
from collections.abc import Callable, Sequence
from functools import wraps
from numbers import Real
from typing import Any, TypeVar

from . import _core
from ._core import Tensor
from .loading import shared_registry
from .trees import flatten

Result = TypeVar("Result")


def _refuse_masks(items: Sequence[Any]) -> None:
    """NumPy drops the masks of the arrays in a list."""
    if {*map(type, items)} <= {bool, int, float}:
        return
    for item in items:
        if isinstance(item, list | tuple):
            _refuse_masks(item)
        elif hasattr(item, "_mask"):
            _core.as_tensor(item)


def tensor(array: Any, device: str | None = None) -> Tensor:
    """A Tensor over the array's own memory, or a copy of it on that device."""
    import numpy as np  # not at the top, so that tl-host starts quickly

    shared_registry()
    made = _core.as_tensor(array)
    if made is None:
        _refuse_masks([array])
        return tensor(np.asanyarray(array), device)
    return made if device is None else made.to(device)


def _reduce(x: Tensor) -> tuple[Any, ...]:
    return tensor, (x.__array__(), x.device)


copyreg.pickle(Tensor, _reduce)


def _is_array(leaf: Any) -> bool:
    return hasattr(leaf, "__dlpack__")


def fuse(
    function: Callable[..., Result], *, arguments_may_change: bool = True
) -> Callable[..., Result]:
    """Runs the function's neighbouring elementwise ops as one pass. Nothing is traced or cached.

    An op that reads an argument's own memory runs at once, since that memory may change before a
    later pass. If it does not change during the call, say so, and those ops are fused too.
    """

    @wraps(function)
    def fused(*arguments: Any, **named: Any) -> Any:
        arrays, with_tensors = flatten((arguments, named), _is_array)
        rebuilders = []

        def on_tensors(tensors: list[Tensor]) -> list[Tensor]:
            arguments, named = with_tensors(tensors)
            results, rebuild = flatten(
                function(*arguments, **named), lambda x: isinstance(x, Tensor)
            )
            rebuilders.append(rebuild)
            return results

        as_tensors = any(isinstance(array, Tensor) for array in arrays)
        results = _core.run_fused(
            on_tensors, [*map(tensor, arrays)], as_tensors, arguments_may_change
        )
        return rebuilders[0](results)

    return fused


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0
) -> Callable[..., tuple[Any, Any]]:
    """From a function that gives one real number, makes one that gives `(value, gradient)`.

    The gradient is for the argument at `argnums`, or a tuple for several. It has that argument's
    form, which may be nested lists, tuples and dicts of arrays.
    """

    @wraps(function)
    def differentiated(*arguments: Any, **named: Any) -> tuple[Any, Any]:
        positions = [argnums] if isinstance(argnums, int) else argnums
        count = len(arguments)
        if len({i % count for i in positions if -count <= i < count}) < len(positions):
            raise TypeError(f"argnums={argnums} must be distinct, and there are {count} arguments")
        sources, with_sources = flatten(
            tuple(arguments[i] for i in positions), lambda x: x is not None
        )

        def on_tensors(tensors: list[Tensor]) -> Tensor:
            given = list(arguments)
            for position, argument in zip(positions, with_sources(tensors), strict=True):
                given[position] = argument
            value = function(*given, **named)
            if not _is_array(value) and not isinstance(value, Real):
                raise TypeError(f"the function must give one number, not {type(value).__name__}")
            return tensor(value)

        as_tensors = any(isinstance(source, Tensor) for source in sources)
        value, *gradients = _core.value_and_gradients(
            on_tensors, [*map(tensor, sources)], as_tensors
        )
        rebuilt = with_sources(gradients)
        return value, rebuilt[0] if isinstance(argnums, int) else rebuilt

    return differentiated
