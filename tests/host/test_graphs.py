"""Fusion and drawing, for expressions."""

import re
import subprocess

import numpy as np

CHAIN = "tanh(swish(x * 1.5 + 0.25) * x + softplus(x))"


def passes(host, *arguments):
    table = host.start("run", *arguments, "--profile").stderr
    return sorted(tuple(line.split()[:3]) for line in table.splitlines()[1:])


def test_a_chain_is_one_pass_with_its_gradient_unless_asked(host):
    assert passes(host, CHAIN, "x=[1, 2]", "--grad", "x") == [
        ("mul+add+swish+softplus+tanh", "backward", "1")
    ]
    assert ("mul", "forward", "2") in passes(host, CHAIN, "x=[1, 2]", "--no-fuse")
    np.save("x.npy", np.random.default_rng(0).normal(size=100_001).astype(np.float32))
    fused, unfused = (host.arrays(CHAIN, "x.npy", *flags)["out"] for flags in ([], ["--no-fuse"]))
    assert fused.tobytes() == unfused.tobytes()


def test_a_fused_failure_points_at_its_own_op(host):
    message = host.refusal("run", "sum(7 / i + 1) * 2", "i=[1, 0]:int64")
    assert message.startswith("tl-host: column 7: [div] ")
    shared = "x * x * cast(7 / i, to='float32')"
    message = host.refusal("run", shared, "x=[1, 2]", "i=[1, 0]:int64", "--grad", "x")
    assert message.startswith("tl-host: column 16: [div] ")


def test_the_drawing_has_the_groups_that_run(host):
    def groups(*arguments):
        dot = host("describe", "--dot", *arguments)
        labels = dict(re.findall(r'(n\d+) \[label="(.*?)"', dot))
        clusters = [line for line in dot.splitlines() if "cluster" in line]
        return [[labels[node] for node in re.findall(r"n\d+", line)] for line in clusters]

    assert groups("h = relu(x * 2) @ w; sum(exp(h))") == [["*", "relu"], ["exp", "sum"]]
    assert groups("sin(exp(b) + x)") == [["exp", "+", "sin"]]
    assert groups("sin(exp(b) + x)", "b=[1]", "x=[1, 2]") == [["+", "sin"]]


def test_names_stay_text_in_a_drawing(host):
    name = 'a"]; b [label="\\N&lt;\\'
    dot = host("run", f"-`{name}`", "--dot")
    svg = subprocess.check_output(["dot", "-Tsvg"], input=dot, text=True)
    assert svg.count('class="node"') == 3
    assert ">a&quot;]; b [label=&quot;\\N&amp;lt;\\<" in svg
