"""A plugin's op on NumPy arrays. Run it from the checkout's root."""

from typing import Any

import numpy as np
import tlops

ops = tlops.load("build/examples/plugins")
x = np.linspace(-1, 1, 5, dtype=np.float32)
print(ops.snake(x, alpha=2.0))


def loss(weights: dict[str, Any], x: Any) -> Any:
    return ops.mean(ops.snake(x * weights["w"] + weights["b"]) ** 2)


step = tlops.fuse(tlops.value_and_grad(loss))
value, gradients = step({"w": np.float32(1.5), "b": np.zeros(5, np.float32)}, x)
print(value, gradients["w"], gradients["b"])
