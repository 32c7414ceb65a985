"""What the build ships, and what the repository says of it."""

import json
import re
import subprocess
import sys

import jsonschema
import pytest
from conftest import BUILD, ROOT

STANDARD = sorted(
    path.parent.name for path in ROOT.glob("plugins/*/*.cpp") if path.stem == path.parent.name
)
LIBRARIES = sorted(
    {*BUILD.glob("plugins/*.so"), *BUILD.glob("examples/plugins/*.so")}
    - {BUILD / "plugins/libwgpu_native.so"}
)
NEEDS = {"linalg": {"libdnnl", "libgomp"}, "wgpu": {"libwgpu_native"}}
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("name", STANDARD)
def test_the_committed_manifest_is_current(host, name):
    if name in ("cuda", "wgpu") and not (BUILD / f"plugins/{name}.so").exists():
        pytest.skip("that plugin was not built")
    built = host("manifest", BUILD / f"plugins/{name}.so")
    assert (ROOT / f"manifests/{name}.json").read_text() == built, "run scripts/update-manifests"


def test_manifests_follow_the_schema():
    schema = json.loads((ROOT / "manifests/manifest.schema.json").read_text())
    paths = [*BUILD.glob("plugins/*.json"), *BUILD.glob("*/plugins/*.json")]
    assert len(paths) > len(STANDARD)
    for path in paths:
        manifest = json.loads(path.read_text())
        jsonschema.validate(manifest, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(manifest | {"library": "../elsewhere"}, schema)


@pytest.mark.parametrize("library", LIBRARIES, ids=lambda path: path.name)
def test_a_plugin_exports_one_symbol_and_needs_nothing_of_ours(library):
    def output(*command):
        return subprocess.check_output([*command, library], text=True)

    assert output("nm", "-Dj", "--defined-only").split() == ["tl_plugin_entry"]
    assert not re.search(r"\btl(_|::)", output("nm", "-DjC", "--undefined-only"))
    assert "tl::core::" not in output("nm", "-C")
    needed = set(re.findall(r"NEEDED.*\[(.+?)\.so", output("readelf", "-d")))
    runtimes = {"libc", "libm", "libstdc++", "libgcc_s", "libasan", "libubsan", "ld-linux-x86-64"}
    assert needed - runtimes == NEEDS.get(library.name.split(".")[0], set())


def test_the_docs_quote_the_examples():
    pattern = r"<!-- (examples/\S+) -->\n```\w+\n(.*?)```"
    quotes = [quote for page in PAGES for quote in re.findall(pattern, page.read_text(), re.S)]
    assert quotes
    for path, code in quotes:
        assert code in (ROOT / path).read_text()


def test_the_op_reference_is_current():
    command = [sys.executable, ROOT / "scripts/op_reference.py", BUILD / "bin/tl-host"]
    generated = subprocess.check_output(command, text=True)
    assert (ROOT / "docs/ops.md").read_text() == generated, "run scripts/update-manifests"


def test_every_standard_op_has_a_typed_function(host):
    headers = "".join(path.read_text() for path in ROOT.glob("sdk/include/tl/ops/*.hpp"))
    for op in json.loads(host("list", "--json"))["ops"]:
        assert f'"{op["plugin"]}.{op["name"]}"' in headers
