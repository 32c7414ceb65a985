import io
import json
import os
import resource
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from conftest import only_release

ARRAYS = {np.dtype(code).name: np.arange(6).reshape(2, 3).astype(code) for code in "?bhiqBHIQefdFD"}
ARRAYS["complex64"] *= 1 + 2j


def npy_bytes(array, **options):
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, array, **options)
    return buffer.getvalue()


def npy_with_header(header, data=b""):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


def npy_of_shape(shape):
    return npy_with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}")


def zipped(content, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        archive.writestr("x.npy", content)
    return buffer.getvalue()


def safetensors(header, data=b""):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(shape, offsets, dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


@pytest.mark.parametrize("name", ARRAYS)
@pytest.mark.parametrize(
    ("version", "order", "byte_order"), [(1, "C", "<"), (2, "F", "<"), (3, "F", ">")]
)
def test_npy_in_and_out(host, name, version, order, byte_order):
    want = ARRAYS[name]
    stored = want.astype(want.dtype.newbyteorder(byte_order), order=order)
    Path("x.npy").write_bytes(npy_bytes(stored, version=(version, 0)))
    host("run", "x", "x=x.npy", "-o", "out.npy")
    got = np.load("out.npy")
    assert got.dtype == want.dtype
    np.testing.assert_array_equal(got, want)


def test_a_header_from_another_writer(host):
    header = '{"shape":(2L,),"fortran_order":False,"descr":"<i2"}'
    Path("x.npy").write_bytes(npy_with_header(header, b"\1\0\2\0"))
    assert host.arrays("x", "x.npy")["out"].tolist() == [1, 2]


@pytest.mark.parametrize(
    "descr", [*"?bhilqpBHILQPefdFD", "<f", "|?", ">d", "=i", "float32", "int16", "double"]
)
def test_a_dtype_is_spelled_as_numpy_takes_it(host, descr):
    header = f"{{u'descr': '{descr}', 'fortran_order': False, 'shape': (3,)}}"
    Path("x.npy").write_bytes(npy_with_header(header, np.array([1, 0, 2], descr).tobytes()))
    want = np.load("x.npy")
    got = host.arrays("x", "x.npy")["out"]
    assert (got.dtype.name, got.tolist()) == (want.dtype.name, want.tolist())


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_each_zip_method_that_numpy_reads(host, method):
    noise = np.random.default_rng(0).normal(size=20000)
    with zipfile.ZipFile("in.npz", "w", method) as archive:
        archive.writestr("zeros.npy", npy_bytes(np.zeros(1 << 22)))
        archive.writestr("x", npy_bytes(noise))
    assert sorted(np.load("in.npz")) == ["x", "zeros"]
    np.testing.assert_array_equal(host.arrays("x + sum(zeros)", "in.npz")["out"], noise)


def test_numpys_formats_are_told_apart_by_their_contents(host):
    Path("x.npz").write_bytes(npy_bytes(np.float32(2)))
    Path("y.npy").write_bytes(zipped(npy_bytes(np.float32(3))))
    assert host.arrays("a * b", "a=x.npz", "b=y.npy")["out"] == 6


@only_release
def test_only_the_arrays_that_are_used_are_read(host):
    size = 8_000_000_000
    header = {"big": entry([size], [0, size], "U8"), "bias": entry([2], [size, size + 8])}
    with open("in.safetensors", "wb") as file:  # sparse
        file.write(safetensors(header))
        file.seek(size, os.SEEK_CUR)
        file.write(np.float32([1, 2]).tobytes())
    with open("big.npy", "wb") as file:
        file.truncate(file.write(npy_of_shape((size // 4,))) + size)
    np.savez_compressed("in.npz", large=np.zeros(120_000_000, np.uint8), scale=np.float32(2))

    def small_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (100_000_000, 100_000_000))

    for name, extent in ("in.safetensors", size), ("big.npy", size // 4), ("in.npz", 120_000_000):
        assert f"({extent},)" in host("describe", name, preexec_fn=small_memory)
    arguments = ["run", "sum(bias) * scale", "in.safetensors", "in.npz", "big.npy"]
    assert "6.0" in host(*arguments, preexec_fn=small_memory)
    assert "holds 2 arrays" in host.refusal("run", "x", "x=in.safetensors", preexec_fn=small_memory)


def test_a_sharded_checkpoint_is_read_through_its_index(host):
    os.mkdir("model")
    index = Path("model/model.safetensors.index.json")
    for name, value in ("a", 2), ("b", 3):
        content = safetensors({name: entry([], [0, 4])}, np.float32(value).tobytes())
        Path(f"model/{name}.safetensors").write_bytes(content)
    index.write_text(json.dumps({"weight_map": {"a": "a.safetensors", "b": "b.safetensors"}}))
    assert host.arrays("a * b", index)["out"] == 6
    assert [array["name"] for array in json.loads(host("describe", index, "--json"))["arrays"]] == [
        "a",
        "b",
    ]
    for shard, cause in [
        ("c.safetensors", "model/c.safetensors: No such file"),
        ("../model/a.safetensors", "beside their index"),
        ("pytorch_model-1.bin", "only .safetensors shards"),
    ]:
        index.write_text(json.dumps({"weight_map": {"a": shard}}))
        assert cause in host.refusal("run", "a", index)
    index.write_text("[]")
    assert "not the index of a sharded checkpoint" in host.refusal("describe", index)


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.safetensors", "x.onnx", "63"])
def test_a_pipe_is_named_as_the_cause(host, name):
    os.mkfifo(name)
    assert "it is a pipe" in host.refusal("describe", name)
    assert "it is a pipe" in host.refusal("run", "x", f"x={name}")


@pytest.mark.parametrize("suffix", ["npy", "npz", "safetensors"])
def test_so_is_a_git_lfs_pointer(host, suffix):
    Path(f"x.{suffix}").write_text(
        "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"
    )
    assert "it is a Git LFS pointer" in host.refusal("run", "x", f"x.{suffix}")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(host, save):
    save("in.npz", **{"a.0": np.float32(2), "b": np.zeros(1 << 22, np.float32)})
    with zipfile.ZipFile("in.npz", "a") as archive:
        archive.writestr("README", "not an array")
        archive.writestr("__MACOSX/._b.npy", "nor this")
    assert host.arrays("mean(a.0 + b)", "in.npz")["out"] == 2


def test_an_unsupported_array_is_refused_only_if_used(host):
    np.savez("in.npz", names=np.array(["a", "b"]), extra=np.array({}, object), x=np.float32(2))
    header = {"q": entry([3], [0, 3], "F8_E4M3"), "0.weight": entry([], [3, 7])}
    Path("in.safetensors").write_bytes(safetensors(header, b"abc" + np.float32(4).tobytes()))
    assert host.arrays("x * `0.weight`", "in.npz", "in.safetensors")["out"] == 8
    assert host.arrays("`0.weight`", "in.safetensors", "0.weight=5")["out"] == 5
    assert "array 'extra': it holds pickled" in host.refusal("run", "extra", "in.npz")
    assert "no dtype for NumPy's '<U1'" in host("describe", "in.npz")


def test_zip64(host, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 0)
        np.savez("in.npz", x=np.float32([1, 2]), y=np.float32(3))
    assert b"PK\6\6" in Path("in.npz").read_bytes()
    assert host.arrays("x * y", "in.npz")["out"].tolist() == [3, 6]


def test_safetensors_in_and_out(host):
    header = {
        "__metadata__": {"format": "pt"},
        "b": entry([], [4, 6], "BF16"),
        "a": entry([2], [0, 4], "BF16"),
    }
    Path("in.safetensors").write_bytes(safetensors(header, bytes.fromhex("803f 0040 4040")))
    host("run", "a * b", "in.safetensors", "-o", "out.safetensors")
    content = Path("out.safetensors").read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    assert end % 8 == 0
    assert json.loads(content[8:end]) == {"out": entry([2], [0, 4], "BF16")}
    assert content[end:] == bytes.fromhex("4040 c040")


GOOD = npy_bytes(np.arange(100, dtype=np.float32))
# The directory claims 2 GiB, as does the array's header.
LYING = bytearray(zipped(npy_of_shape((1 << 29,)), zipfile.ZIP_DEFLATED))
struct.pack_into("<I", LYING, LYING.rindex(b"PK\1\2") + 24, (1 << 31) + 128)
SQUEEZED = zipped(GOOD, zipfile.ZIP_LZMA)
CHECKSUM = struct.pack("<I", zlib.crc32(GOOD))

DAMAGED = [
    ("npy", b"", "not in the .npy format"),
    ("npy", GOOD[:40], "truncated: the header"),
    ("npy", GOOD[:-1], "the data needs 400 bytes, and 399 remain"),
    ("npy", GOOD[:6] + b"\4" + GOOD[7:], "version 4"),
    ("npy", npy_bytes(np.array([{}], object)), "pickled"),
    ("npy", npy_bytes(np.zeros(1, [("a", "f4")])), "structured"),
    ("npy", npy_bytes(np.array(["text"])), "no dtype for NumPy's '<U4'"),
    ("npy", npy_of_shape((1 << 50,)), "truncated"),
    ("npy", npy_of_shape((1 << 32, 1 << 32)), "overflows"),
    ("npy", npy_of_shape((1 << 70,)), "overflows"),
    ("npy", npy_of_shape((-1,)), "negative"),
    ("npy", npy_with_header("{'descr': '<f4'}"), "lacks"),
    ("npy", npy_with_header("{'descr"), "malformed"),
    ("npz", b"", "empty"),
    ("npz", zipped(GOOD)[:-30], "truncated"),
    ("npz", zipped(GOOD[:-4]), "array 'x': it is truncated"),
    ("npz", zipped(GOOD).replace(np.float32(50).tobytes(), b"oops"), "CRC"),
    ("npz", SQUEEZED.replace(CHECKSUM, b"oops"), "CRC error"),
    ("npz", SQUEEZED[:45] + b"\xff" * 20 + SQUEEZED[65:], "LZMA stream is damaged"),
    ("npz", bytes(LYING), "more than the archive can hold"),
    ("safetensors", b"\1", "truncated"),
    ("safetensors", GOOD, "not in the safetensors format"),
    ("safetensors", safetensors([]), "not a JSON object"),
    ("safetensors", safetensors({"x": entry([1 << 40], [0, 1 << 42])}), "truncated"),
    ("safetensors", safetensors({"x": entry([1 << 62], [0, 0])}), "overflows"),
    ("safetensors", safetensors({"x": entry([2], [0, 4])}, b"1234"), "do not span"),
    ("safetensors", safetensors({"x": entry([1.5], [0, 4])}), "not a list of sizes"),
    (
        "safetensors",
        safetensors({"x": entry([1], [0, 1], "F8_E4M3")}, b"1"),
        "no dtype for 'F8_E4M3'",
    ),
    ("safetensors", safetensors(dict.fromkeys("xy", entry([], [0, 4])), b"1234"), "overlaps"),
]


@pytest.mark.parametrize(("suffix", "content", "cause"), DAMAGED, ids=[d[2] for d in DAMAGED])
def test_damaged_files_are_refused(host, suffix, content, cause):
    Path(f"x.{suffix}").write_bytes(content)
    message = host.refusal("run", "x", f"x.{suffix}")
    assert f"cannot read x.{suffix}" in message
    assert cause in message


@pytest.mark.parametrize("name", ["old.npy", "old.npz", "old.safetensors"])
def test_a_failed_write_leaves_the_old_file_alone(host, name):
    np.save("x.npy", np.zeros(10000))
    Path(name).write_text("precious")

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    assert "too large" in host.refusal("run", "x", "x.npy", "-o", name, preexec_fn=small_disk)
    assert Path(name).read_text() == "precious"
    assert sorted(os.listdir()) == [name, "x.npy"]


@pytest.mark.parametrize("name", ["real.npy", "real.npz"])
def test_output_keeps_links_and_permissions(host, name):
    link = Path("link" + Path(name).suffix)
    link.symlink_to(name)
    host("run", "1", "-o", link)
    Path(name).chmod(0o600)
    host("run", "x + 1", f"x={link}", "-o", link)
    assert link.is_symlink()
    assert Path(name).stat().st_mode & 0o777 == 0o600
    assert host.arrays("x", f"x={name}")["out"] == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["x=1", "-o", "out.txt"], "must end in .npy"),
        (["x=1", "-o", "absent/out.npy"], "No such file"),
        (["x=1", "--grad", "x", "-o", "out.npy"], "holds one array, not 2"),
        (["x=1:bfloat16", "-o", "out.npz"], "cannot hold bfloat16"),
    ],
)
def test_outputs_that_cannot_be(host, arguments, cause):
    assert cause in host.refusal("run", "x", *arguments)
    assert os.listdir() == []
