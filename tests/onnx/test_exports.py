"""What PyTorch's exporters write, and the corners of the specification, beside other programs."""

import numpy as np
import onnx
import pytest
from conftest import BUILD
from models import model, save
from onnx.reference import ReferenceEvaluator

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(2, 3, 4))


def run(host, body, arrays, *options, opset=21, **weights):
    return host.run(
        save(f"({', '.join(arrays)}) => (y) {{ {body} }}", opset, **weights), arrays, *options
    )


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_bound_that_clip_lacks_is_the_last_finite_number(host, dtype):
    x, last = np.array([np.inf, -np.inf, 1], dtype), np.finfo(dtype).max
    assert run(host, "y = Clip(x)", {"x": x})["y"].tolist() == [last, -last, 1]
    assert run(host, "y = Clip(x, low)", {"x": x}, low=x[2] * 0)["y"].tolist() == [last, 0, 1]
    last = min(float(last), float(np.finfo("float32").max))
    assert run(host, "y = Clip<max=0.5>(x)", {"x": x}, opset=7)["y"].tolist() == [0.5, -last, 0.5]


def test_an_input_need_not_be_as_long_as_its_default(host):
    save("(float[n] x) => (y) { y = Neg(x) }", x=np.float32([1, 2]))
    assert host.arrays("m.onnx")["y"].tolist() == [-1, -2]
    assert host.arrays("m.onnx", "x=[3, 4, 5]")["y"].tolist() == [-3, -4, -5]
    assert "must have the shape (n,)" in host.refusal("run", "m.onnx", "x=[[3]]")


def test_dropout_passes_its_input_on_unless_it_trains(host):
    body = "y = Dropout(x, ratio, training)"
    assert (run(host, body, {"x": X}, ratio=0.5, training=False)["y"] == X).all()
    assert (run(host, body, {"x": X}, ratio=0.0, training=True)["y"] == X).all()
    save("(x) => (y) { y = Dropout(x, , training) }", training=True)
    assert "its training_mode is true" in host.refusal("run", "m.onnx", "x=1")


@pytest.mark.parametrize("declared", ["", "double[a, b] "])
def test_no_rounds_still_give_the_shape_of_a_row(host, declared):
    rows = f"(next, {declared}row) {{ next = Identity(h)  row = Concat<axis=1>(e, h) }}"
    body = f"s, y = Scan(h0, x) <num_scan_inputs=1, scan_output_axes=[1], body = b(h, e) => {rows}>"
    got = run(host, body, {"x": X[:0]}, h0=np.zeros((3, 1)))["y"]
    assert (got.shape, got.dtype) == ((3, 0, 5), np.float64)
    body = f"y = Loop(n, ) <body = b(i, c) => (c, {declared}row) {{ row = Gather(x, i) }}>"
    assert run(host, body, {"x": X}, n=0)["y"].shape == (0, 3, 4)
    assert run(host, body, {"x": X[:0]}, n=0)["y"].size == 0


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd, bhkd -> bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("i...j,j->...", [(2, 3, 4), (4,)]),
        ("ba", [(2, 3)]),
        ("aB,c", [(2, 3), (4,)]),
        ("iji->j", [(3, 2, 3)]),
        ("ii,ij,jk,k->ki", [(3, 3), (3, 4), (4, 2), (2,)]),
        ("ij,ij,ij->i", [(3, 1), (1, 4), (3, 4)]),
        (",i->", [(), (3,)]),
        ("ij,jk->ik", [(2, 0), (0, 3)]),
    ],
)
def test_einsum_is_numpys(host, equation, shapes):
    arrays = {f"x{i}": RANDOM.normal(size=shape) for i, shape in enumerate(shapes)}
    got = run(host, f'y = Einsum<equation="{equation}">({", ".join(arrays)})', arrays)["y"]
    np.testing.assert_allclose(got, np.einsum(equation, *arrays.values()), rtol=1e-12, strict=True)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('y = Einsum<equation="ij,j">(x)', "2 operands for 1 inputs"),
        ('y = Einsum<equation="i->ii">(x)', "repeats a letter"),
        ('y = Einsum<equation="i.j">(x)', "only letters"),
        ('y = Einsum<equation="...ijk">(x)', "does not fit its equation"),
        ('y = Einsum<equation="ii">(x)', "no such diagonal"),
        ("y = GatherND(x, pair)", "index 3 is out of range"),
        ("y = ScatterND(x, pair, x)", "index 3 is out of range"),
        ("y = GatherND<batch_dims=1>(x, pair)", "the indices are (2,)"),
        ("y = BatchNormalization<training_mode=1>(x, x, x, x, x)", "training mode"),
        ("y = BatchNormalization(x, x, x, x, x)", "a number for each of 3 channels"),
        ("s = SplitToSequence(x)  y = SequenceAt(s, three)", "no part 3 among 1"),
        ("y = SplitToSequence(x)", "SplitToSequence: this op is not supported"),
    ],
)
def test_wrong_nodes(host, body, cause):
    save(f"(x) => (y) {{ {body} }}", pair=[0, 3], three=3)
    assert cause in host.refusal("run", "m.onnx", "x=[[1, 2, 3]]")


@pytest.mark.parametrize(
    ("split", "position", "want"),
    [
        ("<axis=1, keepdims=0>(x)", -1, X[:, 2]),
        ("(x)", 1, X[1:]),
        ("<axis=-1>(x, three)", 1, X[..., 3:]),
        ("<axis=2>(x, sizes)", 2, X[..., 1:]),
    ],
)
def test_a_sequence_that_is_only_indexed(host, split, position, want):
    body = f"s = SplitToSequence{split}  y = SequenceAt(s, at)"
    got = run(host, body, {"x": X}, three=3, sizes=[1, 0, 3], at=position)["y"]
    np.testing.assert_array_equal(got, want, strict=True)


BLOCK = """(double[1, 2, 3, 4] x) => (y) {
  r = RotaryEmbedding(x, table, table)
  a = Attention<is_causal=1>(r, x, x, mask)
  c = CumSum<exclusive=1, reverse=1>(a, axis)
  b = BatchNormalization(c, w, w, w, w)
  g = GatherND(b, pairs)
  s = ScatterND<reduction="mul">(b, pairs, g)
  y = Einsum<equation="bhsd,bhtd->hst">(s, x)
}"""


def test_a_transformers_ops_have_gradients(host):
    weights = {
        "table": RANDOM.normal(size=(1, 3, 2)),
        "mask": RANDOM.normal(size=(3, 3)),
        "axis": -1,
        "w": [0.5, 2],
        "pairs": [[0, 1, -1], [0, 0, 0]],
    }
    reference = ReferenceEvaluator(model(BLOCK, 23, **weights))
    x, step = X[None], 1e-6 * RANDOM.normal(size=X.shape)
    got = host.run(save(BLOCK, 23, **weights), {"x": x}, "--grad", "x")
    below, middle, above = (reference.run(None, {"x": x + side * step})[0] for side in (-1, 0, 1))
    np.testing.assert_allclose(got["y"], middle, rtol=1e-7)
    assert (got["grad_x"] * step).sum() == pytest.approx((above - below).sum() / 2, 1e-6)


def test_a_query_that_may_see_no_key_gives_zeros(host):
    mask = np.array([[True, False, False], [False, False, False], [False, False, True]])
    got = run(
        host, "y = Attention(x, x, x, mask)", {"x": X[None]}, "--grad", "x", opset=23, mask=mask
    )
    np.testing.assert_allclose(got["y"][0], X * [[1], [0], [1]])
    assert np.isfinite(got["grad_x"]).all()


def with_functions(body, *functions):
    header = '<domain: "acme", opset_import: ["": 21, "acme": 1]>\n'
    return model(f"(x) => (y) {{ {body} }}\n" + "".join(header + text for text in functions))


LEAKY = """Leaky<slope: float = 0.5>(a, high) => (b, unused) {
  c = LeakyRelu<alpha: float = @slope>(a)  b = Clip(c, , high)  unused = Neg(a) }"""
BRANCH = """Branch<factor>(a) => (b) { yes = Equal(a, a)  all = ReduceMin<keepdims=0>(yes)
  b = If(all) <then_branch = t() => (r) { r = acme.Leaky<slope: float = @factor>(a) },
               else_branch = e() => (r) { r = Neg(a) }> }"""


@pytest.mark.parametrize(
    ("body", "slope", "high"),
    [
        ("y = acme.Leaky(x)", 0.5, np.inf),
        ("h = Constant<value = double {0.25}>()  y, z = acme.Leaky<slope=2.0>(x, h)", 2, 0.25),
        ("t = acme.Branch<factor=3.0>(x)  y = acme.Branch(t)", 1.5, np.inf),
    ],
)
def test_a_models_own_functions(host, body, slope, high):
    onnx.save(with_functions(body, LEAKY, BRANCH), "m.onnx")
    got = host.run("m.onnx", {"x": X}, "--grad", "x")
    np.testing.assert_allclose(got["y"], np.minimum(np.where(X > 0, X, slope * X), high))
    np.testing.assert_allclose(got["grad_x"], np.where(X > 0, high > X, slope))


def test_a_function_has_its_own_opset_and_overloads(host):
    proto = with_functions(
        "t = acme.F(x)  y = acme.F(t)",
        "F(a) => (b) { b = Neg(a) }",
        "F(a) => (b) { b = Softmax(a) }",
    )
    proto.graph.node[1].overload = proto.functions[1].overload = "old"
    proto.functions[1].opset_import[0].version = 11
    onnx.save(proto, "m.onnx")
    want = np.exp(-X) / np.exp(-X).sum((1, 2), keepdims=True)
    np.testing.assert_allclose(host.run("m.onnx", {"x": X})["y"], want, rtol=1e-13)


def test_a_plugins_op_goes_before_a_function_of_its_name(host):
    onnx.save(with_functions("y = acme.snake(x)", "snake(a) => (b) { b = Neg(a) }"), "m.onnx")
    assert (host.run("m.onnx", {"x": X})["y"] == -X).all()
    got = host.run("m.onnx", {"x": X}, "--plugins", BUILD / "examples/plugins")["y"]
    np.testing.assert_allclose(got, X + np.sin(X) ** 2)


def test_functions_that_never_end_are_refused(host):
    twice = "F(a) => (b) { c = acme.F(a)  b = acme.F(c) }"
    onnx.save(with_functions("y = acme.F(x)", twice), "m.onnx")
    assert "functions nest over 32 deep" in host.refusal("run", "m.onnx", "x=1")
