import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("TL_BUILD", ROOT / "build"))
os.environ.pop("XDG_RUNTIME_DIR", None)  # as on a server, where wgpu must start in silence too
only_release = pytest.mark.skipif(
    os.environ.get("TL_BUILD_TYPE", "Release") != "Release",
    reason="it needs an optimised build with no sanitizer",
)


class Host:
    program = BUILD / "bin/tl-host"

    def start(self, *arguments, env=None, **options):
        options.setdefault("stdout", subprocess.PIPE)
        return subprocess.run(
            [self.program, *arguments],
            stderr=subprocess.PIPE,
            text=True,
            timeout=120,
            env=os.environ | {"TL_PLUGIN_PATH": ""} | (env or {}),
            check=False,
            **options,
        )

    def __call__(self, *arguments, **options):
        done = self.start(*arguments, **options)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def arrays(self, *arguments):
        self("run", *arguments, "-o", "out.npz")
        with np.load("out.npz") as archive:
            return dict(archive)

    def run(self, program, arrays, *arguments):
        """Through safetensors, which holds any name, and bfloat16."""
        from safetensors.numpy import load_file, save_file

        save_file(
            {name: np.array(array, order="C") for name, array in arrays.items()}, "in.safetensors"
        )
        self("run", program, "in.safetensors", *arguments, "-o", "out.safetensors")
        return load_file("out.safetensors")

    def refusal(self, *arguments, status=1, **options):
        done = self.start(*arguments, **options)
        assert done.returncode == status, done.stderr
        assert not done.stdout
        return done.stderr


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Host()
