"""The onnx package's own node tests. Each passes, or is refused for a reason that the docs give."""

import os
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import ROOT
from onnx import TensorProto, numpy_helper
from safetensors.numpy import save_file

CASES = sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())
OPS_IN_THE_MANUAL = set(
    re.findall(
        r"\b[A-Z]\w*", (ROOT / "docs/onnx.md").read_text().split("## Ops")[1].split("\n\n")[1]
    )
)
DTYPES = set(range(TensorProto.FLOAT, TensorProto.BFLOAT16 + 1)) - {TensorProto.STRING}
# A sanitizer's start alone takes minutes over all of them.
STRIDE = 1 if os.environ.get("TL_BUILD_TYPE", "Release") == "Release" else 7


def uses_a_refused_form(node):
    attributes = {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
    if node.op_type == "Attention":
        return len(node.input) > 6 or len(node.output) > 3 or attributes.get("softcap")
    return node.op_type == "BatchNormalization" and attributes.get("training_mode")


def is_claimed(graph):
    for value in [*graph.input, *graph.output]:
        if value.HasField("type") and value.type.tensor_type.elem_type not in DTYPES:
            return False
    for node in graph.node:
        if node.domain or node.op_type not in OPS_IN_THE_MANUAL:
            return False
        if uses_a_refused_form(node):
            return False
        if not all(is_claimed(item.g) for item in node.attribute if item.HasField("g")):
            return False
    return True


def arrays(folder, kind, values):
    return {
        value.name: numpy_helper.to_array(onnx.load_tensor(folder / f"{kind}_{i}.pb"))
        for i, value in enumerate(values)
    }


def test_at_least_700_are_claimed():
    claimed = sum(is_claimed(onnx.load(case / "model.onnx").graph) for case in CASES)
    print(f"{claimed} of {len(CASES)}")
    assert claimed >= 700


@pytest.mark.parametrize("case", CASES[::STRIDE], ids=lambda case: case.name)
def test_node(host, case):
    path = case / "model.onnx"
    graph = onnx.load(path).graph
    if not is_claimed(graph):
        assert re.match(r"tl-host: cannot run .*:\n  \S", host.refusal("run", path))
        return
    for data in case.glob("test_data_set_*"):
        given = arrays(data, "input", graph.input)
        if graph.node[0].op_type == "Dropout" and given.get("t") and given["r"] != 0:
            save_file(given, "in.safetensors")
            assert "its training_mode is true" in host.refusal("run", path, "in.safetensors")
            continue
        got = host.run(path, given)
        want = arrays(data, "output", graph.output)
        assert got.keys() == want.keys()
        for name, array in want.items():
            assert (got[name].dtype, got[name].shape) == (array.dtype, array.shape)
            if array.dtype.kind in "biu":
                np.testing.assert_array_equal(got[name], array)
            else:  # with the tolerances of onnx's own runner
                rtol = 2**-6 if array.dtype.name == "bfloat16" else 1e-3
                np.testing.assert_allclose(
                    got[name].astype(np.float64), array.astype(np.float64), rtol, atol=1e-7
                )
