"""What the wheel installs beside the ops."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import tlops
import torch
from conftest import BUILD, ROOT

PYTHON = [sys.executable, "-B", "-m"]


def output(*command):
    return subprocess.check_output(command, text=True, timeout=300)


def test_it_is_all_that_a_plugins_author_needs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "out = tensor(2.0" in output("tl-host", "run", "relu(x)", "x=2")
    output("tl-host", "new", "doubling")
    cmake_dir = output(*PYTHON, "tlops", "--cmake-dir").strip()
    output(
        "cmake", "-S", "doubling", "-B", "built", f"-Dtl_DIR={cmake_dir}", "-DTL_INSTRUCTION_SETS="
    )
    assert (
        f"TL_HIGHWAY_INCLUDE_DIR:PATH={Path(tlops.__file__).parent}"
        in Path("built/CMakeCache.txt").read_text()
    )
    output("cmake", "--build", "built")
    ops = tlops.load("built/plugins")
    monkeypatch.chdir("/")
    assert ops.doubling(np.ones(3, np.float32)).shape == (3,)


def test_the_examples_give_pytorchs_gradients(monkeypatch):
    monkeypatch.chdir(ROOT)

    def snake(x, alpha):
        return x + torch.sin(alpha * x) ** 2 / alpha

    found = runpy.run_path("examples/arrays.py")
    w = torch.tensor(1.5, requires_grad=True)
    (snake(torch.from_numpy(found["x"]) * w, 1) ** 2).mean().backward()
    np.testing.assert_allclose(found["gradients"]["w"], w.grad, rtol=1e-5)

    y = snake(torch.arange(8.0).reshape(2, 4), 2)
    found = runpy.run_path("examples/operators.py")
    torch.testing.assert_close(found["weight"].grad, torch.nn.functional.rms_norm(y, [4]).sum(0))


def test_it_links_nothing_of_pytorchs():
    assert "torch" not in output("readelf", "-d", tlops._core.__file__)
    assert (
        output(sys.executable, "-c", "import sys, tlops; print('torch' in sys.modules)")
        == "False\n"
    )


def test_the_stubs_are_current():
    stubs = output(*PYTHON, "tlops", "--stubs")
    assert (ROOT / "python/tlops/standard.pyi").read_text() == stubs, "run python -m tlops --stubs"
    assert "def snake(self, x: Any, *, alpha: float = ...)" in output(
        *PYTHON, "tlops", "--stubs", BUILD / "examples/plugins"
    )


def test_mypy_knows_the_ops(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import tlops\ntlops.load().elu(1, alpha=2)\ntlops.load().elu(1, alpha='2')\n"
    )
    done = subprocess.run(
        [*PYTHON, "mypy", script], capture_output=True, text=True, cwd=tmp_path, check=False
    )
    assert 'script.py:3: error: Argument "alpha"' in done.stdout
    assert "Found 1 error" in done.stdout
