"""Type stubs, from the ops' descriptions."""

from ._core import Op, Registry
from .descriptions import Parameter, describe, python_name, short_names

HEADING = """# Made by `python -m tlops --stubs`.
# ruff: noqa: E501
# fmt: off

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from numpy.typing import DTypeLike

class Ops:
    def __getitem__(self, name: str) -> Callable[..., Any]: ...
    def __getattr__(self, name: str) -> Callable[..., Any]: ...
    def __contains__(self, name: str) -> bool: ...
    def __iter__(self) -> Iterator[str]: ...
"""
TYPES = {
    "tensor": "Any",
    "bool": "bool",
    "int": "int",
    "float": "float",
    "string": "str | DTypeLike",
    "ints": "int | Sequence[int]",
    "floats": "float | Sequence[float]",
}


def declaration(parameter: Parameter) -> str:
    text = f"{'*' * parameter.is_variadic}{python_name(parameter.name)}: {TYPES[parameter.type]}"
    return text if parameter.is_required or parameter.is_variadic else f"{text} = ..."


def stubs_for(registry: Registry) -> str:
    text = HEADING
    for name in short_names(registry):
        op = describe(Op(registry, name))
        needs_star = op.attributes and not any(item.is_variadic for item in op.inputs)
        parameters = ["self", *map(declaration, op.inputs), *["*"] * bool(needs_star)]
        parameters += map(declaration, op.attributes)
        result = "Any" if op.outputs == 1 else f"tuple[{', '.join(['Any'] * op.outputs)}]"
        text += f"    def {python_name(name)}({', '.join(parameters)}) -> {result}:\n"
        text += f"        {op.doc!r}\n"
    return text
