"""An installed tl, used from outside the checkout. scripts/test-packages sets TL_PREFIX."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, ROOT, only_release

pytestmark = only_release
X = np.array([-1.0, 0.5, 2])


def run(*command):
    subprocess.run(command, check=True)


def build(project, prefix):
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DTL_INSTRUCTION_SETS=avx2", "-GNinja"]
    flags = [f"-DCMAKE_{language}_FLAGS=-Wall -Wextra -Werror" for language in ("C", "CXX")]
    run("cmake", "-S", project, "-B", f"{project}/build", *options, *flags)
    run("cmake", "--build", f"{project}/build")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    if "TL_PREFIX" in os.environ:
        return Path(os.environ["TL_PREFIX"])
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved hère")


@pytest.fixture
def host(host, prefix):
    host.program = prefix / "bin/tl-host"
    return host


def test_it_runs_and_names_no_folder_of_its_build(host, prefix):
    np.testing.assert_allclose(host.arrays("x @ relu(x)", "x=[-1, 0.5, 2]")["out"], 4.25)
    assert str(prefix) in host("list")
    files = [prefix / "bin/tl-host", *prefix.glob("lib/cmake/tl/*"), *prefix.glob("lib/tl/*/*")]
    assert [path for path in files if bytes(BUILD) in path.read_bytes()] == []


@pytest.mark.parametrize(
    ("kind", "out", "gradient"),
    [
        ("formula", X / (1 + np.exp(-X)), (1 + (1 + X) * np.exp(-X)) / (1 + np.exp(-X)) ** 2),
        ("custom", np.cumsum(X), [3, 2, 1]),
        ("c", X * abs(X), 2 * abs(X)),
    ],
)
def test_a_new_project_builds_and_passes_check(host, prefix, kind, out, gradient):
    host("new", "acme", "--kind", kind)
    assert "acme(x)" in Path("acme/README.md").read_text()
    build("acme", prefix)
    shutil.move("acme/build/plugins", "shipped")
    shutil.rmtree("acme")
    assert host("check", "shipped").endswith("findings: 0\n")
    got = host.arrays("acme(x)", "x=[-1, 0.5, 2]", "--grad", "x", "--plugins", "shipped")
    np.testing.assert_allclose(got["out"], out, rtol=1e-6)
    np.testing.assert_allclose(got["grad_x"], gradient, rtol=1e-6)


def test_new_overwrites_nothing_and_refuses_a_bad_name(host):
    Path("mine").mkdir()
    Path("mine/README.md").write_text("precious")
    assert "already exists" in host.refusal("new", "mine")
    assert Path("mine/README.md").read_text() == "precious"
    assert "cannot name a plugin" in host.refusal("new", 'a") #')
    assert "is taken" in host.refusal("new", "relu")
    assert os.listdir() == ["mine"]


def test_the_links_of_its_manual_lead_somewhere(prefix):
    pages = list(prefix.glob("share/doc/tl/**/*.md"))
    assert len(pages) > 10
    for page in pages:
        for link in re.findall(
            r"\]\((?!https:|#)([^)#\s]+)", re.sub(r"(?s)```.*?```", "", page.read_text())
        ):
            assert (page.parent / link).exists(), f"{page.name}: {link}"


def test_a_data_file_cannot_take_the_manifests_name(host, prefix, capfd):
    host("new", "acme", "--kind", "c")
    Path("acme/acme.json").write_text("[1, 2]")
    lists = Path("acme/CMakeLists.txt")
    lists.write_text(lists.read_text().replace("SCALAR", "SCALAR FILES acme.json"))
    with pytest.raises(subprocess.CalledProcessError):
        build("acme", prefix)
    assert "has the name of a manifest" in " ".join(capfd.readouterr().err.split())


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on the PATH")
def test_a_plugin_with_cuda_kernels_builds_and_passes_check(host, prefix):
    build(shutil.copytree(ROOT / "examples/rms_norm", "norms"), prefix)
    assert host("check", "norms/build/plugins").endswith("findings: 0\n")


def test_a_program_embeds_it(host, prefix):
    shutil.copytree(ROOT / "examples/standalone", "project/standalone")
    for name in ("embed.cpp", "snake.cpp"):
        shutil.copy(ROOT / "examples" / name, "project")
    build("project/standalone", prefix)
    text = subprocess.check_output(["build/embed"], cwd="project/standalone", text=True)
    # From PyTorch, in float64.
    assert float(re.search(r"loss = tensor\((.*?),", text)[1]) == pytest.approx(4.56209837, 1e-6)
