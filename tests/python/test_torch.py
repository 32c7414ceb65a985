"""Plugins as PyTorch operators."""

import contextlib
import gc
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tlops
import tlops.torch
import torch
import torch.nn.functional as F
from conftest import BUILD, ROOT
from torch.testing import assert_close

EXAMPLES = BUILD / "examples/plugins"
ops = tlops.torch.load(EXAMPLES, BUILD / "tests/fixtures/tally")


def draw(*shape, dtype=torch.float64):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(shape, dtype=dtype, generator=generator).requires_grad_()


def rms_norm(x, weight, epsilon):
    return x * weight / (x.square().mean(-1, keepdim=True) + epsilon).sqrt()


CALLS = {
    "snake": (lambda: [draw(3, 4).T], {"alpha": 2.0}, lambda x: x + torch.sin(2 * x) ** 2 / 2),
    "div": (lambda: [draw(3, 1), draw(2, 1, 4)], {}, torch.div),
    "add": (lambda: [draw(3), draw(3)], {}, torch.add),
    "mul": (
        lambda: [draw(3, dtype=torch.complex128).conj(), draw(1, dtype=torch.complex128)],
        {},
        torch.mul,
    ),
    "rms_norm": (
        lambda: [draw(2, 3, 5), draw(5)],
        {"epsilon": 0.1},
        lambda x, w: rms_norm(x, w, 0.1),
    ),
    "clip": (lambda: [draw(9), None, draw(1)], {}, torch.clamp),
    "matmul": (lambda: [draw(2, 3, 4), draw(4, 5)], {}, torch.matmul),
    "sum": (lambda: [draw(3, 4)], {"axes": [0]}, lambda x: x.sum(0)),
    "transpose": (lambda: [draw(3, 4)], {}, lambda x: x.T),
    "take": (lambda: [draw(4, 2), torch.tensor([3, 0, 3])], {}, lambda x, i: x[i]),
    "concatenate": (lambda: [[draw(2, 3), draw(4, 3)]], {}, torch.cat),
}


@pytest.mark.parametrize("name", CALLS)
def test_opcheck_gradcheck_and_pytorchs_own_result(name):
    make, attributes, reference = CALLS[name]
    op, inputs = getattr(ops, name), make()
    assert_close(op(*inputs, **attributes), reference(*inputs))
    leaves = torch.utils._pytree.tree_map_only(
        torch.Tensor, lambda x: x.detach().resolve_conj().requires_grad_(x.requires_grad), inputs
    )
    torch.library.opcheck(op, tuple(leaves), attributes)
    if name == "concatenate":
        assert torch.autograd.gradcheck(lambda *parts: op(list(parts)), inputs[0])
    else:
        assert torch.autograd.gradcheck(lambda *given: op(*given, **attributes), inputs)


def test_it_is_where_pytorch_keeps_operators():
    assert torch.ops.tl_acme.snake.default is ops.snake is tlops.torch.load(EXAMPLES)["acme.snake"]
    assert "sin(alpha x)" in ops.snake.__doc__
    assert pickle.loads(pickle.dumps(ops)).snake is ops.snake


def test_a_model_compiles_whole_and_once_for_any_batch():
    def model(x, gain, weight, ops=ops):
        return ops.sum(
            ops.rms_norm(ops.mul(ops.snake(x.cos(), alpha=2.0), gain), weight), axes=1
        ).tanh()

    compiled = torch.compile(model, fullgraph=True, dynamic=True)
    for batch in 3, 7, 100:
        inputs = (
            draw(batch, 16, dtype=torch.float32),
            draw(1, 16, dtype=torch.float32),
            draw(16, dtype=torch.float32),
        )
        with torch._dynamo.config.patch(error_on_recompile=True):
            got, want = compiled(*inputs), model(*inputs)
        assert_close(got, want)
        assert_close(
            torch.autograd.grad(got.sum(), inputs), torch.autograd.grad(want.sum(), inputs)
        )


def test_an_extent_that_is_computed_compiles_again():
    compiled = torch.compile(
        lambda x: ops.concatenate([x, x]) + 1, fullgraph=True, dynamic=True, backend="aot_eager"
    )
    for length in 3, 5:
        assert_close(compiled(torch.zeros(length)), torch.ones(2 * length))


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b, step: ops.bmm(a, b),
        lambda a, b, step: ops["shape.concatenate"]([a, b], axis=1),
        lambda a, b, step: ops.reshape(a, shape=[a.shape[0], 4]),
        lambda a, b, step: ops.dropout(a, seed=step),
    ],
)
def test_a_shared_extent_or_a_seed_may_change_without_end(function):
    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    for size in range(2, 14):  # past the limit on compiling again
        arguments = draw(size, 2, 2), draw(size, 2, 2) + 1, 100 + size
        got, want = compiled(*arguments), function(*arguments)
        assert_close(got, want)
        assert_close(*(torch.autograd.grad(y.sum(), arguments[0]) for y in (got, want)))


def test_an_extent_that_is_copied_only_at_first_is_not_trusted():
    length = torch.compile(lambda x: ops.extract_diag(x).shape[0], backend="eager")
    for rows in 3, 5, 40000:
        assert length(torch.ones(1, 1).expand(rows, 30000)) == min(rows, 30000)


def test_shapes_are_inferred_with_no_memory():
    huge = torch.empty(1 << 20, 1 << 20, device="meta")
    assert ops.matmul(ops.pad(huge, low=[1, 0], high=[0, 0]), huge[0]).shape == ((1 << 20) + 1,)
    assert ops.less(huge, huge).dtype == torch.bool
    with pytest.raises(ValueError, match="weight must match"):
        ops.rms_norm(huge, huge)
    with pytest.raises(RuntimeError, match="on cpu and meta"):
        ops.add(torch.ones(1), huge)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_many_elements_on_pytorchs_threads(dtype):
    x = draw(1 << 18, dtype=dtype)
    y = ops.mish(x)
    wide = x.detach().double().requires_grad_()
    want = F.mish(wide)
    assert_close(y, want.to(dtype))
    assert_close(
        torch.autograd.grad(y.sum(), x)[0], torch.autograd.grad(want.sum(), wide)[0].to(dtype)
    )


def test_it_starts_no_threads_of_its_own():
    x = torch.ones(1 << 20)
    x.exp()
    before = len([*Path("/proc/self/task").iterdir()])
    ops.exp(x)
    assert len([*Path("/proc/self/task").iterdir()]) <= before


def test_a_result_shares_no_memory():
    x, y = draw(3), draw(3)
    ops.reshape(x.detach(), shape=[3]).zero_()
    assert x.all()
    ops.add(x, y).backward(upstream := torch.ones(3, dtype=torch.float64))
    x.grad.zero_()
    assert y.grad.all()
    assert upstream.all()


def test_changing_a_saved_input_is_caught():
    x = draw(3) * 1
    y = ops.snake(x)
    x.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_a_derivative_that_is_lacking_is_an_error():
    x = draw(3)
    (slope,) = torch.autograd.grad(ops.snake(x).sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match="second derivative"):
        (slope + x).sum().backward()
    with pytest.raises(RuntimeError, match="forward-mode"):
        torch.func.jvp(ops.snake, (x.detach(),), (torch.ones_like(x),))
    ones = (torch.ones(3),)
    with pytest.raises(RuntimeError, match="forward-mode"):
        torch.func.jvp(lambda a: torch.func.jvp(lambda b: ops.sin(a) * b, ones, ones), ones, ones)
    with pytest.raises(RuntimeError, match="second derivative"):
        torch.func.grad(torch.func.grad(ops.sin))(torch.tensor(1.0))
    dual = torch.autograd.forward_ad
    with dual.dual_level(), pytest.raises(RuntimeError, match="forward-mode"):
        ops.snake(dual.make_dual(x.detach(), torch.ones_like(x)))


def test_under_torch_func():
    def transformed(sin, concatenate):
        def function(x, w):
            return sin(concatenate([x * w, w])).sum()

        x, w = draw(3, 4).detach(), draw(3).detach()
        each = torch.vmap(torch.func.grad(function, (0, 1)), (1, None))(x, w)
        return (
            each,
            torch.func.jacrev(sin)(w),
            torch.func.grad(lambda x: torch.vmap(sin)(x).sum())(x),
        )

    assert_close(transformed(ops.sin, ops.concatenate), transformed(torch.sin, torch.cat))
    with pytest.raises(RuntimeError, match="impure"):
        torch.vmap(ops.tally)(draw(2))


def test_an_upstream_gradient_of_zeros_with_no_memory():
    x = draw(3)
    assert_close(torch.autograd.grad(torch.sgn(ops.snake(x)).sum(), x)[0], torch.zeros_like(x))


def test_autocast_promotes_to_the_widest():
    x, weight = draw(2, 4, dtype=torch.float32), draw(4, dtype=torch.float32)
    with torch.autocast("cpu"):
        narrow = x @ torch.eye(4)
        assert_close(
            ops.rms_norm(narrow, weight, epsilon=0.1), rms_norm(narrow.float(), weight, 0.1)
        )
    with pytest.raises(TypeError, match="dtypes differ"):
        ops.rms_norm(narrow, weight)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_an_impure_op_is_differentiated_as_it_ran(is_compiled):
    def twice(x):
        return ops.tally(x) * 100 + ops.tally(x) + 0 * ops.tally(x, lambda_=0)

    x = torch.ones(200, requires_grad=True)
    y = (torch.compile(twice, fullgraph=True) if is_compiled else twice)(x)
    assert y[0] % 100 == y[0] // 100 + 1
    assert_close(torch.autograd.grad(y.sum(), x)[0], y)
    del y
    gc.collect()
    assert not tlops.torch.passes._recordings


def test_several_outputs():
    x = draw(5)
    assert_close(ops.parts(x), (x * x, 3 * x, x > 0))
    torch.library.opcheck(ops.parts, (x,))
    assert torch.autograd.gradcheck(lambda x: (ops.parts(x)[0], sum(ops.parts(x)[:2])), x)


def test_a_rebuilt_plugin_is_compiled_again(tmp_path):
    script = """import sys, torch, tlops.torch
ops = tlops.torch.load(sys.argv[1])
print(torch.compile(lambda x: ops.copies_by_version(x)[1:])(torch.arange(2.0)).tolist())"""
    library = tmp_path / "versioned.so"
    for version, expected in (1, "[1.0]\n"), (2, "[1.0, 0.0, 1.0]\n"):
        shutil.copy(BUILD / f"tests/libraries/version{version}.so", library)
        subprocess.run(["tl-host", "manifest", library, "-o", tmp_path / "v.json"], check=True)
        command = [sys.executable, "-B", "-c", script, tmp_path]
        assert subprocess.check_output(command, text=True, timeout=300) == expected


def test_errors_are_pythons():
    with pytest.raises(ValueError, match=r"\[matmul\] inner sizes differ"):
        ops.matmul(draw(2, 3), draw(2, 3))
    with pytest.raises(TypeError, match="has no kernel for int64"):
        ops.snake(torch.arange(3))


def test_the_plain_ops_take_its_tensors_too():
    x = torch.arange(6.0).reshape(2, 3).T
    assert tlops.load().transpose(x).ctypes.data == x.data_ptr()
    narrow = tlops.load().neg(x.bfloat16())
    assert_close(torch.from_dlpack(narrow), -x.bfloat16())


class Totals(torch.utils.data.Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, index):
        x = torch.full((1 << 18,), float(index))
        return ops.sum(x) + tlops.load().sum(x).item()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_in_a_data_loaders_workers():
    assert Totals()[1] == 1 << 19
    loader = torch.utils.data.DataLoader(
        Totals(), num_workers=2, multiprocessing_context="fork", timeout=60
    )
    assert [total.item() for total in loader] == [0, 1 << 19]


def test_two_processes_give_the_gradients_of_one(tmp_path):
    sys.path.insert(0, str(ROOT / "examples"))
    from distributed import Classifier

    command = [
        sys.executable,
        "-B",
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr",
        "127.0.0.1",
    ]
    command += ["--nproc-per-node", "2", ROOT / "examples/distributed.py", EXAMPLES]
    subprocess.run(
        [*command, "--steps", "1", "--gradients", tmp_path / "two.pt"], check=True, timeout=200
    )

    with np.load(ROOT / "examples/digits.npz") as digits:
        images, labels = (torch.from_numpy(digits[name][:1796]) for name in ("images", "labels"))
    torch.manual_seed(0)
    model = Classifier()
    hidden = model.hidden(images.flatten(1).float())
    F.cross_entropy(model.scores(hidden + torch.sin(2 * hidden) ** 2 / 2), labels.long()).backward()
    assert_close(torch.load(tmp_path / "two.pt"), [weight.grad for weight in model.parameters()])


def test_a_cuda_graph_capture_is_refused(monkeypatch):
    ops = tlops.torch.load()
    # These stand in for a card on which a capture has begun.
    monkeypatch.setattr(tlops.torch.exchange, "device_of", lambda _: torch.device("cuda:0"))
    monkeypatch.setattr(torch.cuda, "device", contextlib.nullcontext)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
    with pytest.raises(RuntimeError, match="cannot be captured in a CUDA graph"):
        ops.relu(torch.ones(3))
