"""Shape inference for torch.compile, whose extents may be symbols. A plugin takes only numbers."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch

from .._core import Op
from .exchange import MaybeTensors, device_of

Extent: TypeAlias = int | torch.SymInt
Shapes = list[list[int]]


def _example(extent: Extent) -> int:
    """Unlike int(), this does not tie the compiled code to that number."""
    if isinstance(extent, int):
        return extent
    return int(extent) if extent.node.hint is None else int(extent.node.hint)


def _places_of(
    symbol: torch.SymInt, usual: Shapes, infer_with: Callable[[int], Shapes]
) -> list[tuple[int, int]] | None:
    """The outputs and axes that equal the symbol. None if it matters in some other way."""
    example = _example(symbol)
    probes = [example, example + 1, 2 if example > 2 else 5, 4096 * example + 1]
    try:
        results = [usual, *map(infer_with, probes[1:])]
    except (TypeError, ValueError):
        return None
    if any([*map(len, shapes)] != [*map(len, usual)] for shapes in results):
        return None
    places = []
    for output, shape in enumerate(usual):
        for axis in range(len(shape)):
            extents = [shapes[output][axis] for shapes in results]
            if extents == probes:
                places.append((output, axis))
            elif len(set(extents)) > 1:
                return None
    return places


def empty_outputs(
    op: Op, inputs: MaybeTensors, attributes: dict[str, Any], broadcasts: bool
) -> list[torch.Tensor]:
    device = device_of(inputs)

    def infer(changed: dict[str, int]) -> list[tuple[Sequence[int], str]]:
        outlines = [
            None
            if x is None
            else (
                [
                    changed.get(str(n), _example(n)) if isinstance(n, torch.SymInt) else n
                    for n in x.shape
                ],
                str(x.dtype).removeprefix("torch."),
            )
            for x in inputs
        ]
        return op.infer(outlines, attributes, str(device) if device.type == "cuda" else "cpu")

    def shapes_with(symbol: str) -> Callable[[int], Shapes]:
        return lambda extent: [list(shape) for shape, _ in infer({symbol: extent})]

    outlines = infer({})
    given = [x.shape for x in inputs if x is not None]
    usual = [list(shape) for shape, _ in outlines]
    shapes: list[list[Extent]] = [[*shape] for shape in usual]
    if broadcasts:
        shapes = [[*torch.broadcast_shapes(*given)]]
    else:
        extents: list[Extent] = [n for shape in given for n in shape]
        symbols = {str(n): n for n in extents if isinstance(n, torch.SymInt)}
        places = {
            name: _places_of(symbol, usual, shapes_with(name)) for name, symbol in symbols.items()
        }
        for name, found in places.items():
            if found is None:
                int(symbols[name])  # the compiled code is then for this extent alone
            for output, axis in found or []:
                shapes[output][axis] = symbols[name]
    return [
        torch.empty(shape, dtype=getattr(torch, dtype), device=device)
        for shape, (_, dtype) in zip(shapes, outlines, strict=True)
    ]
