"""Plugins' ops in a compiled PyTorch function. Run it from the checkout's root."""

from typing import Any

import tlops.torch
import torch

ops = tlops.torch.load("build/examples/plugins")


@torch.compile(fullgraph=True)
def layer(x: torch.Tensor, weight: torch.Tensor) -> Any:
    return ops.rms_norm(ops.snake(x, alpha=2.0), weight)


weight = torch.ones(4, requires_grad=True)
layer(torch.arange(8.0).reshape(2, 4), weight).sum().backward()
print(weight.grad)
