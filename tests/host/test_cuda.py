"""The cuda plugin as tl-host shows it: with no card, and over the emulator."""

import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from conftest import BUILD, ROOT

pytestmark = pytest.mark.skipif(
    not (BUILD / "plugins/cuda.json").exists(), reason="the cuda plugin was not built"
)
EXAMPLES = ["--plugins", BUILD / "examples/plugins"]
EMULATED = ["--plugins", BUILD / "tests/cuda/emulated", "--plugins", "snake"]
NO_CARD = {"CUDA_VISIBLE_DEVICES": ""}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/tl/cuda"


@pytest.fixture(autouse=True)
def snake(host):
    """Alone in a folder, since the emulator has its own build of another example."""
    os.mkdir("snake")
    for path in BUILD.glob("examples/plugins/acme.*"):
        shutil.copy(path, "snake")


def test_with_no_driver_list_says_so(host):
    cuda = json.loads(host("list", "--json"))["devices"][1]
    has_driver = any(map(os.path.exists, ["/proc/driver/nvidia", "/dev/dxg", "/dev/nvmap"]))
    assert (cuda["name"], cuda["available"]) == ("cuda", has_driver)
    assert has_driver or "unavailable: no driver is installed" in host("list")


def test_with_no_card_devices_says_why(host):
    cuda = json.loads(host("devices", "--json", env=NO_CARD))["devices"][1]
    assert (cuda["name"], cuda["available"]) == ("cuda", False)
    assert re.search("no NVIDIA driver|no CUDA-capable device", cuda["details"])
    assert f"unavailable: {cuda['details']}" in host("devices", env=NO_CARD)
    refusal = host.refusal("run", "x", "x=1", "--device", "cuda", env=NO_CARD)
    assert refusal == f"tl-host: device 'cuda' is unavailable: {cuda['details']}\n"


@pytest.mark.parametrize(
    "command",
    [
        ["run", "sum(snake(rms_norm(x, x)) @ cast(x, to='float32'))", "x=[1, 2]", "--grad", "x"],
        ["bench", "softmax(x)", "x=[1, 2]", "--seconds", "0"],
        ["describe", "sum"],
        ["list"],
        ["run", "x", "x=1", "--device", "tpu"],
    ],
)
def test_a_cpu_run_looks_for_no_cuda_library(host, command):
    def sought(*arguments):
        log = host.start(*EXAMPLES, *arguments, env={"LD_DEBUG": "files"}).stderr
        return [
            name
            for name in re.findall(r"file=(\S+)", log)
            if re.search("libcu|libnv|cuda.so", name)
        ]

    assert "libcuda.so.1" in sought("devices")
    assert sought(*command) == []


def test_describe_shows_the_kernels_that_cuda_adds(host):
    assert re.search(r"device +cuda: float16, .*float64\n", host("describe", "softmax"))
    assert re.search(r"device +any: float16, .*float64\n", host(*EXAMPLES, "describe", "snake"))


def test_a_run_on_the_device_gives_numpys_results(host):
    x = np.arange(6.0).reshape(2, 3)
    np.savez("in.npz", x=x, unused=x)
    program = "h = snake(x, alpha=2); sum(h, axes=1) * exp(0) + sum(0)"
    arguments = ["in.npz", "--grad", "x,h", "--cotangent", "[1, -2]", "--device", "cuda:1"]
    got = host.arrays(*EMULATED, program, *arguments)
    upstream = np.array([[1.0], [-2.0]])
    np.testing.assert_allclose(got["out"], (x + np.sin(2 * x) ** 2 / 2).sum(1), rtol=1e-14)
    np.testing.assert_allclose(got["grad_x"], upstream * (1 + np.sin(4 * x)), rtol=1e-12)
    np.testing.assert_array_equal(got["grad_h"], upstream * np.ones_like(x))


def test_a_late_error_fails_the_run_and_writes_nothing(host, tmp_path):
    program = "ignored = take(x, [2]); x"
    arguments = ["x=[1, 2]", "--device", "cuda", "-o", "out.npz"]
    assert "[take] index 2 is out of range" in host.refusal(*EMULATED, "run", program, *arguments)
    assert not (tmp_path / "out.npz").exists()


def test_bench_and_profile_name_the_device_and_the_op(host):
    done = host.start(
        *EMULATED,
        "bench",
        "relu(x)",
        "x=1",
        "--device",
        "cuda",
        "--json",
        "--profile",
        "--seconds",
        "0",
    )
    assert json.loads(done.stdout)["device"] == "cuda:0"
    assert re.search(r"relu +forward", done.stderr)


@pytest.mark.parametrize(("card", "target"), [("cuda:0", "sm_80"), ("cuda:1", "sm_90")])
@pytest.mark.parametrize(
    "dtype", ["int8", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"]
)
def test_contiguous_kernels_move_sixteen_bytes_at_once(host, tmp_path, card, target, dtype):
    inputs = [f"{name}=[1, 2, 3]:{dtype}" for name in "ab"]
    host(
        *EMULATED, "run", "a * b", *inputs, "--device", card, env={"TL_EMULATOR_PTX": "kernel.ptx"}
    )
    ptx = (tmp_path / "kernel.ptx").read_text()
    assert f".target {target}" in ptx
    assert len(re.findall(r"ld\.global(\.nc)?\.(v4\.[ubf]32|v2\.[ubf]64)", ptx)) == 2
    assert len(re.findall(r"st\.global\.(v4\.[ubf]32|v2\.[ubf]64)", ptx)) == 1
    assert ".local" not in ptx


def compiles(host, *arguments):
    done = host.start(*EMULATED, "-v", "run", "x * 3", "x=[1, 2]", "--device", "cuda", *arguments)
    assert done.stdout == "out = tensor([3.0, 6.0], dtype=float32)\n"
    return done.stderr.count("compiling a kernel")


def test_kernels_are_cached_for_each_architecture(host, cache):
    assert [compiles(host), compiles(host)] == [1, 0]
    assert cache.stat().st_mode & 0o777 == 0o700
    other = host.start(*EMULATED, "-v", "run", "x * 4", "x=1", "--device", "cuda:1").stderr
    assert "compiling a kernel for sm_90" in other
    assert len(list(cache.iterdir())) == 2


def test_and_for_each_release_of_nvrtc(host, monkeypatch):
    compiles(host)
    monkeypatch.setenv("TL_EMULATED_NVRTC", "a later one")
    assert [compiles(host), compiles(host)] == [1, 0]


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: b"",
        lambda entry: entry[: len(entry) // 2],
        lambda entry: entry + b"\0",
        lambda entry: entry[:-900] + bytes([entry[-900] ^ 1]) + entry[-899:],
        lambda entry: entry.replace(b"v0 * v1", b"v0 + v1"),
    ],
)
def test_a_damaged_entry_is_rebuilt(host, cache, damage):
    compiles(host)
    (path,) = cache.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [compiles(host), compiles(host)] == [1, 0]


def test_a_cache_that_others_can_write_to_is_not_used(host, cache):
    compiles(host)
    cache.chmod(0o777)
    assert compiles(host) == 1


def test_a_cache_that_cannot_be_made_costs_only_time(host, cache):
    cache.parent.parent.write_text("a file is in the way")
    assert compiles(host) == 1


def test_the_classifier_learns_as_it_does_on_the_cpu():
    def last_line(device):
        command = [
            BUILD / "bin/tl-classifier",
            ROOT / "examples/digits.npz",
            *EMULATED,
            "--device",
            device,
        ]
        command += ["--activation", "snake", "--hidden", "16", "--epochs", "2"]
        return subprocess.check_output(command, text=True).splitlines()[-1]

    assert last_line("cuda") == last_line("cpu")
