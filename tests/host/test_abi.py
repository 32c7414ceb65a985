"""The ABI's header against that of release 0.1.0, and a plugin from another toolchain."""

import re
import subprocess

import numpy as np
import pytest
from conftest import BUILD, ROOT, only_release

HEADER = (ROOT / "sdk/include/tl/abi.h").read_text()
RELEASED_HEADER = BUILD / "tests/abi/v1/release/sdk/include/tl/abi.h"


def without_comments(code):
    return re.sub(r"/\*.*?\*/", "", code, flags=re.S)


@pytest.mark.skipif(not RELEASED_HEADER.exists(), reason="the checkout has no history")
def test_no_constant_of_version_1_has_changed():
    def constants(header):
        pattern = r"\b(TL_\w+) = ([^,}\n]+)|#define (TL_MAX\w+) (\d+)"
        return {"".join(parts).strip() for parts in re.findall(pattern, without_comments(header))}

    frozen = constants(RELEASED_HEADER.read_text())
    assert "TL_FLOAT3211" in frozen
    assert frozen <= constants(HEADER)


def test_every_field_has_its_offset_asserted():
    layout = (ROOT / "tests/abi/layout.c").read_text()
    structs = re.findall(r"struct (tl_\w+) \{(.*?)^\}", without_comments(HEADER), re.S | re.M)
    assert len(structs) > 15
    for struct, body in structs:
        for declaration in re.sub(r"\{.*?\}", "", body, flags=re.S).split(";")[:-1]:
            field = re.search(r"(\w+)(\)\(|\[|$)", declaration)[1]
            assert re.search(rf"FIELD\({struct}, {field}\b", layout), f"{struct}.{field}"


@only_release
def test_a_plugin_built_by_clang_with_its_own_library_runs(host):
    for name, source in [("acme", "snake.cpp"), ("vectors", "normalize.cpp")]:
        command = [
            "clang++-19",
            "-std=c++20",
            "-stdlib=libc++",
            "-shared",
            "-fPIC",
            "-fvisibility=hidden",
        ]
        sources = [f"-I{ROOT}/sdk/include", ROOT / "examples" / source]
        subprocess.run([*command, *sources, "-o", f"{name}.so"], check=True)
        assert "libc++.so" in subprocess.check_output(["readelf", "-d", f"{name}.so"], text=True)
        host("manifest", f"{name}.so", "-o", f"{name}.json")

    got = host.arrays("snake(normalize(x))", "x=[3, 4]", "--grad", "x", "--plugins", ".")
    y = np.array([0.6, 0.8])
    upstream = 1 + np.sin(2 * y)
    np.testing.assert_allclose(got["out"], y + np.sin(y) ** 2, rtol=1e-6)
    np.testing.assert_allclose(got["grad_x"], (upstream - upstream @ y * y) / 5, rtol=1e-5)
    # Its exception is thrown and caught on its own side of the boundary.
    assert "[normalize] takes a vector" in host.refusal("run", "normalize(1)", "--plugins", ".")


def test_a_short_name_that_a_plugin_calls_keeps_its_meaning_beside_another_plugin(host):
    folders = [
        "--plugins",
        BUILD / "tests/fixtures/short_names",
        "--plugins",
        BUILD / "tests/plugins",
    ]
    call = "calls_by_name(x, op='relu')"
    assert "[0.0, 2.0]" in host(*folders, "run", call, "x=[-1, 2]")
    # Outside the plugin the name means plain_c's op, which takes only float64.
    assert "column 1: [relu] has no kernel for float32" in host.refusal(
        *folders, "run", f"relu({call})", "x=[-1, 2]"
    )
