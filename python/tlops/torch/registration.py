"""One op in torch.library: the operator that users call, and a forward and a backward one."""

import weakref
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch.autograd.forward_ad import unpack_dual

from .._core import Op, Recorded
from ..descriptions import Parameter, describe, python_name
from .exchange import MaybeTensors, borrowed, hand_over
from .shapes import empty_outputs

# An int also serves as a list of one.
TYPES = {
    "tensor": "Tensor",
    "bool": "bool",
    "int": "int",
    "float": "float",
    "string": "str",
    "ints": "int[1]",
    "floats": "float[]",
}

# An impure op cannot be run again, so its backward pass finds the forward one by a ticket: a tensor
# that holds a key to this table, and takes the entry with it when it goes.
_recordings: dict[int, Recorded] = {}


def _ticket_for(recorded: Recorded) -> torch.Tensor:
    key = np.array(id(recorded))
    _recordings[id(recorded)] = recorded
    weakref.finalize(key, _recordings.pop, id(recorded))
    return torch.from_numpy(key)


def _declaration(parameter: Parameter) -> str:
    """A default stays with the plugin, which fills in what is None."""
    kind, name = TYPES[parameter.type], python_name(parameter.name)
    if parameter.is_variadic:
        return f"{kind}[] {name}"
    return f"{kind} {name}" if parameter.is_required else f"{kind}? {name}=None"


class Operator:
    def __init__(self, op: Op) -> None:
        self.op = op
        self.description = describe(op)
        self.is_pure = True
        with suppress(RuntimeError):  # a plugin that does not load says why when it is called
            self.is_pure = op.is_pure()

    def register(self) -> Any:
        namespace, name = f"tl_{self.description.plugin}", self.description.name
        attributes = [*map(_declaration, self.description.attributes)]
        named = ["*", *attributes] if attributes else []
        parameters = ", ".join([*map(_declaration, self.description.inputs), *named])

        def schema(results: int) -> str:
            return f"({parameters}) -> ({', '.join(['Tensor'] * results)})"

        self.forward_operator = torch.library.custom_op(
            f"{namespace}::_{name}_forward",
            self.forward,
            mutates_args=(),
            schema=schema(self.description.outputs + (not self.is_pure)),
            tags=() if self.is_pure else (torch.Tag.nondeterministic_seeded,),
        )
        self.forward_operator.register_fake(self.fake_forward)
        self.forward_operator.register_autograd(self.differentiate, setup_context=self.save)

        given = ["Tensor?[] _upstream", "Tensor?[] _inputs", "Tensor? _ticket", "int[] _wanted"]
        self.backward_operator = torch.library.custom_op(
            f"{namespace}::_{name}_backward",
            self.backward,
            mutates_args=(),
            schema=f"({', '.join(given + named)}) -> Tensor[]",
        )
        self.backward_operator.register_fake(self.fake_backward)
        self.backward_operator.register_autograd(self.refuse_second_derivative)

        self.library = torch.library.Library(namespace, "FRAGMENT")
        self.library.define(name + schema(self.description.outputs))
        self.library.impl(name, self.call, "CompositeImplicitAutograd")
        operator = getattr(getattr(torch.ops, namespace), name).default
        operator.__doc__ = self.description.doc
        return operator

    def call(self, *arguments: Any, **named: Any) -> Any:
        # PyTorch would take a custom operator's tangent to be zero.
        if any(x is not None and unpack_dual(x).tangent is not None for x in _flat(arguments)):
            raise RuntimeError(f"[{self.description.name}] has no forward-mode derivative")
        outputs = self.forward_operator(*arguments, **named)
        return outputs if self.is_pure else _packed(outputs[:-1])

    def refuse_second_derivative(self, *_: Any) -> None:
        raise RuntimeError(f"[{self.description.name}] has no second derivative")

    def forward(self, *arguments: Any, **named: Any) -> Any:
        with borrowed(_flat(arguments)) as inputs:
            if self.is_pure:
                return _packed(hand_over(self.op.run(inputs, named)))
            recorded = self.op.record(inputs, named, True)
            return (*hand_over(recorded.outputs()), _ticket_for(recorded))

    def fake_forward(self, *arguments: Any, **named: Any) -> Any:
        broadcasts = self.description.form == "elementwise"
        outputs = empty_outputs(self.op, _flat(arguments), named, broadcasts)
        return _packed(
            outputs + [torch.empty((), dtype=torch.int64, device="cpu")] * (not self.is_pure)
        )

    def backward(
        self,
        upstream: MaybeTensors,
        inputs: MaybeTensors,
        ticket: torch.Tensor | None,
        wanted: list[int],
        /,
        **named: Any,
    ) -> list[torch.Tensor]:
        with borrowed([*upstream, *inputs]) as both:
            if ticket is None:
                recorded = self.op.record(both[len(upstream) :], named, False)
            else:
                recorded = _recordings[int(ticket)]
            return hand_over(recorded.gradients(both[: len(upstream)], wanted))

    def fake_backward(
        self,
        upstream: MaybeTensors,
        inputs: Sequence[torch.Tensor],
        ticket: Any,
        wanted: list[int],
        /,
        **named: Any,
    ) -> list[torch.Tensor]:
        return [inputs[i].new_empty(inputs[i].shape) for i in wanted]

    def save(
        self, ctx: Any, inputs: Sequence[Any], output: Any, keyword_only_inputs: Any = None
    ) -> None:
        ctx.named = keyword_only_inputs or {}
        ctx.lengths = [len(item) if isinstance(item, list) else None for item in inputs]
        ctx.wanted = [i for i, x in enumerate(_flat(inputs)) if x is not None and x.requires_grad]
        ctx.save_for_backward(*_flat(inputs), None if self.is_pure else output[-1])
        ctx.set_materialize_grads(False)

    def differentiate(self, ctx: Any, *upstream: torch.Tensor | None) -> tuple[Any, ...]:
        *inputs, ticket = ctx.saved_tensors
        found = self.backward_operator([*upstream], inputs, ticket, ctx.wanted, **ctx.named)
        by_position = dict(zip(ctx.wanted, found, strict=True))
        gradients = (by_position.get(i) for i in range(len(inputs)))
        shaped = [
            next(gradients) if n is None else [next(gradients) for _ in range(n)]
            for n in ctx.lengths
        ]
        return tuple(shaped[: len(ctx.needs_input_grad)])


def _flat(arguments: Sequence[Any]) -> list[torch.Tensor | None]:
    return [x for item in arguments for x in (item if isinstance(item, list) else [item])]


def _packed(outputs: Sequence[torch.Tensor]) -> Any:
    return outputs[0] if len(outputs) == 1 else tuple(outputs)
