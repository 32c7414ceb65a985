"""The ops that are timed, as each contestant writes them."""

from dataclasses import dataclass, field, replace

import numpy as np


@dataclass(frozen=True)
class Array:
    shape: tuple[int, ...]
    dtype: str = "float32"
    below: int = 0  # for indices
    positive: bool = False

    def draw(self, random: np.random.Generator) -> np.ndarray:
        if self.below:
            return random.integers(self.below, size=self.shape)
        numbers = np.asarray(3 * random.standard_normal(self.shape))
        if self.dtype == "bool":
            return numbers > 0
        return (abs(numbers) + 0.1 if self.positive else numbers).astype(self.dtype)


@dataclass(frozen=True)
class Case:
    label: str
    program: str
    torch: str
    inputs: dict[str, Array]
    jax: str = ""
    onnx: str = ""  # nodes in ONNX's text syntax, of which the last gives `out`
    column: str = ""  # in a table with several cases to a row

    @property
    def backward(self) -> bool:
        """An input named g is the upstream gradient, from which x's is computed."""
        return "g" in self.inputs


@dataclass(frozen=True)
class Group:
    title: str
    cases: list[Case] = field(repr=False)
    mean: float = 0  # the target for the geometric mean of the best peer's time over ours
    least: float = 0  # and for each row
    peers: tuple[str, ...] = ("torch", "torch.compile", "jax", "onnxruntime")


def unary(label: str, program: str, torch: str, *shape: int, jax: str = "", onnx: str = "") -> Case:
    return Case(label, program, torch, {"x": Array(shape)}, jax, onnx)


def with_gradient(case: Case) -> Case:
    return replace(
        case, inputs=case.inputs | {"g": replace(case.inputs["x"], positive=False)}, onnx=""
    )


def product(a: tuple[int, ...], b: tuple[int, ...], dtype: str = "float32") -> Case:
    inputs = {"x": Array(a, dtype), "y": Array(b, dtype)}
    return Case(f"{a} @ {b}", "x @ y", "x @ y", inputs, column=dtype)


SIZES = {"16K": 1 << 14, "1M": 1 << 20, "16M": 1 << 24}
SQUARE = (1024, 1024)
SCATTER = (
    "scatter(x, i, u, update_window_dims={}, inserted_window_dims=[0],"
    " scatter_dims_to_operand_dims=[0], index_vector_dim=1)"
)
# In PyTorch, JAX and ONNX.
ACTIVATIONS = {
    "relu": ("F.relu(x)", "nn.relu(x)", "out = Relu(x)"),
    "leaky_relu": ("F.leaky_relu(x)", "nn.leaky_relu(x)", "out = LeakyRelu(x)"),
    "elu": ("F.elu(x)", "nn.elu(x)", "out = Elu(x)"),
    "selu": ("F.selu(x)", "nn.selu(x)", "out = Selu(x)"),
    "softplus": ("F.softplus(x)", "nn.softplus(x)", "out = Softplus(x)"),
    "swish": ("F.silu(x)", "nn.silu(x)", "s = Sigmoid(x) out = Mul(x, s)"),
    "mish": ("F.mish(x)", "nn.mish(x)", "out = Mish(x)"),
    "gelu": ("F.gelu(x, approximate='tanh')", "nn.gelu(x)", 'out = Gelu<approximate="tanh">(x)'),
    "gelu_erf": ("F.gelu(x)", "nn.gelu(x, approximate=False)", "out = Gelu(x)"),
    "hard_sigmoid": (
        "F.hardsigmoid(x)",
        "nn.hard_sigmoid(x)",
        "out = HardSigmoid<alpha=0.16666667>(x)",
    ),
    "hard_swish": ("F.hardswish(x)", "nn.hard_swish(x)", "out = HardSwish(x)"),
    "sigmoid": ("x.sigmoid()", "nn.sigmoid(x)", "out = Sigmoid(x)"),
    "tanh": ("x.tanh()", "lax.tanh(x)", "out = Tanh(x)"),
}
FUNCTIONS = ACTIVATIONS | {
    "exp": ("x.exp()", "lax.exp(x)", "out = Exp(x)"),
    "log": ("x.log()", "lax.log(x)", "out = Log(x)"),
    "sin": ("x.sin()", "lax.sin(x)", "out = Sin(x)"),
    "erf": ("x.erf()", "lax.erf(x)", "out = Erf(x)"),
    "pow": ("x.pow(y)", "lax.pow(x, y)", "out = Pow(x, y)"),
}


def function(name: str, size: str, dtype: str = "float32") -> Case:
    inputs = {"x": Array((SIZES[size],), dtype, positive=name in ("log", "pow"))}
    if name == "pow":
        inputs["y"] = Array((SIZES[size],), dtype)
    torch, jax, onnx = FUNCTIONS[name]
    column = size if dtype == "float32" else dtype
    return Case(f"`{name}`", f"{name}({', '.join(inputs)})", torch, inputs, jax, onnx, column)


def added(label: str, *shape: int) -> Case:
    inputs = {"x": Array(SQUARE), "y": Array(shape)}
    return Case(f"add {label}", "x + y", "x + y", inputs, "x + y", "out = Add(x, y)")


def reduced(op: str, axis: int | None) -> Case:
    method = {"sum": "sum", "max": "amax"}[op]
    node = f"out = Reduce{op.title()}<keepdims=0>"
    if axis is None:
        return unary(
            f"`{op}` of all",
            f"{op}(x)",
            f"x.{method}()",
            *SQUARE,
            jax=f"x.{op}()",
            onnx=f"{node}(x)",
        )
    onnx = f"a = Constant<value_ints=[{axis}]>() {node}(x, a)"
    return unary(
        f"`{op}`, axis {axis}",
        f"{op}(x, axes={axis})",
        f"x.{method}({axis})",
        *SQUARE,
        jax=f"x.{op}({axis})",
        onnx=onnx,
    )


def cast(source: str, to: str, number: int) -> Case:
    inputs = {"x": Array(SQUARE, source)}
    program, onnx = f"cast(x, to='{to}')", f"out = Cast<to={number}>(x)"
    return Case(
        f"`cast` {source} to {to}", program, f"x.to(torch.{to})", inputs, f"x.astype('{to}')", onnx
    )


def softmax(axis: int) -> Case:
    jax, onnx = f"nn.softmax(x, {axis})", f"out = Softmax<axis={axis}>(x)"
    return unary(
        f"`softmax`, axis {axis}",
        f"softmax(x, axis={axis})",
        f"x.softmax({axis})",
        *SQUARE,
        jax=jax,
        onnx=onnx,
    )


def taken(label: str, shape: tuple[int, int], count: int, axis: int) -> Case:
    inputs = {"x": Array(shape), "i": Array((count,), below=shape[axis])}
    jax, onnx = f"x.take(i, {axis})", f"out = Gather<axis={axis}>(x, i)"
    return Case(label, f"take(x, i, axis={axis})", f"x.index_select({axis}, i)", inputs, jax, onnx)


def scattered(label: str, shape: tuple[int, ...], count: int) -> Case:
    inputs = {
        "x": Array(shape),
        "i": Array((count,), below=shape[0]),
        "u": Array((count, *shape[1:])),
    }
    torch = "x.index_add(0, i, u)" if len(shape) > 1 else "x.scatter_add(0, i, u)"
    # ONNX Runtime's ScatterND loses updates that meet, when it has several threads.
    onnx = 'out = ScatterElements<reduction="add">(x, i, u)' if len(shape) == 1 else ""
    return Case(label, SCATTER.format([1][: len(shape) - 1]), torch, inputs, "x.at[i].add(u)", onnx)


PAIR = {"x": Array(SQUARE), "y": Array(SQUARE)}
ARRAYS = [
    added("a row", 1024),
    added("a column", 1024, 1),
    added("a scalar"),
    Case(
        "add a transposed operand",
        "x + transpose(y)",
        "x + y.T",
        PAIR,
        "x + y.T",
        "t = Transpose(y) out = Add(x, t)",
    ),
    Case(
        "`where`",
        "where(c, x, y)",
        "torch.where(c, x, y)",
        PAIR | {"c": Array(SQUARE, "bool")},
        "jnp.where(c, x, y)",
        "out = Where(c, x, y)",
    ),
    cast("float32", "float16", 10),
    cast("float32", "int32", 6),
    cast("float64", "float32", 1),
    *(reduced(op, axis) for op in ("sum", "max") for axis in (1, 0, None)),
    softmax(1),
    softmax(0),
    unary(
        "transposed copy",
        "concatenate(transpose(x))",
        "x.T.contiguous()",
        *SQUARE,
        jax="x.T",
        onnx="out = Transpose(x)",
    ),
    Case(
        "`concatenate`, axis 1",
        "concatenate(x, y, axis=1)",
        "torch.cat([x, y], 1)",
        PAIR,
        "jnp.concatenate([x, y], 1)",
        "out = Concat<axis=1>(x, y)",
    ),
    taken("`take` 4096 rows of (50000, 256)", (50000, 256), 4096, 0),
    taken("`take` 1024 columns", SQUARE, 1024, 1),
    scattered("scatter-add 4096 rows into (4096, 256)", (4096, 256), 4096),
    scattered("scatter-add 1M numbers into 1000", (1000,), 1 << 20),
]
PRODUCTS = [
    *(((side, side), (side, side)) for side in (64, 128, 256, 512, 1024, 2048)),
    ((128, 784), (784, 256)),
    ((4096, 1024), (1024, 16)),
    ((16, 1024), (1024, 4096)),
    ((32, 8192), (8192, 32)),
    (SQUARE, (1024,)),
    ((256, 64, 64), (256, 64, 64)),
    ((4096, 16, 16), (4096, 16, 16)),
    ((65536, 4, 4), (65536, 4, 4)),
]


def chain(size: str) -> Case:
    text = "{}tanh({}(x * 1.5 + 0.25) * x + {}softplus(x))"
    torch, jax = text.format("torch.", "F.silu", "F."), text.format("lax.", "nn.silu", "nn.")
    inputs = {"x": Array((SIZES[size],))}
    return Case(size, text.format("", "swish", ""), torch, inputs, jax)


SNAKE = with_gradient(
    unary("`snake`, 1M", "snake(x, alpha=2)", "x + torch.sin(2 * x) ** 2 / 2", SIZES["1M"])
)
FORWARD = [function(name, size) for name in FUNCTIONS for size in SIZES]
OTHER_DTYPES = [
    function(name, "1M", dtype)
    for name in FUNCTIONS
    for dtype in ("float64", "float16", "bfloat16")
]
GROUPS = {
    "forward": Group("float32 functions", FORWARD, mean=2, least=0.9),
    "backward": Group(
        "the same, with the gradient", [*map(with_gradient, FORWARD)], mean=2.5, least=0.9
    ),
    "dtypes": Group("other dtypes, 1M", OTHER_DTYPES, mean=1.5),
    "arrays": Group("broadcasts, reductions and indexing", ARRAYS, mean=1.3, least=0.9),
    "products": Group(
        "products",
        [product(*shapes, dtype) for shapes in PRODUCTS for dtype in ("float32", "float64")],
        least=0.9,
        peers=("torch",),
    ),
    "chain": Group("a fused chain", [chain("1M"), chain("16M")], least=2),
    "chain-backward": Group(
        "that chain, with the gradient",
        [with_gradient(chain(size)) for size in ("1M", "16M")],
        least=1.6,
    ),
    "plugin": Group(
        "a third party's formula, with the gradient", [SNAKE], least=5, peers=("torch",)
    ),
}
