"""Arrays that are not what their memory says, and DLPack both ways."""

import ctypes
import subprocess
import sys

import numpy as np
import pytest
import tlops
import tlops.torch
import torch
from conftest import BUILD
from numpy.testing import assert_array_equal

ops = tlops.load()
READ_ONLY, COPIED = 1, 2


class Producer:
    """Has nothing but DLPack, and notes what it was asked."""

    def __init__(self, array):
        self.array, self.__dlpack_device__ = array, array.__dlpack_device__

    def __dlpack__(self, **options):
        self.options = options
        return self.array.__dlpack__(**options)


class OldProducer(Producer):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


def flags_of(capsule):
    pointer_of = ctypes.pythonapi.PyCapsule_GetPointer
    pointer_of.argtypes, pointer_of.restype = [ctypes.py_object, ctypes.c_char_p], ctypes.c_void_p
    return ctypes.c_uint64.from_address(pointer_of(capsule, b"dltensor_versioned") + 24).value


def test_a_masked_element_is_refused():
    x = np.ma.array([1.0, 2, 100], mask=[0, 0, 1])
    for use in ops.sum, tlops.tensor, tlops.fuse(ops.sum), tlops.value_and_grad(ops.sum):
        with pytest.raises(TypeError, match="masked elements"):
            use(x)
    for use in lambda: ops.add(np.ones(3), np.ma.masked), lambda: tlops.tensor([[x, x]]):
        with pytest.raises(TypeError, match="masked elements"):
            use()
    assert ops.sum(x[:2]) == 3


def test_pytorchs_lazy_flags_are_applied():
    z = torch.tensor([1 + 2j, 3 - 5j])
    assert_array_equal(ops.relu(z.conj().imag), [0, 5])
    assert_array_equal(ops.neg(z.conj()), [-1 + 2j, -3 - 5j])
    assert_array_equal(ops.exp(torch._efficientzerotensor(2)), [1, 1])


@pytest.mark.parametrize("part", [slice(None), slice(None, None, 2), slice(None, None, -1)])
def test_any_byte_but_zero_is_true(part):
    raw = np.uint8([2, 1, 0, 1, 255])
    for x in raw.view(bool)[part], Producer(raw.view(bool)[part]):
        assert_array_equal(ops.cast(x, to="int32"), raw[part] != 0)
        assert_array_equal(ops.equal(x, True), raw[part] != 0)
        assert ops.reshape(x, shape=[-1]).view(np.uint8).max() == 1
    got = tlops.torch.load().cast(torch.from_numpy(raw).view(torch.bool), to="int32")
    assert got.tolist() == [1, 1, 0, 1, 1]


def test_a_versioned_capsule_is_asked_for_and_an_old_one_taken():
    x = np.frombuffer(np.float32([1, 2]).tobytes(), np.float32)
    producer = Producer(x)
    assert_array_equal(ops.neg(producer), [-1, -2])
    assert producer.options == {"max_version": (1, 0)}
    assert_array_equal(ops.neg(OldProducer(x.copy())), [-1, -2])


def test_read_only_memory_stays_so(tmp_path):
    data = bytes(bytearray(8))
    (tmp_path / "zeros").write_bytes(data)
    for x in np.frombuffer(data, np.float32), np.memmap(tmp_path / "zeros", np.float32, "r"):
        for t in (
            tlops.tensor(x),
            tlops.tensor(Producer(x)),
            ops.reshape(tlops.tensor(x), shape=[2, 1]),
        ):
            assert torch.from_dlpack(t).add_(1).sum() == 2
            assert torch.from_dlpack(t.__dlpack__()).add_(1).sum() == 2
            assert not x.any()
            assert not np.from_dlpack(t).flags.writeable
            assert np.shares_memory(np.from_dlpack(t, copy=False), x)
            assert flags_of(t.__dlpack__(max_version=(1, 0))) == READ_ONLY | COPIED
            with pytest.raises(BufferError, match="read-only"):
                t.__dlpack__(copy=False)


def test_copy_is_honoured_for_any_strides():
    x = np.arange(6.0).reshape(2, 3)
    for view in x, x.T, x[::-1], x[:, ::2]:
        t = tlops.tensor(view)
        shared, own = np.from_dlpack(t, copy=False), np.from_dlpack(t, copy=True)
        assert (np.shares_memory(shared, x), shared.flags.writeable) == (True, False)
        assert (np.shares_memory(own, x), own.flags.writeable) == (False, True)
        for got in shared, own, torch.from_dlpack(t):
            assert_array_equal(got, view)
    assert flags_of(tlops.tensor(x).__dlpack__(max_version=(1, 0))) == READ_ONLY
    assert flags_of(tlops.tensor(x).__dlpack__(max_version=(1, 3), copy=True)) == COPIED


def test_a_capsule_that_nobody_takes_lets_go_of_its_array():
    x = np.ones(3)
    before = sys.getrefcount(x)
    tlops.tensor(x).__dlpack__()
    tlops.tensor(Producer(x)).__dlpack__(max_version=(1, 0))
    assert sys.getrefcount(x) == before


ON_THE_EMULATOR = """
import sys
import numpy as np
from tlops import _core

registry = _core.shared_registry()
registry.load_plugins(sys.argv[1])
x = _core.as_tensor(np.float32([1, 2])).to("cuda:1")
streams = []

class Producer:
    __dlpack_device__ = x.__dlpack_device__

    def __dlpack__(self, *, stream, max_version):
        streams.append(stream)
        return x.__dlpack__(stream=stream, max_version=max_version)

assert _core.as_tensor(Producer()).numpy().tolist() == [1, 2]
_core.as_tensor(Producer())
registry.set_stream("cuda:1", 0)
_core.as_tensor(Producer())
assert streams[0] == streams[1] > 2 and streams[2] == 1, streams

assert np.from_dlpack(x, device="cpu").tolist() == [1, 2]
try:
    np.from_dlpack(x, device="cpu", copy=False)
except BufferError:
    print("refused")
"""


@pytest.mark.skipif(not (BUILD / "tests/cuda").exists(), reason="the cuda plugin was not built")
def test_a_producer_on_cuda_is_told_our_stream():
    command = [sys.executable, "-c", ON_THE_EMULATOR, BUILD / "tests/cuda/emulated"]
    assert subprocess.check_output(command, text=True, timeout=120) == "refused\n"


def test_a_view_with_gaps_is_given_without_them():
    given = np.from_dlpack(tlops.tensor(np.arange(8.0)[::2]))  # since JAX takes no other
    assert (given.flags.c_contiguous, given.tolist()) == (True, [0, 2, 4, 6])
