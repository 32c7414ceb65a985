"""tl-host as a process: crashes, cores, memory limits and the libraries around it."""

import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, ROOT, only_release

pytestmark = only_release
CRASHING = ["--plugins", BUILD / "tests/fixtures/crashing", "--plugins", BUILD / "examples/plugins"]


@pytest.mark.parametrize(
    ("arguments", "place", "words"),
    [
        (["whole(x, how='abort')"], "", "in op 'whole': Aborted"),
        (["whole(x, how='overflow')"], "", "in op 'whole': Segmentation fault"),
        (["whole(x, how='thread')"], "", "in op 'whole': Segmentation fault"),
        (["whole(x, how='tasks')"], "", "in op 'whole': Segmentation fault"),
        (["relu(whole(x))", "--grad", "x"], "", "in op 'whole': Segmentation fault"),
        (["whole(x)"], "initialize", "in op 'whole': Segmentation fault"),
        (["whole(x)"], "load", "outside any op: Segmentation fault"),
        (["looped(x, 999999)", "--no-fuse"], "", "in op 'looped': Segmentation fault"),
        (["sum(relu(looped(x + 1, 999999)))"], "", "in op 'looped': Segmentation fault"),
        (["normalize(cast(x, to='float64'))"], "", "in op 'normalize': Segmentation fault"),
    ],
)
def test_a_crash_names_the_plugin_and_the_op(host, arguments, place, words):
    np.save("x.npy", np.arange(1e6, dtype=np.float32))
    done = host.start(
        *CRASHING, "--threads", "4", "run", *arguments, "x.npy", env={"TL_CRASH": place}
    )
    assert done.stderr.splitlines()[-1] == f"tl-host: plugin 'crashing' crashed {words}"
    assert done.returncode == -(signal.SIGABRT if "Aborted" in words else signal.SIGSEGV)


@pytest.mark.parametrize(
    ("place", "words"),
    [("throw", "there is no licence file"), ("throw_int", "not a std::exception")],
)
def test_a_static_initialiser_that_throws_is_an_error(host, place, words):
    message = host.refusal(*CRASHING, "run", "whole(1)", env={"TL_CRASH": place})
    assert "a static initialiser of crashing.so failed" in message
    assert words in message


@pytest.mark.parametrize(
    "header", sorted(ROOT.glob("core/include/tl/*")), ids=lambda path: path.name
)
def test_a_plugin_that_includes_the_core_does_not_compile(header):
    folders = [f"-I{ROOT}/{part}/include" for part in ("core", "sdk")]
    done = subprocess.run(
        ["c++", "-std=c++20", *folders, "-xc++", "-E", "-o", os.devnull, "-"],
        input=f"#include <tl/{header.name}>",
        capture_output=True,
        text=True,
    )
    assert done.returncode != 0
    assert "A plugin cannot use" in done.stderr


def test_the_default_thread_count_follows_the_affinity_mask(host):
    def threads(*arguments):
        def one_core():
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

        return json.loads(host(*arguments, "list", "--json", preexec_fn=one_core))["devices"][0][
            "threads"
        ]

    assert (threads(), threads("--threads", "3")) == (1, 3)


def limited(kilobytes):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (kilobytes << 10, kilobytes << 10))


def test_only_a_product_that_needs_openblas_needs_room_for_it(host):
    np.savez("in.npz", x=np.ones((30, 30), np.float32), z=np.ones((300, 300), np.complex64))
    assert "27000.0" in host("run", "sum(x @ x)", "in.npz", preexec_fn=limited(250_000))
    arguments = ["--threads", "3", "run", "sum(z @ z)", "in.npz"]
    assert "raise ulimit -v" in host.refusal(*arguments, preexec_fn=limited(250_000))
    for kilobytes in range(300_000, 700_000, 50_000):
        done = host.start(*arguments, preexec_fn=limited(kilobytes))
        assert done.returncode == 1 or "27000000" in done.stdout
    assert "out = " in host(*arguments, preexec_fn=limited(800_000), env={"OMP_NUM_THREADS": "1"})


def test_a_threaded_openblas_in_the_process_does_not_change_bits(host):
    (library,) = Path("/usr/lib").glob("*/openblas-pthread/libopenblas.so.0")
    random = np.random.default_rng(0)
    a, v = random.normal(size=(700, 1001)), random.normal(size=700)
    np.savez("in.npz", a=a, v=v, z=(a + 1j * a[::-1]).astype(np.complex64))

    def results(threads, **env):
        for program in "v @ a", "z @ transpose(z)":
            host("--threads", threads, "run", program, "in.npz", "-o", "out.npy", env=env)
            yield np.load("out.npy").tobytes()

    alone = [*results("1")]
    for count in "12":
        assert [*results("3", LD_PRELOAD=str(library), OPENBLAS_NUM_THREADS=count)] == alone


def test_a_named_folder_does_not_give_way_to_another_version(host):
    os.mkdir("newer")
    examples = BUILD / "examples/plugins"
    Path("newer/acme.json").write_text(
        (examples / "acme.json").read_text().replace("1.0.0", "2.0.0")
    )
    message = host.refusal("--plugins", examples, "--plugins", "newer", "run", "snake(1)")
    assert f"2.0.0 from {Path.cwd()}/newer/acme.json" in message
    assert f"1.0.0 was already found at {examples}/acme.json" in message
    searched = host.start("--plugins", examples, "run", "snake(0)", env={"TL_PLUGIN_PATH": "newer"})
    assert searched.returncode == 0
    assert "another plugin named 'acme' was found first" in searched.stderr
