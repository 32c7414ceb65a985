"""Plugins' versions, plugins that cannot load, and the cache."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tlops
import tlops.torch
import torch
from conftest import BUILD

EXAMPLES = BUILD / "examples/plugins"


@pytest.mark.parametrize("package", [tlops, tlops.torch])
def test_another_plugin_of_a_loaded_name_is_an_error(package, tmp_path):
    package.load(EXAMPLES)
    assert package.plugins()["acme"] == ("acme", "1.0.0", EXAMPLES / "acme.json")
    manifest = shutil.copytree(EXAMPLES, tmp_path / "newer") / "acme.json"
    manifest.write_text(manifest.read_text().replace("1.0.0", "2.0.0"))
    with pytest.raises(RuntimeError, match=f"2.0.0 from {manifest}.*1.0.0 .* at {EXAMPLES}"):
        package.load(manifest.parent)
    assert package.plugins()["acme"].version == "1.0.0"


def output(program, *arguments, **env):
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.check_output(command, text=True, timeout=120, env=os.environ | env)


def test_a_third_partys_op_takes_a_standard_ones_short_name():
    program = "import sys, tlops; print(tlops.load(sys.argv[1]).relu.full_name)"
    assert output(program, BUILD / "tests/plugins") == "plain_c.relu\n"


AFTER_A_THROW = """
import sys, threading, tlops

ops = tlops.load(sys.argv[1])
for _ in range(2):
    try:
        ops.whole(1.0)
    except RuntimeError as error:
        print(error)
# It would hang if the loader's lock were still held.
thread = threading.Thread(target=lambda: print(ops.exp(0.0)))
thread.start()
thread.join()
"""


def test_a_static_initialiser_that_throws_harms_nothing_else():
    *errors, last = output(
        AFTER_A_THROW, BUILD / "tests/fixtures/crashing", TL_CRASH="throw"
    ).splitlines()
    assert [error.endswith("there is no licence file") for error in errors] == [True, True]
    assert last == "1.0"


def test_the_cache_can_be_emptied_and_capped():
    def fill():
        tlops.load().neg(np.ones(1 << 20, np.float32))
        tlops.torch.load().neg(torch.ones(1 << 18))
        return tlops.cached_bytes()

    tlops.empty_cache()
    assert (tlops.cached_bytes(), fill()) == (0, 5 << 20)
    tlops.set_cache_limit(2 << 20)
    assert (tlops.cached_bytes(), fill()) == (1 << 20, 1 << 20)
    with pytest.raises(ValueError, match="number of bytes"):
        tlops.set_cache_limit(-1)
    tlops.set_cache_limit(1 << 30)
