"""The training examples, on the digits."""

import gzip
import re
import struct
import subprocess

import numpy as np
import pytest
from conftest import BUILD, ROOT

DIGITS = ROOT / "examples/digits.npz"


def start(program, *arguments):
    command = [BUILD / "bin" / program, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)


def accuracy(program, *arguments):
    done = start(program, *arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return float(re.findall(r"test accuracy ([\d.]+)%", done.stdout)[-1])


@pytest.fixture
def idx_folder(tmp_path):
    """The digits as Fashion-MNIST's files: the training part gzipped, and the test part not."""
    with np.load(DIGITS) as digits:
        arrays = {"images": digits["images"].reshape(-1, 8, 8) * 255, "labels": digits["labels"]}
    for kind, array in arrays.items():
        for part, rows, opener in ("train", array[300:], gzip.open), ("t10k", array[:300], open):
            name = f"{part}-{kind}-idx{rows.ndim}-ubyte{'.gz' if part == 'train' else ''}"
            with opener(tmp_path / name, "wb") as file:
                file.write(struct.pack(f">{rows.ndim + 1}I", 0x800 + rows.ndim, *rows.shape))
                file.write(rows.astype(np.uint8).tobytes())
    return tmp_path


def test_the_classifier_learns_with_a_third_partys_activation():
    plugins = BUILD / "examples/plugins"
    arguments = ["--plugins", plugins, DIGITS, "--activation", "snake", "--epochs", "10"]
    assert accuracy("tl-classifier", *arguments) > 90


def test_the_classifier_reads_idx_files(idx_folder):
    assert accuracy("tl-classifier", idx_folder) > 80


def test_the_recurrent_network_learns():
    assert accuracy("tl-recurrent", DIGITS) > 90


def test_the_classifier_names_what_is_wrong(idx_folder):
    def refusal(*arguments):
        done = start("tl-classifier", *arguments)
        assert done.returncode == 1
        return done.stderr

    assert "mish" in refusal(DIGITS, "--activation", "mishh")
    assert "not finite" in refusal(DIGITS, "--activation", "log")
    np.savez(idx_folder / "halves.npz", images=np.ones((6, 4)), labels=np.arange(6) / 2)
    assert "whole numbers" in refusal(idx_folder / "halves.npz")
    assert "cannot open" in refusal(idx_folder / "nowhere")
    images = idx_folder / "train-images-idx3-ubyte.gz"
    images.write_bytes(images.read_bytes()[:5000])
    assert "cut short" in refusal(idx_folder)
