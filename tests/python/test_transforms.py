"""value_and_grad and fuse."""

import math
import subprocess
import sys
from collections import defaultdict, namedtuple

import numpy as np
import pytest
import tlops
from conftest import BUILD
from numpy.testing import assert_allclose, assert_array_equal

ops = tlops.load(BUILD / "examples/plugins")
X = np.linspace(-2, 3, 12).reshape(3, 4)


def loss(x):
    return ops.sum(ops.snake(x, alpha=2.0) * X)


@pytest.mark.parametrize(
    "function",
    [
        tlops.value_and_grad(loss),
        tlops.value_and_grad(tlops.fuse(loss)),
        tlops.fuse(tlops.value_and_grad(loss)),
    ],
)
def test_a_value_and_its_gradient(function):
    value, gradient = function(X)
    assert_allclose(value, ((X + np.sin(2 * X) ** 2 / 2) * X).sum())
    assert_allclose(gradient, (1 + np.sin(4 * X)) * X)
    assert gradient.flags.writeable


def test_gradients_have_the_form_of_their_arguments_and_memory_of_their_own():
    Pair = namedtuple("Pair", "a b")

    def function(weights, scale, rate, *, offset):
        return ops.sum(weights["pair"].a + weights["pair"].b) * scale * rate + offset

    arguments = {"pair": Pair(X, X), "unused": [X[0], None]}, 3, 0.5
    value, (weights, rate) = tlops.value_and_grad(function, argnums=(0, 2))(*arguments, offset=1)
    assert_allclose([value, rate], [3 * X.sum() + 1, 6 * X.sum()])
    weights["pair"].a[:] = 0
    assert_array_equal(weights["pair"].b, np.full(X.shape, 1.5))
    assert_array_equal(weights["unused"][0], np.zeros(4))
    assert weights["unused"][1] is None


def test_operators_are_numpys_on_either_side():
    def formula(x):
        return (1 - x) * X / 3 + X @ (X.T @ -abs(x)) ** 2 - 2**x, x / 2 > X, x == 3

    for got, want in zip(tlops.fuse(formula)(X), formula(X), strict=True):
        assert_allclose(got, want, rtol=1e-12)


def test_a_fused_function_may_branch_and_return_anything():
    @tlops.fuse
    def function(x, name):
        return {name: x * 2 if ops.sum(x) > 0 else -x, "same": x, "count": 1}

    results = function(X, name="y")
    assert_array_equal(results["y"], 2 * X)
    assert results["count"] == 1
    assert not np.shares_memory(results["same"], X)


def test_containers_keep_their_type_and_those_with_no_arrays_are_not_copied():
    @tlops.fuse
    def function(weights, log):
        log.append(weights["missing"])
        return weights["x"] * 2

    log = []
    assert_array_equal(function(defaultdict(int, x=X), log), 2 * X)
    assert log == [0]


@pytest.mark.parametrize(
    "inner",
    [
        lambda w: ops.sum(tlops.fuse(lambda y: y * w)(X)),
        lambda w: tlops.value_and_grad(lambda y: ops.sum(y * w))(X)[0],
    ],
)
def test_a_gradient_reaches_what_an_inner_function_captures(inner):
    assert_array_equal(tlops.value_and_grad(inner)(X + 1)[1], X)


def test_an_operator_that_would_differ_from_numpys_is_refused():
    counts = tlops.tensor([1, 3])
    for divide in lambda: counts / 2, lambda: 2 / counts:
        with pytest.raises(TypeError, match="cast integers"):
            divide()
    assert counts not in [None]


def test_an_array_that_changes_later_does_not_change_a_gradient():
    def function(x):
        factor = np.full(X.shape, 2.0)
        y = x * factor
        factor[:] = 0
        return ops.sum(y)

    for transformed in tlops.value_and_grad(function), tlops.fuse(tlops.value_and_grad(function)):
        assert_array_equal(transformed(X)[1], np.full(X.shape, 2))


@pytest.mark.parametrize("escape", [np.asarray, np.from_dlpack, math.exp, np.sin, np.sum])
def test_a_gradient_is_not_lost_in_silence(escape):
    with pytest.raises(TypeError):
        tlops.value_and_grad(lambda x: escape(ops.sum(x)))(X)
    assert_array_equal(np.asarray(tlops.tensor(X)), X)


def test_what_cannot_be_differentiated_is_an_error():
    with pytest.raises(ValueError, match="must give one real float"):
        tlops.value_and_grad(ops.relu)(X)
    with pytest.raises(RuntimeError, match="only float and complex"):
        tlops.value_and_grad(lambda n: ops.sum(ops.cast(n, to="float32")))(np.arange(3))
    with pytest.raises(RuntimeError, match="differentiating a gradient"):
        tlops.value_and_grad(lambda x: ops.sum(tlops.value_and_grad(loss)(x)[1]))(X)
    with pytest.raises(TypeError, match="one number, not tuple"):
        tlops.value_and_grad(lambda x: (ops.sum(x), x))(X)
    with pytest.raises(TypeError, match="argnums"):
        tlops.value_and_grad(loss, argnums=1)(X)
    with pytest.raises(ZeroDivisionError):
        tlops.fuse(tlops.value_and_grad(lambda x: x * (1 / 0)))(X)


@pytest.mark.skipif(
    not (BUILD / "plugins/wgpu.json").exists(), reason="the wgpu plugin was not built"
)
def test_on_a_device():
    x = tlops.tensor(X.astype(np.float32), "wgpu")
    _, gradient = tlops.value_and_grad(lambda x: ops.sum(ops.snake(x)))(x)
    assert gradient.device == "wgpu:0"
    assert_allclose(gradient.numpy(), 1 + np.sin(2 * X), atol=1e-6)


@pytest.mark.parametrize("through", [lambda x: x, lambda x: x[::-1], lambda x: x.base])
@pytest.mark.parametrize("is_tensor", [False, True])
def test_an_array_that_changes_inside_fuse_gives_the_unfused_result(through, is_tensor):
    x = np.array([1.0, 2])[:]
    alias = through(x)

    def function(t):
        before = ops.sum(t * t)
        alias[:] = 3
        after = ops.sum(t * t)
        alias[:] = 0
        return before, after

    results = tlops.fuse(function)(tlops.tensor(x) if is_tensor else x)
    assert [float(result) for result in results] == [5, 18]


def test_a_copy_has_memory_of_its_own_and_passes_a_gradient():
    x = X.copy()
    own = tlops.tensor(x).copy()
    x[:] = 0
    assert_array_equal(own.numpy(), X)
    assert_array_equal(tlops.value_and_grad(lambda t: ops.sum(t.copy() * 2))(X)[1], X * 0 + 2)


TEN_PRODUCTS = """
import resource, numpy as np, tlops

ops = tlops.load()
x, w = np.ones((5000, 5000), np.float32), np.ones((5000, 8), np.float32)
ops.matmul(x, w)
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
loss = lambda w: sum(ops.sum(ops.matmul(a, w)) for a in [x, x.T] * 5)
assert (tlops.value_and_grad(loss)(w)[1] == 50000).all()
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""


def test_a_constant_is_copied_once():
    kilobytes = int(subprocess.check_output([sys.executable, "-c", TEN_PRODUCTS], timeout=120))
    assert kilobytes < 130_000  # the array has 100 MB


def test_ops_on_arguments_that_do_not_change_are_fused_too():
    x = np.ones(1 << 20)
    for may_change, buffers in (False, 0), (True, 2):
        tlops.empty_cache()
        fused = tlops.fuse(lambda t: ops.sum(t * t + t), arguments_may_change=may_change)
        assert fused(x) == 2 << 20
        assert tlops.cached_bytes() // x.nbytes == buffers
