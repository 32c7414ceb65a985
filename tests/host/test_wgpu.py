"""The wgpu plugin as programs show it, on Mesa's software driver."""

import json
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, ROOT

pytestmark = pytest.mark.skipif(
    not (BUILD / "plugins/wgpu.json").exists(), reason="the wgpu plugin was not built"
)
EXAMPLES = ["--plugins", BUILD / "examples/plugins"]
WGPU = ["--device", "wgpu"]


@pytest.fixture(autouse=True)
def driver(tmp_path, monkeypatch):
    """Returns a function that counts the submissions so far."""
    monkeypatch.setenv("VK_ICD_FILENAMES", str(BUILD / "tests/wgpu/faulty_driver.json"))
    monkeypatch.setenv("TL_DRIVER_LOG", str(tmp_path / "submissions"))
    return lambda: len((tmp_path / "submissions").read_text())


def adapter(host, **options):
    devices = json.loads(host("devices", "--json", **options))["devices"]
    return next(device for device in devices if device["name"].startswith("wgpu"))


def test_a_software_adapter_says_so(host):
    assert re.fullmatch(
        r"llvmpipe .*, a software driver; tensors of up to \d+ MiB", adapter(host)["details"]
    )


def test_with_no_adapter_it_says_why(host):
    none = {"VK_ICD_FILENAMES": "missing.json"}
    assert not adapter(host, env=none)["available"]
    refusal = host.refusal("run", "x", "x=1", *WGPU, env=none)
    assert refusal.startswith("tl-host: device 'wgpu' is unavailable: there is no adapter; install")


@pytest.mark.parametrize("function", ["vkQueueSubmit", "vkWaitSemaphores"])
def test_a_lost_device_is_an_error_whenever_it_happens(host, driver, function):
    arguments = ["run", "take(x, i) * 2", "x=[1, 2]", "i=[1]:int32", "--grad", "x", *WGPU]
    host(*arguments)
    for after in range(driver()):
        loss = {"TL_DRIVER_LOSES": function, "TL_DRIVER_AFTER": str(after)}
        message = host.refusal(*arguments, "-o", "out.npz", env=loss)
        assert "tl-host: " in message
        assert "the wgpu device is lost" in message
        assert not Path("out.npz").exists()


def test_a_drivers_own_abort_is_not_taken_for_a_lost_device(host):
    fault = {"TL_DRIVER_ABORTS": "vkQueueSubmit", "TL_DRIVER_AFTER": "0"}
    done = host.start("run", "x * 2", "x=1", *WGPU, env=fault)
    assert done.returncode == -signal.SIGABRT
    assert "lost" not in done.stderr
    assert "plugin 'wgpu' crashed" in done.stderr


def test_many_ops_share_a_submission(host, driver):
    program = "; ".join(f"x{i + 1} = x{i} + 1" for i in range(600)) + "; x600"
    assert "600.0" in host("run", program, "x0=0", "--no-fuse", *WGPU)
    assert driver() <= 5


def test_a_third_partys_formula_runs_there_unchanged(host):
    arguments = [*EXAMPLES, "run", "snake(x, alpha=2)", "x=[0.5, -1]", "--grad", "x", *WGPU]
    host(*arguments, "-o", "out.npz")
    x = np.array([0.5, -1])
    with np.load("out.npz") as results:
        np.testing.assert_allclose(results["out"], x + np.sin(2 * x) ** 2 / 2, rtol=1e-6)
        np.testing.assert_allclose(results["grad_x"], 1 + np.sin(4 * x), rtol=1e-6)


def test_an_op_with_no_kernel_there_does_not_run_on_the_cpu(host):
    message = host.refusal(*EXAMPLES, "run", "cube(x)", "x=2", *WGPU)
    assert "[cube] has no kernel for float32 on wgpu; it has one on cpu" in message


def test_check_compares_it_with_the_cpu(host):
    def findings(name):
        done = host.start("check", BUILD / "tests/faults" / name, "--only", f"{name}.elementwise")
        return done.returncode, done.stdout

    assert findings("sound")[0] == 0
    status, report = findings("drift")
    assert status == 1
    assert re.search(r"variants: float32 .*: on wgpu, out.* is \S+, and not ", report)


def test_the_classifier_learns_as_it_does_on_the_cpu():
    def accuracy(*arguments):
        command = [
            BUILD / "bin/tl-classifier",
            ROOT / "examples/digits.npz",
            "--epochs",
            "10",
            *arguments,
        ]
        output = subprocess.check_output(command, text=True, timeout=300)
        return float(re.findall(r"test accuracy ([\d.]+)%", output)[-1])

    on_cpu = accuracy()
    assert on_cpu > 90
    assert accuracy(*WGPU) == pytest.approx(on_cpu, abs=0.3)  # one image
