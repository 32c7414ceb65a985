"""The work that ops.py times."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Array:
    shape: tuple[int, ...]
    dtype: str = "float32"
    below: int = 0  # for indices

    def draw(self, random: np.random.Generator) -> np.ndarray:
        if self.below:
            return random.integers(self.below, size=self.shape)
        return (3 * random.standard_normal(self.shape)).astype(self.dtype)


@dataclass(frozen=True)
class Case:
    label: str
    program: str
    torch: str
    inputs: dict[str, Array]

    @property
    def backward(self) -> bool:
        """An input named g is the upstream gradient, from which x's is computed."""
        return "g" in self.inputs


def unary(label: str, program: str, torch: str, *shape: int) -> Case:
    return Case(label, program, torch, {"x": Array(shape)})


def with_gradient(case: Case) -> Case:
    inputs = case.inputs | {"g": case.inputs["x"]}
    return Case(f"{case.label}, and its gradient", case.program, case.torch, inputs)


def product(a: tuple[int, ...], b: tuple[int, ...], dtype: str = "float32") -> Case:
    label = f"`matmul` {a} by {b}" + ("" if dtype == "float32" else f", {dtype}")
    return Case(label, "x @ y", "x @ y", {"x": Array(a, dtype), "y": Array(b, dtype)})


SCATTER = (
    "scatter(x, i, u, update_window_dims={}, inserted_window_dims=[0],"
    " scatter_dims_to_operand_dims=[0], index_vector_dim=1)"
)
SQUARE = (1024, 1024)
SMOOTH = [unary(f"`{op}`", f"{op}(x)", f"F.{op}(x)", *SQUARE) for op in ("softplus", "elu", "mish")]
SOFTMAX = unary("`softmax`", "softmax(x)", "x.softmax(-1)", *SQUARE)
CASES = [
    *SMOOTH,
    *map(with_gradient, SMOOTH),
    SOFTMAX,
    with_gradient(SOFTMAX),
    unary("`softmax`, axis 0", "softmax(x, axis=0)", "x.softmax(0)", *SQUARE),
    unary("`log_softmax` (100000, 10)", "log_softmax(x)", "x.log_softmax(-1)", 100000, 10),
    unary("`sum`, axis 1", "sum(x, axes=1)", "x.sum(1)", *SQUARE),
    unary("`sum`, axis 0", "sum(x, axes=0)", "x.sum(0)", *SQUARE),
    unary("`sum` (64, 128, 128), axes 0, 2", "sum(x, axes=[0, 2])", "x.sum((0, 2))", 64, 128, 128),
    unary("`max`, axis 1", "max(x, axes=1)", "x.amax(1)", *SQUARE),
    unary("`argmax`, axis 1", "argmax(x, axis=1)", "x.argmax(1)", *SQUARE),
    unary("`argmax`, axis 0", "argmax(x, axis=0)", "x.argmax(0)", *SQUARE),
    unary("transposed copy", "reshape(transpose(x), shape=-1)", "x.T.reshape(-1)", *SQUARE),
    unary("`concatenate`, axis 1", "concatenate(x, x, axis=1)", "torch.cat([x, x], 1)", *SQUARE),
    unary("`tril`", "tril(x)", "x.tril()", *SQUARE),
    Case(
        "`take` 4096 rows of (50000, 256)",
        "take(x, i)",
        "x.index_select(0, i)",
        {"x": Array((50000, 256)), "i": Array((4096,), below=50000)},
    ),
    Case(
        "`take` 1024 columns",
        "take(x, i, axis=1)",
        "x.index_select(1, i)",
        {"x": Array(SQUARE), "i": Array((1024,), below=1024)},
    ),
    Case(
        "`scatter` 4096 rows into (4096, 256)",
        SCATTER.format([1]),
        "x.index_add(0, i, u)",
        {"x": Array((4096, 256)), "i": Array((4096,), below=4096), "u": Array((4096, 256))},
    ),
    Case(
        "`scatter` 2^20 numbers into 1000",
        SCATTER.format([]),
        "x.scatter_add(0, i, u)",
        {"x": Array((1000,)), "i": Array((1 << 20,), below=1000), "u": Array((1 << 20,))},
    ),
    product(SQUARE, SQUARE),
    product(SQUARE, SQUARE, "float64"),
    product((128, 784), (784, 256)),
    product(SQUARE, (1024,)),
    product((4096, 16, 16), (4096, 16, 16)),
    product((65536, 4, 4), (65536, 4, 4)),
    product((256, 256), (256, 256), "int32"),
]
