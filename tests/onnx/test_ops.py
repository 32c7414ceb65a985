"""What the node tests leave out: old opsets, edges, control flow and gradients."""

import math
import os
import subprocess

import numpy as np
import pytest
from conftest import BUILD
from models import save

X = np.random.default_rng(0).normal(size=(2, 3, 4))
LAST = np.iinfo(np.int64).max


def softmax_of_rows(x):
    return np.exp(x) / np.exp(x).sum((1, 2), keepdims=True)


def run(host, body, opset=21, arrays=None, *options, **weights):
    arrays = arrays or {"x": X}
    return host.run(
        save(f"({', '.join(arrays)}) => (y) {{ {body} }}", opset, **weights), arrays, *options
    )


@pytest.mark.parametrize(
    ("opset", "body", "want"),
    [
        (7, "y = Clip<min=-0.5, max=0.25>(x)", np.clip(X, -0.5, 0.25)),
        (7, "y = Softmax(x)", softmax_of_rows(X)),
        (11, "y = LogSoftmax<axis=-2>(x)", np.log(softmax_of_rows(X))),
        (7, "y = Slice<starts=[1, -3], ends=[9, -1], axes=[0, 2]>(x)", X[1:, :, -3:-1]),
        (
            7,
            "y = Pad<pads=[0, 1, 0, 0, 0, 2], value=2.0>(x)",
            np.pad(X, [(0, 0), (1, 0), (0, 2)], constant_values=2),
        ),
        (
            7,
            'y = Pad<pads=[0, 7, -1, 0, 5, 0], mode="reflect">(x)',
            np.pad(X[..., 1:], [(0, 0), (7, 5), (0, 0)], "reflect"),
        ),
        (7, "a = Unsqueeze<axes=[0, 4]>(x)\n y = Squeeze<axes=[0]>(a)", X[..., None]),
        (7, "a, y = Split<axis=2, split=[1, 3]>(x)", X[..., 1:]),
        (7, "y = ReduceMean<axes=[0, -1], keepdims=0>(x)", X.mean((0, -1))),
        (7, "y = ReduceSum(x)", X.sum(keepdims=True)),
        (21, "y = FMA(x, x, x)", X * X + X),
        (
            29,
            "w = ReduceSum<keepdims=0, axes=[0]>(x)\n y = Gemm<transA=1>(x, w)",
            X.swapaxes(1, 2) @ X.sum(0),
        ),
    ],
)
def test_forms_from_other_opsets(host, opset, body, want):
    got = run(host, body, opset)["y"]
    assert got.shape == want.shape
    np.testing.assert_allclose(got, want, rtol=1e-13)


def test_slices_as_numpy_does(host):
    ends = [-LAST - 1, -9, -4, -1, 0, 2, 4, LAST]
    triples = [(a, b, c) for a in ends[2:] for b in ends for c in (-LAST - 1, -2, -1, 3, LAST)]
    weights = {
        f"{k}{i}": [n]
        for i, triple in enumerate(triples)
        for k, n in zip("abc", triple, strict=True)
    }
    body = "\n".join(f"y{i} = Slice(x, a{i}, b{i}, , c{i})" for i in range(len(triples)))
    outputs = ", ".join(f"y{i}" for i in range(len(triples)))
    x = np.arange(4)
    got = host.run(save(f"(x) => ({outputs}) {{ {body} }}", **weights), {"x": x})
    for i, triple in enumerate(triples):
        assert got[f"y{i}"].tolist() == x.tolist()[slice(*triple)], triple


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", "uint64"])
def test_integers_at_their_limits(host, dtype):
    x = np.array([3, np.iinfo(dtype).max, 0, np.iinfo(dtype).min, 1], dtype)
    assert run(host, "y = ArgMin<keepdims=0>(x)", 21, {"x": x})["y"] == x.argmin()
    assert run(host, "y = ReduceMin(x)", 21, {"x": x[:0]})["y"] == np.iinfo(dtype).max
    divisor = np.array(-7).astype(dtype)
    assert (
        run(host, "y = Mod(x, d)", 21, {"x": x}, d=divisor)["y"].tolist() == (x % divisor).tolist()
    )


def test_float_mod_follows_python(host):
    numbers = np.array([-np.inf, -6, -2.5, -0.0, 0, 3, 7, np.inf, np.nan])
    got = run(host, "y = Mod(a, b)", 28, {"a": numbers[:, None], "b": numbers})["y"]
    with np.errstate(invalid="ignore"):
        want = numbers[:, None] % numbers
    np.testing.assert_array_equal(got, want)
    assert (np.signbit(got) == np.signbit(want))[want == 0].all()


def test_sums_of_exponentials_and_squares_do_not_overflow(host):
    x = np.array([[1000, 1000], [-np.inf, -np.inf], [np.inf, 0]], np.float32)
    got = run(host, "y = ReduceLogSumExp<axes=[1], keepdims=0>(x)", 13, {"x": x})["y"]
    np.testing.assert_allclose(got, [1000 + np.log(2), -np.inf, np.inf], rtol=1e-7)
    assert run(host, "y = ReduceL2(x)", 13, {"x": np.array([300, 400], np.float16)})["y"] == 500
    got = run(host, "y = ReduceL2(x)", 13, {"x": np.zeros(2)}, "--grad", "x")
    assert got["grad_x"].tolist() == [0, 0]


def test_sums_round_once(host):
    forties = np.full((1, 64), 40, np.float16)
    assert run(host, "y = Gemm<transB=1, alpha=0.125>(x, x)", 13, {"x": forties})["y"] == 12800
    assert (
        run(host, "y = Gemm<transB=1>(x, x, c)", 13, {"x": forties}, c=np.float16(-60000))["y"]
        == 42400
    )
    assert (
        run(host, "y = Gemm<alpha=0.5, beta=0.5>(x, x, x)", 13, {"x": np.ones((1, 1), np.int32)})[
            "y"
        ]
        == 1
    )
    assert run(host, "n = Neg(x)\n y = Sum(x, x, n)", 13, {"x": np.float16(60000)})["y"] == 60000


def test_empty_inputs(host):
    got = run(host, "y = ReduceLogSumExp<axes=[1]>(x)", 13, {"x": np.zeros((2, 0))})["y"]
    assert (got.dtype, got.tolist()) == (np.float64, [[-np.inf], [-np.inf]])
    got = run(
        host, 'y = Pad<mode="edge">(x, p)', 13, {"x": np.zeros((0, 2))}, p=[0, 1 << 40, 0, 0]
    )["y"]
    assert got.shape == (0, 2 + (1 << 40))


def test_a_loop_keeps_only_the_rows_that_it_collects(host):
    body = """s, y = Loop(n, , x) <body = b(i, c, h) => (c, next, row) {
      next = Neg(h)  row = Slice(next, zero, one) }>"""
    path = save(f"(x) => (y) {{ {body} }}", n=200, zero=[0], one=[1])
    np.save("x.npy", np.ones(1 << 20))
    with subprocess.Popen([host.program, "run", path, "x.npy", "-o", "y.npy"]) as process:
        kilobytes = os.wait4(process.pid, 0)[2].ru_maxrss
    assert np.load("y.npy").ravel().tolist() == [-1, 1] * 100
    assert kilobytes < 800_000  # half of the rounds' tensors


LOOP = """(double[2, 3, 4] x) => (double[] y) {
  n = Constant<value_int=5>()
  go = Constant<value=bool {1}>()
  last, all = Loop(n, go, x) <body = b(i, c, h) => (more, next, row) {
    two = Constant<value_int=2>()
    more = Less(i, two)
    next = If(more) <
      then_branch = t() => (double[] r) { s = Mul(h, w)  r = Tanh(s) },
      else_branch = e() => (double[] r) { r = Mul(h, x) }>
    row = Sin(h)
  }>
  y = Add(all, last)
}"""
SCAN = """(double[2, 3, 4] x) => (double[] y) {
  start = ReduceSum<keepdims=0>(x, zero)
  last, all = Scan(start, x) <num_scan_inputs=1, body = b(h, s) => (next, row) {
    p = Mul(h, w)
    q = Add(p, s)
    next = Tanh(q)
    row = Mul(next, s)
  }>
  y = Add(all, last)
}"""
LAYERS = """(double[2, 3, 4] x) => (double[] y) {
  n = LayerNormalization(x, w, w)
  t = Transpose<perm=[0, 2, 1]>(n)
  p = MatMul(n, t)
  s = Softmax(p)
  v = MatMul(s, x)
  g = Gelu(v)
  e = Pad<mode="edge">(g, pads)
  y = ReduceLogSumExp(e, zero)
}"""


def loop(x, w):
    states = [x, np.tanh(x * w), np.tanh(np.tanh(x * w) * w)]
    return np.sin(states) + states[-1] * x


def scan(x, w):
    first = np.tanh(x.sum(0) * w + x[0])
    last = np.tanh(first * w + x[1])
    return [first, last] * x + last


def layers(x, w):
    n = (x - x.mean(-1, keepdims=True)) / np.sqrt(
        x.var(-1, keepdims=True) + np.float32(1e-5)
    ) * w + w
    scores = np.exp(n @ n.swapaxes(1, 2))
    v = scores / scores.sum(-1, keepdims=True) @ x
    gelu = v * (1 + np.vectorize(math.erf)(v / np.sqrt(2))) / 2
    return np.log(np.exp(np.pad(gelu, [(0, 0), (1, 2), (0, 0)], "edge")).sum(0, keepdims=True))


@pytest.mark.parametrize(("text", "reference"), [(LOOP, loop), (SCAN, scan), (LAYERS, layers)])
@pytest.mark.parametrize("options", [[], ["--no-fuse"]])
def test_gradients_match_finite_differences(host, text, reference, options):
    random = np.random.default_rng(1)
    inputs = {"x": X, "w": random.normal(size=4)}
    path = save(text, w=inputs["w"], zero=[0], pads=[0, 1, 0, 0, 2, 0])

    def function(**changed):
        return reference(**inputs | changed)

    upstream = random.normal(size=function().shape)
    np.save("g.npy", upstream)
    got = host.run(path, {"x": X}, "--grad", "x,w", "--cotangent", "g.npy", *options)
    np.testing.assert_allclose(got["y"], function(), rtol=1e-11)
    for name, value in inputs.items():
        step = 1e-5 * random.normal(size=value.shape)
        change = function(**{name: value + step}) - function(**{name: value - step})
        assert np.sum(got[f"grad_{name}"] * step) == pytest.approx(
            np.sum(change * upstream) / 2, 1e-5
        )


def test_scans_along_other_axes_and_backwards(host):
    body = """s, y = Scan(zero, x) <num_scan_inputs=1, scan_input_axes=[-1],
      scan_input_directions=[1], scan_output_axes=[1], scan_output_directions=[1],
      body = b(h, e) => (next, row) { next = Add(h, e)  row = Identity(next) }>"""
    want = np.cumsum(X[..., ::-1], -1)[..., ::-1].swapaxes(1, 2)
    np.testing.assert_allclose(run(host, body, zero=np.zeros((2, 3)))["y"], want, rtol=1e-14)


def test_a_loop_that_never_runs_gives_its_declared_shape(host):
    body = "y = Loop(n, ) <body = b(i, c) => (c, float[3] row) { row = Cast<to=1>(x) }>"
    got = run(host, body, 21, {"x": np.ones(3)}, n=0)["y"]
    assert (got.shape, got.dtype) == ((0, 3), np.float32)


def test_a_third_partys_op_runs_with_its_attributes(host):
    plugins = ["--plugins", BUILD / "examples/plugins"]
    body = "a = Sin(x)\n b = acme.snake<alpha=2.0>(a)\n y = Neg(b)"
    got = run(host, body, 21, None, "--grad", "x", *plugins)
    np.testing.assert_allclose(got["y"], -np.sin(X) - np.sin(2 * np.sin(X)) ** 2 / 2, rtol=1e-13)
    np.testing.assert_allclose(got["grad_x"], -(1 + np.sin(4 * np.sin(X))) * np.cos(X), atol=1e-14)
    profile = host.start("run", "m.onnx", "in.safetensors", "--profile", *plugins).stderr
    assert "sin+snake+neg" in profile

    assert "plugin 'acme' is not on the search path" in host.refusal("run", "m.onnx")
    save("(x) => (y) { y = acme.snake<beta=2.0>(x) }")
    assert "attribute 'beta' is not supported" in host.refusal("run", "m.onnx", *plugins)
