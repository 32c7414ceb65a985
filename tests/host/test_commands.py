import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, ROOT

EXAMPLES = BUILD / "examples/plugins"
DIGITS = ROOT / "examples/digits.npz"


def op_names(text):
    return {op["name"] for op in json.loads(text)["ops"]}


def test_the_demo_matches_pytorch(host):
    got = host.arrays("mean(mish(images * w + b))", DIGITS, "w=1.5", "b=-0.5", "--grad", "w,b")
    # From PyTorch, in float64.
    want = {"out": 0.06835594188, "grad_w": 0.2800763053, "grad_b": 0.5447061626}
    assert got == pytest.approx(want, rel=3e-7)


def test_results_are_printed(host):
    assert host("run", "x * x", "x=[1, -2.5]", "--grad", "x") == (
        "out = tensor([ 1.0, 6.25], dtype=float32)\ngrad_x = tensor([ 2.0, -5.0], dtype=float32)\n"
    )


def test_list_is_the_default_and_opens_no_library(host):
    os.mkdir("only")
    shutil.copy(EXAMPLES / "acme.json", "only")
    assert "snake" in host("--plugins", "only")
    assert op_names(host("list", "--json", "--plugins", "only")) >= {"snake", "mish"}
    assert "default 1.0" in host("--plugins", "only", "describe", "snake")


def test_among_a_thousand_plugins_only_those_in_use_are_opened(host):
    folder = Path(shutil.copytree(EXAMPLES, "many"))
    manifest = (folder / "powers.json").read_text()
    for i in range(1000):
        (folder / f"p{i}.json").write_text(manifest.replace("powers", f"p{i}"))
        (folder / f"p{i}.so").symlink_to("powers.so")

    def opened(*arguments):
        done = host.start("--plugins", folder, *arguments, env={"LD_DEBUG": "files"})
        assert done.returncode == 0
        return set(re.findall(r"file=\S*/(\w+)\S* .*dynamically loaded", done.stderr))

    assert opened("list") == set()
    assert opened("run", "powers.cube(x) + 1", "x=2") == {"powers", "binary"}


@pytest.mark.parametrize(
    ("machine", "cause"),
    [
        (b"\x7fELF", "is built for 64-bit Arm, and this host for x86-64"),
        (b"MZ", "a Windows library"),
    ],
)
def test_a_library_for_another_machine(host, machine, cause):
    library = Path(shutil.copytree(EXAMPLES, "copy")) / "powers.so"
    content = bytearray(library.read_bytes())
    content[: len(machine)] = machine
    content[18] = 183  # e_machine = EM_AARCH64
    library.write_bytes(content)
    assert cause in host.refusal("--plugins", "copy", "run", "cube(2)")
    assert "0.0" in host("--plugins", "copy", "run", "snake(0)")


def test_a_tensor_too_large_for_memory(host):
    program = "exp(broadcast_in_dim(x, shape=[1000000, 1000000, 100], dims=[]))"
    assert "[exp] cannot allocate 400000000000000 bytes" in host.refusal("run", program, "x=1")


def test_the_search_path(host):
    shutil.copy(EXAMPLES / "acme.json", ".")
    assert "snake" not in op_names(host("list", "--json", env={"TL_PLUGIN_PATH": ":absent:"}))
    assert "snake" in op_names(host("list", "--json", env={"TL_PLUGIN_PATH": f"a:{EXAMPLES}"}))
    assert op_names(host("--no-standard-plugins", "--plugins", ".", "list", "--json")) == {"snake"}
    assert "cannot read the plugin folder" in host.refusal("--plugins", "absent")


def test_a_third_party_op_needs_no_standard_plugin(host):
    alone = ["--no-standard-plugins", "--plugins", EXAMPLES]
    got = host.arrays("h = cube(x); snake(h)", "x=[0.5, 1]", "--grad", "x", *alone)
    x = np.array([0.5, 1])
    np.testing.assert_allclose(got["grad_x"], 3 * x**2 * (1 + np.sin(2 * x**3)), rtol=1e-6)


@pytest.mark.parametrize(
    ("program", "out", "gradient"),
    [
        ("fake_quantize(x, step=0.5, limit=2)", [0.5, -1, 2], [1, 1, 0]),
        ("swiglu(log(3), x)", 0.75 * np.log(3) * np.array([0.4, -1, 3]), [0.75 * np.log(3)] * 3),
        ("lookup(x)", [0.2, 0, 4.5], [0.5, 0, 3.5]),
        ("gap(x, 1)", [0.36, 4, 4], [-1.2, -4, 4]),
        ("variance(x)", np.var([0.4, -1, 3]), [-0.8 / 3, -1.2, 4.4 / 3]),
        ("flip(x * x)", [9, 1, 0.16], [0.8, -2, 6]),
        ("ramp(detach(x)) * x", [0, 1, 18], [0, -1, 6]),
    ],
)
def test_the_example_layers(host, program, out, gradient):
    got = host.arrays(program, "x=[0.4, -1, 3]", "--grad", "x", "--plugins", EXAMPLES)
    np.testing.assert_allclose(got["out"], out, rtol=1e-6)
    np.testing.assert_allclose(got["grad_x"], gradient, rtol=1e-6)


def test_the_dropout_example(host):
    np.save("x.npy", np.full(100000, 3.0))

    def drop(seed, threads):
        flags = ["--grad", "x", "--plugins", EXAMPLES, "--threads", threads]
        return host.arrays(f"dropout(x, p=0.25, seed={seed})", "x.npy", *flags)

    got = drop(1, "1")
    assert set(got["out"]) == {0, 4}
    assert np.mean(got["out"] == 0) == pytest.approx(0.25, abs=0.006)
    np.testing.assert_allclose(got["grad_x"], got["out"] / 3)
    np.testing.assert_array_equal(drop(1, "3")["out"], got["out"])
    assert np.mean(drop(2, "1")["out"] == got["out"]) == pytest.approx(0.625, abs=0.007)


def test_the_rotary_example(host):
    x = np.arange(24.0).reshape(2, 3, 4)
    np.save("x.npy", x)
    got = host.arrays("rotary(x, [5, 0, 900])", "x.npy", "--grad", "x", "--plugins", EXAMPLES)
    turns = np.exp(1j * np.outer([5, 0, 900], [1, 0.01]))
    np.testing.assert_allclose(got["out"].view(complex), x.view(complex) * turns)
    np.testing.assert_allclose(got["grad_x"][1].view(complex), (1 + 1j) / turns)


def test_a_manifest_is_refused_under_another_name(host):
    assert "calls itself 'acme'" in host.refusal("manifest", EXAMPLES / "acme.so", "--name", "b")


def test_describe(host):
    text = host("describe", "clip")
    assert text.startswith("clip(x, lo=-inf, hi=inf)\n")
    assert all(word in text for word in ("float16", "cpu", "exact", "binary 0."))
    assert json.loads(host("describe", "elu", "--json"))["attributes"][0]["name"] == "alpha"
    assert host("describe", DIGITS).split()[:4] == ["images", "float32", "(1797,", "64)"]
    assert "did you mean 'gelu'?" in host.refusal("describe", "gleu")


def test_bench(host):
    report = json.loads(
        host("--threads", "1", "bench", "x * x", "x=1", "--grad", "x", "--json", "--seconds", "0")
    )
    assert 0 < report["p10_ns"] <= report["median_ns"] <= report["p90_ns"]
    assert report["threads"] == 1


def test_profile_and_check_finite(host):
    table = host.start("run", "exp(x)", "x=1", "--grad", "x", "--profile").stderr
    assert sorted(line.split()[:3] for line in table.splitlines()[1:]) == [
        ["exp", "backward", "1"],
        ["exp", "forward", "1"],
    ]
    message = host.refusal("run", "1 + log(x)", "x=[1, -2]", "--check-finite")
    assert "column 5: [log] the result is nan at [1], from x = -2.0" in message


def test_tl_cpu(host):
    listed = json.loads(host("list", "--json", env={"TL_CPU": "baseline"}))
    assert listed["devices"][0]["instruction_set"] == "baseline"
    assert "TL_CPU: 'sse9'" in host.refusal("list", env={"TL_CPU": "sse9"})


@pytest.mark.parametrize(
    "arguments",
    [
        "--bogus",
        "frobnicate",
        "run",
        "run x --bogus",
        "--threads 0 list",
        "run x x=1 --cotangent 1",
    ],
)
def test_wrong_flags_exit_with_2(host, arguments):
    assert "--help" in host.refusal(*arguments.split(), status=2)


def test_help_and_version(host):
    assert "tl-host run" in host("--help")
    assert "--check-finite" in host("run", "--help")
    assert host("--version").startswith("tl-host 0.")


def test_output_that_cannot_be_written_is_an_error(host):
    reader, writer = os.pipe()
    os.close(reader)
    assert "Broken pipe" in host.refusal("run", "1", stdout=writer)
    os.close(writer)
    with open("/dev/full", "w") as full:
        assert "No space left" in host.refusal("list", stdout=full)


def test_the_prepared_call_example():
    assert subprocess.check_output([BUILD / "bin/tl-prepared-example"], text=True).splitlines() == [
        "0 1 2 3 4 5 6 7",
        "-1 -0.5 0 1 2 3 4 5",
        "-2 -1.5 -1 -0.5 0 1 2 3",
        "gradient: 0.5 0.5 0.5 0.5 0.5 1 1 1",
    ]


def test_the_embedding_example():
    text = subprocess.check_output([BUILD / "bin/tl-embed-example", EXAMPLES], text=True)
    x = np.array([-1.0, 0, 2])
    gelu = x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2
    loss = float(text.split("(")[1].split(",")[0])
    assert loss == pytest.approx(np.sum((x + np.sin(2 * x) ** 2 / 2) * gelu), rel=1e-6)
