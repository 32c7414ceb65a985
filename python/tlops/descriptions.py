"""What an op says of itself, in Python's terms."""

import json
import keyword
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ._core import ArgumentError, Op, Registry


def python_name(name: str) -> str:
    return name + "_" * keyword.iskeyword(name)


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str  # "tensor", or an attribute's type
    is_required: bool
    is_variadic: bool = False
    has_own_dtype: bool = False


@dataclass(frozen=True)
class Description:
    plugin: str
    name: str
    form: str
    inputs: list[Parameter]
    attributes: list[Parameter]
    outputs: int
    doc: str


def describe(op: Op) -> Description:
    fields: dict[str, Any] = json.loads(op.description())
    plugin, name = op.full_name.split(".")
    inputs = [
        Parameter(
            item["name"], "tensor", not item.get("optional"), "variadic" in item, "dtypes" in item
        )
        for item in fields["inputs"]
    ]
    attributes = [
        Parameter(item["name"], item["type"], item.get("required", False))
        for item in fields.get("attributes", [])
    ]
    doc = f"{op.signature()}\n\n{fields.get('summary', '')}".strip()
    return Description(
        plugin, name, fields["form"], inputs, attributes, fields.get("outputs", 1), doc
    )


def short_names(registry: Registry) -> list[str]:
    """Those that mean one op."""
    names = []
    for name in sorted({name.split(".")[1] for name in registry.full_names()}):
        with suppress(ArgumentError):
            Op(registry, name)
            names.append(name)
    return names
