"""The operator that users call."""

from functools import reduce
from typing import Any

import torch

from .._core import Op
from ..descriptions import Parameter, describe, python_name
from .autograd import Call, Forward
from .passes import Passes

# An int also serves as a list of one.
TYPES = {
    "tensor": "Tensor",
    "bool": "bool",
    "int": "SymInt",
    "float": "float",
    "string": "str",
    "ints": "int[1]",
    "floats": "float[]",
}


def _declaration(parameter: Parameter) -> str:
    """A default stays with the plugin, which fills in what is None."""
    kind, name = TYPES[parameter.type], python_name(parameter.name)
    if (parameter.name, parameter.type) == ("shape", "ints"):
        kind = "SymInt[]"  # which may hold another tensor's extents, but cannot be a lone int
    if parameter.is_variadic:
        return f"{kind}[] {name}"
    return f"{kind} {name}" if parameter.is_required else f"{kind}? {name}=None"


class Operator:
    def __init__(self, op: Op) -> None:
        self.description = describe(op)
        attributes = [*map(_declaration, self.description.attributes)]
        self.named = ["*", *attributes] if attributes else []
        self.passes = Passes(op, self.description, self.named)

    def register(self) -> Any:
        namespace, name = f"tl_{self.description.plugin}", self.description.name
        parameters = ", ".join([*map(_declaration, self.description.inputs), *self.named])
        results = ", ".join(["Tensor"] * self.description.outputs)
        self.library = torch.library.Library(namespace, "FRAGMENT")
        self.library.define(f"{name}({parameters}) -> ({results})")
        # The second comes first under torch.func, which must see the autograd function.
        for key in "CompositeImplicitAutograd", "FuncTorchDynamicLayerFrontMode":
            self.library.impl(name, self.call, key)
        operator = getattr(getattr(torch.ops, namespace), name).default
        operator.__doc__ = self.description.doc
        return operator

    def call(self, *arguments: Any, **named: Any) -> Any:
        inputs = [x for item in arguments for x in (item if isinstance(item, list) else [item])]
        self.promote_under_autocast(inputs)
        outputs = Forward.apply(Call(self.passes, named), *inputs)[: self.description.outputs]
        return outputs[0] if len(outputs) == 1 else outputs

    def promote_under_autocast(self, inputs: list[Any]) -> None:
        """Autocast leaves floats of several widths, which an op does not mix."""
        declared = self.description.inputs
        floats = [
            i
            for i, x in enumerate(inputs)
            if x is not None
            and x.is_floating_point()
            and not declared[min(i, len(declared) - 1)].has_own_dtype
        ]
        dtypes = {inputs[i].dtype for i in floats}
        if len(dtypes) > 1 and torch.is_autocast_enabled(
            "cuda" if inputs[floats[0]].is_cuda else "cpu"
        ):
            for i in floats:
                inputs[i] = inputs[i].to(reduce(torch.promote_types, dtypes))
