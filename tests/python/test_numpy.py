"""Ops on NumPy's arrays."""

import multiprocessing
import pickle
import subprocess
import sys
import threading
import time
import weakref

import numpy as np
import pytest
import tlops
from conftest import BUILD
from numpy.testing import assert_allclose, assert_array_equal

ops = tlops.load(BUILD / "examples/plugins")
X = np.linspace(-2, 3, 12, dtype=np.float32).reshape(3, 4)


class Foreign:
    """Has nothing but DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_a_third_partys_op_gives_an_array_of_its_own():
    y = ops.snake(X, alpha=2.0)
    assert_allclose(y, X + np.sin(2 * X) ** 2 / 2, rtol=1e-6)
    assert y.dtype == np.float32
    assert y.flags.writeable
    assert ops.snake.__doc__ == "snake(x, alpha=1.0)\n\nx + sin(alpha x)^2 / alpha"
    assert {"snake", "relu"} <= set(dir(ops))
    assert ("snake" in ops, "snak" in ops, "acme.snake" in list(ops)) == (True, False, True)
    assert_array_equal(ops["acme.snake"](X, alpha=2), y)


@pytest.mark.parametrize(
    "dtype", ["?", "b", "h", "i", "l", "q", "B", "H", "I", "L", "e", "f", "d", "F", "D"]
)
def test_each_dtype_comes_back(dtype):
    x = np.arange(6).astype(dtype)
    assert_array_equal(ops.concatenate(x, x[::-2]), np.concatenate([x, x[::-2]]), strict=True)


@pytest.mark.parametrize(
    "view", [X, X.T, X[::-1, 1::2], np.broadcast_to(X[0], (2, 4)), X[0, 0, ...]]
)
def test_any_view_is_used_where_it_is(view):
    given = [view, Foreign(view)] if view.flags.writeable else [view]
    for x in given:
        assert_array_equal(ops.neg(x), -view)
        transposed = ops.transpose(x)
        assert_array_equal(transposed, view.T)
        assert np.shares_memory(transposed, view)
        assert not transposed.flags.writeable


def test_odd_layouts_read_as_plain_ones():
    packed = np.zeros(4, [("tag", "u1"), ("x", "f4"), ("pad", "u1", 3), ("z", "c16")])
    packed["x"], packed["z"] = X[0], X[1] * 1j
    for x in X.astype(">f4"), packed["x"], packed["z"], np.zeros((0, 3)):
        assert_array_equal(ops.neg(x), -x)


def test_an_input_lives_as_long_as_a_view_of_it_and_no_longer():
    x = np.arange(6.0)
    alive = weakref.ref(x)
    view = ops.reshape(x, shape=(2, 3))
    del x
    assert_array_equal(view, [[0, 1, 2], [3, 4, 5]])
    del view
    assert alive() is None
    before = sys.getrefcount(X)
    ops.relu(X)
    with pytest.raises(ValueError, match="broadcast"):
        ops.add(X, X.T)
    assert sys.getrefcount(X) == before


def test_arguments_of_every_kind():
    assert_array_equal(ops.clip(X, hi=np.float32(1)), X.clip(max=1), strict=True)
    assert_array_equal(ops.clip(X, None, 1), X.clip(max=1))
    assert_allclose(ops.sum(X, axes=np.int64(1), keepdims=True), X.sum(1, keepdims=True), 1e-6)
    assert_array_equal(ops.take(X, [2, 0]), X[[2, 0]])
    for to in "int8", np.int8, np.dtype("int8"):
        assert_array_equal(ops.cast(X, to=to), X.astype(np.int8), strict=True)
    assert ops.add(np.zeros(1, np.uint64), 2**64 - 1)[0] == 2**64 - 1
    assert ops.mul(np.ones(1, complex), 2j)[0] == 2j


def test_numpys_scalars_keep_their_dtype_unless_an_array_gives_one():
    assert_allclose(ops.exp(np.float64(100)), np.exp(100), strict=True, rtol=1e-15)
    assert ops.exp(x=np.float64(100)).dtype == np.float64
    assert ops.add(np.int64(2**24), 1) == 2**24 + 1
    assert ops.snake(np.float64(1), alpha=np.float32(2)).dtype == np.float64
    assert_array_equal(ops.where(X > 0, np.float64(0.1), 0), np.where(X > 0, 0.1, 0), strict=True)
    assert_array_equal(ops.mul(X, np.float64(2)), X * 2, strict=True)


def test_several_outputs_and_an_attribute_that_is_a_word_of_pythons():
    more = tlops.load(BUILD / "tests/fixtures/tally")
    assert_array_equal(more.parts(X), (X * X, 3 * X, X > 0))
    assert_array_equal(more.tally(X, lambda_=2), 2 * X)


def test_what_numpy_cannot_hold_stays_a_tensor():
    narrow = ops.cast(X, to="bfloat16")
    assert (type(narrow), narrow.dtype, narrow.shape) == (tlops.Tensor, "bfloat16", (3, 4))
    assert_allclose(ops.cast(narrow * 2, to="float32"), 2 * X, rtol=2**-8)
    assert_array_equal(np.from_dlpack(ops.reverse(tlops.tensor(X))), X[::-1, ::-1])


@pytest.mark.parametrize(
    ("kind", "words", "call"),
    [
        (ValueError, r"\[matmul\] inner sizes differ", lambda: ops.matmul(X, X)),
        (IndexError, "axis 2 is out of range", lambda: ops.sum(X, axes=2)),
        (TypeError, "dtypes differ", lambda: ops.add(X, X.astype(int))),
        (TypeError, "takes 1 input but got 2", lambda: ops.relu(X, X)),
        (TypeError, "no attribute 'alhpa'.*alpha", lambda: ops.snake(X, alhpa=1)),
        (ValueError, "division by zero", lambda: ops.div(np.array([1]), 0)),
        (TypeError, "no dtype for NumPy's <U1", lambda: ops.relu(np.array(["a"]))),
        (TypeError, "got dict", lambda: ops.relu({})),
        (TypeError, "make it an array", lambda: ops.relu([[1.0]])),
        (MemoryError, "cannot allocate", lambda: ops.relu(np.broadcast_to(X[0, 0], 2**50))),
        (AttributeError, "snake", lambda: ops.snak),
        (OSError, "nowhere", lambda: tlops.load("nowhere")),
    ],
)
def test_errors_are_pythons(kind, words, call):
    with pytest.raises(kind, match=words):
        call()


def test_other_threads_run_during_a_kernel():
    big = np.ones((2000, 2000))
    ticks, interval = [], sys.getswitchinterval()
    worker = threading.Thread(
        target=lambda: [ticks.append("in"), ops.matmul(big, big), ticks.append("out")]
    )
    sys.setswitchinterval(100)  # so that only a release of the GIL lets this thread go on
    try:
        worker.start()
        while not ticks:
            time.sleep(0)
        ticks.append("main")
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert ticks == ["in", "main", "out"]


def test_ops_and_tensors_reach_a_new_process():
    code = """
import pickle, sys
ops, op, x = pickle.load(sys.stdin.buffer)
print(op(ops.snake(x)).item())"""
    sent = pickle.dumps((ops, ops.snake, tlops.tensor(np.pi)))
    printed = subprocess.check_output([sys.executable, "-c", code], input=sent)
    assert float(printed) == pytest.approx(np.pi)


@pytest.mark.parametrize("function", ["ops.exp", "tlops.fuse(tlops.value_and_grad(ops.sum))"])
def test_python_exits_while_a_daemon_thread_is_in_an_op(function):
    code = f"""
import threading, time, numpy, tlops
ops = tlops.load()
def work(function={function}, x=numpy.ones(100000)):
    while True:
        function(x)
threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)"""
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0


def total_of_ones(count):
    return float(ops.sum(ops.relu(np.ones(count))))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_call_ops():
    assert total_of_ones(1 << 20) == 1 << 20
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(total_of_ones, [1 << 20] * 4).get(60) == [1 << 20] * 4
