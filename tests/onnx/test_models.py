"""Model files, and the commands that take them."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import BUILD, ROOT, only_release
from models import model, save
from onnx import TensorProto, helper

W = np.array([2, 3, 4], np.float32)
SCALE = "(float[n] x) => (float[n] y) { h = Mul(x, w)\n y = Relu(h) }"


def test_inputs_weights_and_steps_have_gradients(host):
    got = host.arrays(save(SCALE, w=W), "x=[-1, 1, 2]", "--grad", "x,w,h")
    want = {"y": [0, 3, 8], "grad_x": [0, 3, 4], "grad_w": [0, 1, 2], "grad_h": [0, 1, 1]}
    assert {name: array.tolist() for name, array in got.items()} == want
    assert host.arrays("m.onnx", "x=[1]", "w=[5, 6, 7]")["y"].tolist() == [5, 6, 7]


def test_several_outputs(host):
    save("(double x) => (a, b, n, x) { a = Mul(x, x)\n b = Neg(x)\n n = Size(x) }")
    assert host.arrays("m.onnx", "x=3", "--grad", "x")["grad_x"] == 6 - 1 + 1
    assert (
        host.arrays("m.onnx", "x=3", "--grad", "x", "--of", "a", "--cotangent", "2")["grad_x"] == 12
    )
    assert "--of NAME" in host.refusal("run", "m.onnx", "x=3", "--grad", "x", "--cotangent", "2")


def test_an_output_is_not_lost_to_a_gradient_of_its_name(host):
    save("(double x) => (grad_x) { grad_x = Neg(x) }")
    assert "grad_x" in host.refusal("run", "m.onnx", "x=3", "--grad", "x", "-o", "out.npz")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no value was given for 'x'"),
        (["x=[1]", "xx=1"], "no input or weight named 'xx'; did you mean 'x'"),
        (["x=[1]:float64"], "input 'x' must be float32, but is float64"),
        (["x=[1]", "w=5"], "input 'w' must have the shape (3,), but has ()"),
        ([ROOT / "examples/digits.npz"], "no array for the input 'x', but one named 'images'"),
        (["x=[[1]]"], "input 'x' must have the shape (n,), but has (1, 1)"),
        (["x=[1, 2]"], "Mul node giving 'h': [mul] shapes do not broadcast: a is (2,), b is (3,)"),
    ],
)
def test_wrong_inputs(host, arguments, cause):
    assert cause in host.refusal("run", save(SCALE, w=W), *arguments)


def test_a_fused_failure_names_its_own_node(host):
    save("(int64[2] x) => (y) { q = Div(x, x)\n r = Neg(q)\n y = MatMul(r, r) }")
    assert "Div node giving 'q': [div] " in host.refusal("run", "m.onnx", "x=[1, 0]")


def test_every_reason_to_refuse_is_given_at_once(host):
    save("""(x, string s) => (y) {
      a = Conv(x, x)\n b = Conv(a, a)\n c = com.other.Thing(b)\n d = Cast<to=17>(c)
      e = Pad<mode="mirror">(d, x)\n f = Add<broadcast=1>(e, nowhere)
      y = If(f) <then_branch = t() => (r) { r = MaxPool(x) },
                 else_branch = e() => (r) { r = Relu(x, x) }>
    }""")
    message = host.refusal("run", "m.onnx", "x=missing.npy")
    for reason in [
        "Conv: this op is not supported (and 1 more)",
        "MaxPool: this op is not supported",
        "com.other.Thing: there is no op named 'com_other.Thing'",
        "input 's': string values are not supported",
        "Cast: float8e4m3fn values are not supported",
        "Pad: its mode is 'mirror'",
        "Add: its attribute 'broadcast' is not supported",
        "Add: nothing gives the value 'nowhere'",
        "Relu: it has 2 inputs",
    ]:
        assert reason in message
    assert "cannot run  MaxPool" in host("describe", "m.onnx")
    assert 'label="Conv"' in host.start("describe", "m.onnx", "--dot").stdout
    assert "its opset is 99" in host.refusal("run", save(SCALE, 99, w=W))
    assert "cycle" in host.refusal("run", save("(x) => (y) { y = Add(x, z)\n z = Neg(y) }"))


def test_files_as_tools_save_them(host):
    proto = model(SCALE)
    proto.graph.node.reverse()
    proto.graph.node[0].domain = "ai.onnx"
    proto.graph.input[0].name = proto.graph.node[1].input[0] = "/in put:0"
    proto.graph.input[0].type.tensor_type.shape.dim[0].dim_value = -1
    proto.graph.initializer.append(helper.make_tensor("w", TensorProto.FLOAT, [3], W))
    proto.graph.input.append(helper.make_tensor_value_info("w", TensorProto.FLOAT, [3]))
    onnx.save(proto, "modèle 1.onnx")
    os.rename("modèle 1.onnx", "modèle 1.ONNX")
    assert host.arrays("modèle 1.ONNX", "/in put:0=[1, 1, 1]")["y"].tolist() == W.tolist()


@pytest.mark.parametrize(
    "kind", sorted(set(range(1, 17)) - {TensorProto.STRING, TensorProto.COMPLEX128})
)
def test_each_dtype_is_read_from_its_typed_field(host, kind):
    want = np.array([0, 1, -100]).astype(helper.tensor_dtype_to_np_dtype(kind))
    proto = model("() => (w) {}")
    proto.graph.initializer.append(helper.make_tensor("w", kind, [3], want))
    assert not proto.graph.initializer[0].raw_data
    onnx.save(proto, "m.onnx")
    got = host.run("m.onnx", {})["w"]
    assert (got.dtype, got.tolist()) == (want.dtype, want.tolist())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not an ONNX model"),
        (model(SCALE, w=W).SerializeToString()[:-30], "cut short"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_what_is_not_a_model(host, content, cause):
    Path("m.onnx").write_bytes(content)
    assert cause in host.refusal("run", "m.onnx")
    assert "No such file" in host.refusal("describe", "other.onnx")


def test_a_weight_larger_than_its_data_is_refused_unallocated(host):
    proto = model(SCALE, w=W)
    proto.graph.initializer[0].dims[0] = 1 << 50
    onnx.save(proto, "m.onnx")
    assert "but its data has 12" in host.refusal("run", "m.onnx")


def save_external(path, location, **entries):
    proto = model(SCALE, w=W)
    weight = proto.graph.initializer[0]
    weight.ClearField("raw_data")
    weight.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        weight.external_data.add(key=key, value=str(value))
    Path(path).write_bytes(proto.SerializeToString())
    return path


def test_external_data_stays_inside_the_models_folder(host):
    Path("model/parts").mkdir(parents=True)
    Path("model/parts/w.bin").write_bytes(b"skip" + W.tobytes())
    Path("outside.bin").write_bytes(W.tobytes())
    Path("model/link.bin").symlink_to("../outside.bin")
    path = save_external("model/m.onnx", "parts/w.bin", offset=4, length=12)
    assert host.arrays(path, "x=[1]")["y"].tolist() == W.tolist()

    for location, entries, cause in [
        ("../outside.bin", {}, "must be inside the model's folder"),
        (Path("outside.bin").resolve(), {}, "must be inside the model's folder"),
        ("link.bin", {}, "is a link that leaves the model's folder"),
        ("gone.bin", {}, "No such file"),
        ("parts", {}, "is not a file"),
        ("parts/w.bin", {"offset": 8}, "takes 12 bytes, but its external data has 8"),
        ("parts/w.bin", {"offset": -1}, "has the offset '-1'"),
        ("parts/w.bin", {"length": 16}, "its external data has 16"),
    ]:
        assert cause in host.refusal("run", save_external(path, location, **entries), "x=[1]")


def test_external_data_in_a_hub_cache(host):
    for folder in ("blobs", "snapshot"):
        Path(folder).mkdir()
    Path("blobs/2").write_bytes(W.tobytes())
    Path("snapshot/m.onnx").symlink_to(Path("..", save_external("blobs/1", "m.onnx_data")))
    Path("snapshot/m.onnx_data").symlink_to("../blobs/2")
    assert host.arrays("snapshot/m.onnx", "x=[1]")["y"].tolist() == W.tolist()


def test_describe(host):
    text = host("describe", save(SCALE, w=W))
    assert re.search(r"input +x: float32 \(n,\)\n +output +y: float32 \(n,\)\n", text)
    described = json.loads(host("describe", "m.onnx", "--json"))
    assert described["ops"] == {"Mul": 1, "Relu": 1}
    assert described["inputs"] == [{"name": "x", "dtype": "float32", "shape": ["n"]}]
    assert described["weights"] == [{"name": "w", "dtype": "float32", "shape": [3]}]
    assert "n0; n1; }" in host("describe", "m.onnx", "x=[1]", "--dot")
    drawn = host.start("describe", "m.onnx", "--dot")  # two ones do not broadcast with w
    assert drawn.returncode == 0
    assert "give the inputs values" in drawn.stderr
    assert 'label="Relu"' in drawn.stdout


def test_only_a_model_loads_protobuf(host):
    def loads_it(*arguments):
        return "protobuf" in host.start("run", *arguments, env={"LD_DEBUG": "files"}).stderr

    assert not loads_it("mish(x)", "x=1")
    assert loads_it(save(SCALE, w=W), "x=[1]")


@only_release
def test_an_installed_tl_runs_a_model_from_the_shell_and_from_cpp(host):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", "prefix"], check=True)
    host.program = Path("prefix/bin/tl-host").resolve()
    assert host.arrays(save(SCALE, w=W), "x=[1]")["y"].tolist() == W.tolist()

    shutil.copy(ROOT / "examples/model.cpp", ".")
    lines = re.search(r"```cmake\n(.*?)```", (ROOT / "docs/onnx.md").read_text(), re.S)[1]
    start = (
        "cmake_minimum_required(VERSION 3.22)\nproject(app CXX)\nadd_executable(app model.cpp)\n"
    )
    Path("CMakeLists.txt").write_text(start + lines)
    subprocess.run(
        ["cmake", "-Bbuild", "-GNinja", f"-DCMAKE_PREFIX_PATH={Path.cwd()}/prefix"], check=True
    )
    subprocess.run(["cmake", "--build", "build"], check=True)
    printed = subprocess.check_output(["build/app", "m.onnx"], text=True)
    numbers = [float(number) for number in re.findall(r"-?\d+\.\d+", printed)]
    x = np.array([-1, 0, 2])
    loss = np.tanh((1.5 * x + 0.25) / (1 + np.exp(-1.5 * x - 0.25)) * x + np.logaddexp(0, x)).mean()
    assert numbers[:10] == pytest.approx([0, 0, 8, 0, 0, 4, 0, 0, 2, loss])
