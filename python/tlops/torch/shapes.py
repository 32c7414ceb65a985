"""Shape inference for torch.compile, whose integers may be symbols. A plugin takes only numbers."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeAlias

import torch

from .._core import Op
from .exchange import MaybeTensors, device_of

Extent: TypeAlias = int | torch.SymInt
Outlines = list[tuple[Sequence[int], str]]


def _example(extent: Extent) -> int:
    """Unlike int(), this does not tie the compiled code to that number."""
    if isinstance(extent, int):
        return extent
    return int(extent) if extent.node.hint is None else int(extent.node.hint)


class _Inference:
    """Asks the plugin about several values of each symbol, to see which extents follow it."""

    def __init__(self, op: Op, inputs: MaybeTensors, attributes: dict[str, Any]) -> None:
        self.op, self.inputs, self.attributes = op, inputs, attributes
        self.device = device_of(inputs)
        self.usual = self.outlines({})
        self.shapes: list[list[Extent]] = [[*shape] for shape, _ in self.usual]

    def outlines(self, changed: dict[str, int]) -> Outlines:
        def plain(value: Any) -> Any:
            if isinstance(value, list):
                return [*map(plain, value)]
            if isinstance(value, torch.SymInt):
                return changed.get(str(value), _example(value))
            return value

        return self.op.infer(
            [
                None if x is None else (plain([*x.shape]), str(x.dtype).removeprefix("torch."))
                for x in self.inputs
            ],
            {name: plain(value) for name, value in self.attributes.items()},
            str(self.device) if self.device.type == "cuda" else "cpu",
        )

    def follow(self, symbols: Sequence[torch.SymInt], beyond_all: int) -> bool:
        """Puts these equal symbols in the shapes, unless they matter other than by being copied."""
        example = _example(symbols[0])
        probes = [example, example + 1, 2 if example > 2 else 5, beyond_all]
        try:
            results = [self.outlines(dict.fromkeys(map(str, symbols), n)) for n in probes]
        except (TypeError, ValueError, MemoryError):
            return False
        if len({tuple((len(shape), dtype) for shape, dtype in result) for result in results}) > 1:
            return False
        places = []
        for output, shape in enumerate(self.shapes):
            for axis in range(len(shape)):
                extents = [result[output][0][axis] for result in results]
                if extents == probes:
                    places.append((shape, axis))
                elif len(set(extents)) > 1:
                    return False
        # Each comparison becomes a condition of the compiled code. Below 2, -1 or 0 may be special.
        if not all(symbol >= 2 and symbol == symbols[0] for symbol in symbols):
            return False
        for shape, axis in places:
            shape[axis] = symbols[0]
        return True

    def follow_all(self) -> None:
        extents: list[Extent] = [n for x in self.inputs if x is not None for n in x.shape]
        beyond_all = 2 * max([1 << 26, *map(_example, extents)]) + 1
        named = [n for v in self.attributes.values() for n in (v if isinstance(v, list) else [v])]
        symbols = {str(n): n for n in extents + named if isinstance(n, torch.SymInt)}
        # One that cannot change alone may have to equal another, as two inputs' batches do.
        tied = defaultdict(list)
        for symbol in symbols.values():
            if not self.follow([symbol], beyond_all):
                tied[_example(symbol)].append(symbol)
        for equals in tied.values():
            if not self.follow(equals, beyond_all):
                for symbol in equals:
                    int(symbol)  # the compiled code is then for this value alone


def empty_outputs(
    op: Op, inputs: MaybeTensors, attributes: dict[str, Any], broadcasts: bool
) -> list[torch.Tensor]:
    inference = _Inference(op, inputs, attributes)
    if broadcasts:
        shape = torch.broadcast_shapes(*(x.shape for x in inputs if x is not None))
        inference.shapes = [[*shape]]
    else:
        inference.follow_all()
    return [
        torch.empty(shape, dtype=getattr(torch, dtype), device=inference.device)
        for shape, (_, dtype) in zip(inference.shapes, inference.usual, strict=True)
    ]
