"""The passes as autograd functions, which unlike torch.library's own also serve torch.func."""

from dataclasses import dataclass
from typing import Any

import torch

from .passes import Passes


@dataclass(frozen=True)
class Call:
    passes: Passes
    named: dict[str, Any]
    wanted: tuple[int, ...] = ()  # of a backward pass, the inputs that need a gradient

    def refusal(self, reason: str) -> RuntimeError:
        return RuntimeError(f"[{self.passes.description.name}] {reason}")


class _Pass(torch.autograd.Function):
    """Takes a Call and then tensors, and gives a tuple of tensors."""

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.call = inputs[0]

    @staticmethod
    def backward(ctx: Any, *upstream: Any) -> Any:
        raise ctx.call.refusal("has no second derivative")

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        raise ctx.call.refusal("has no forward-mode derivative")

    @classmethod
    def vmap(cls, info: Any, axes: Any, call: Call, *tensors: Any) -> Any:
        if not call.passes.is_pure:
            raise call.refusal("is impure, so vmap cannot repeat it")
        if info.batch_size == 0:
            raise call.refusal("cannot be mapped over an empty axis")
        columns = [
            [x] * info.batch_size if axis is None else x.unbind(axis)
            for x, axis in zip(tensors, axes[1:], strict=True)
        ]
        results = [cls.apply(call, *row) for row in zip(*columns, strict=True)]
        return tuple(map(torch.stack, zip(*results, strict=True))), 0


class Backward(_Pass):
    @staticmethod
    def forward(call: Call, ticket: Any, *tensors: Any) -> Any:
        count = call.passes.description.outputs
        upstream, inputs = [*tensors[:count]], [*tensors[count:]]
        return tuple(call.passes.backward(upstream, inputs, ticket, call.wanted, **call.named))


class Forward(_Pass):
    @staticmethod
    def forward(call: Call, *inputs: Any) -> Any:
        return tuple(call.passes.forward(inputs, **call.named))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.call, *tensors = inputs
        ctx.wanted = tuple(i for i, x in enumerate(tensors) if x is not None and x.requires_grad)
        ctx.save_for_backward(None if ctx.call.passes.is_pure else output[-1], *tensors)
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, *upstream: Any) -> Any:
        ticket, *inputs = ctx.saved_tensors
        call = Call(ctx.call.passes, ctx.call.named, ctx.wanted)
        found = Backward.apply(call, ticket, *upstream[: call.passes.description.outputs], *inputs)
        return None, *map(dict(zip(ctx.wanted, found, strict=True)).get, range(len(inputs)))
