"""An op's forward and backward passes, as operators that torch.compile does not look into."""

import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from .._core import Op, Recorded
from ..descriptions import Description
from .caches import key_cache_to_builds
from .exchange import MaybeTensors, borrowed, hand_over
from .shapes import empty_outputs

# An impure op cannot be run again, so its backward pass finds the forward one by a ticket: a tensor
# that holds a key to this table, and takes the entry with it when it goes.
_recordings: dict[int, Recorded] = {}


def _ticket_for(recorded: Recorded) -> torch.Tensor:
    key = np.array(id(recorded))
    _recordings[id(recorded)] = recorded
    weakref.finalize(key, _recordings.pop, id(recorded))
    return torch.from_numpy(key)


class Passes:
    def __init__(self, op: Op, description: Description, named: Sequence[str]) -> None:
        self.op = op
        self.description = description
        self.is_pure = True
        with suppress(RuntimeError):  # a plugin that does not load says why when it is called
            self.is_pure = op.is_pure()

        def define(name: str, real: Callable[..., Any], fake: Any, *given: str) -> Any:
            operator = torch.library.custom_op(
                f"tl_{description.plugin}::_{description.name}_{name}",
                real,
                mutates_args=(),
                schema=f"({', '.join([*given, *named])}) -> Tensor[]",
                tags=() if self.is_pure else (torch.Tag.nondeterministic_seeded,),
            )
            operator.register_fake(fake)
            return operator

        inputs, ticket = "Tensor?[] _inputs", "Tensor? _ticket"
        self._forward = define("forward", self._run, self._infer, inputs, "Tensor? _unique")
        given = "Tensor?[] _upstream", inputs, ticket, "int[] _wanted"
        self.backward = define("backward", self._differentiate, self._infer_gradients, *given)

    def forward(self, inputs: MaybeTensors, **named: Any) -> Any:
        """The outputs, and after them an impure op's ticket."""
        # PyTorch 2.8's compiler merges equal calls whatever their tags, but never two of empty.
        return self._forward([*inputs], None if self.is_pure else torch.empty(0), **named)

    def _run(self, inputs: MaybeTensors, _: Any, /, **named: Any) -> list[torch.Tensor]:
        with borrowed(inputs) as ours:
            if self.is_pure:
                return hand_over(self.op.run(ours, named))
            recorded = self.op.record(ours, named, True)
            return [*hand_over(recorded.outputs()), _ticket_for(recorded)]

    def _infer(self, inputs: MaybeTensors, _: Any, /, **named: Any) -> list[torch.Tensor]:
        key_cache_to_builds()
        outputs = empty_outputs(self.op, inputs, named, self.description.form == "elementwise")
        return outputs + [torch.empty((), dtype=torch.int64, device="cpu")] * (not self.is_pure)

    def _differentiate(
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

    def _infer_gradients(
        self,
        upstream: MaybeTensors,
        inputs: Sequence[torch.Tensor],
        ticket: Any,
        wanted: list[int],
        /,
        **named: Any,
    ) -> list[torch.Tensor]:
        return [inputs[i].new_empty(inputs[i].shape) for i in wanted]
