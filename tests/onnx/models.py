"""Small models, written in ONNX's text syntax."""

import numpy as np
import onnx
from onnx import numpy_helper


def model(text, opset=21, **weights):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "acme": 1, "com.other": 1]>\n'
    proto = onnx.parser.parse_model(header + "graph " + text)
    for name, array in weights.items():
        proto.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
    return proto


def save(text, opset=21, **weights):
    onnx.save(model(text, opset, **weights), "m.onnx")
    return "m.onnx"
