"""`tl-host check`, on sound plugins and on those of tests/faults."""

import json
import shutil
import subprocess

import pytest
from conftest import BUILD, only_release

FAULTS = BUILD / "tests/faults"
VAULT = ["--plugins", BUILD / "tests/devices/plugins"]


def check(host, *arguments):
    done = host.start("check", *arguments, "--json")
    report = json.loads(done.stdout)
    assert done.returncode == (1 if report["findings"] else 0)
    return report


def assert_finds(host, subject, kind, words, *arguments):
    (finding,) = check(host, *arguments)["findings"]
    assert (finding["subject"], finding["check"]) == (subject, kind)
    assert words in finding["message"]
    again = subprocess.run(finding["command"], shell=True, capture_output=True, text=True)
    if kind != "crash":
        assert again.returncode == 1
        assert f"{kind}: " in again.stdout + again.stderr
    else:
        assert "findings:" not in again.stdout


@only_release
@pytest.mark.parametrize("folder", ["plugins", "examples/plugins"])
def test_what_tl_ships_passes(host, folder):
    report = check(host, BUILD / folder)
    assert report["findings"] == []
    listed = json.loads(
        host("--no-standard-plugins", "--plugins", BUILD / folder, "list", "--json")
    )
    assert set(report["ops"]) == {f"{op['plugin']}.{op['name']}" for op in listed["ops"]}


@pytest.mark.parametrize("name", ["sound", "surrogate", "impure", "kinked", "sampled"])
def test_what_is_declared_is_no_fault(host, name):
    report = check(host, FAULTS / name, "--only", f"{name}.general")
    assert report["findings"] == []
    assert report["cases"] > 0


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("inference", "inference", "(24,), but was inferred to be float32 (2, 3, 4)"),
        ("error", "error", "it is too odd"),
        ("gradient", "gradient", "but finite differences give"),
        ("nan_gradient", "gradient", "nan, but finite differences give"),
        ("large_gradient", "gradient", "x (2011,)"),
        ("masked_gradient", "gradient", "but finite differences give"),
        ("optional", "crash", "x (3, 4): the process"),
        ("forgotten_dtype", "samples", "it declares float64, but refused every such call"),
        ("nan_index", "crash", "with NaN"),
        ("short_input", "unwritten", "x (3, 4), bias (2, 4)"),
        ("failed_backward", "gradient", "not written yet"),
        ("strides", "strides", "with strided inputs"),
        ("scalar", "crash", "x ()"),
        ("empty", "crash", "x (0,)"),
        ("overrun", "overrun", "past the end"),
        ("underrun", "overrun", "before the start"),
        ("unwritten", "unwritten", "leaves an element unwritten"),
        ("inputs", "inputs", "x[2, 3] is 0"),
        ("repeat", "repeat", "on a second run"),
        ("shared_buffer", "threads", "while other threads call it"),
        ("ranges", "threads", "in a registry of four threads"),
        ("leak", "leak", "each call keeps a tensor"),
        ("crash", "crash", "the process "),
        ("quits", "crash", "exited early"),
        ("unguessable", "samples", "give it schema.samples"),
        ("wrong_sample", "samples", "refuses its own sample 0"),
    ],
)
def test_a_fault_of_an_op(host, monkeypatch, name, kind, words):
    if name == "leak":  # or LeakSanitizer would find it too
        monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")
    op = f"{name}.general"
    assert_finds(host, op, kind, words, FAULTS / name, "--only", op)


@only_release
@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("halves_confused", "dtypes", "bfloat16 x (3, 4): out"),
        ("mean_in_float16", "dtypes", "from the same numbers in float32"),
        ("mean_in_bfloat16", "dtypes", "from the same numbers in float32"),
        ("one_dtypes_gradient", "dtypes", "the gradient for x"),
        ("naive_softmax", "overflow", "nan, but"),
        ("naive_softplus", "overflow", "from -120 to 120"),
        ("squared_in_half", "overflow", "float16 x (3, 4), from -500 to 500"),
        ("past_threshold", "gradient", "from -50 to 50"),
        ("past_cap", "gradient", "from -50 to 50"),
        ("one_degree", "gradient", "degree=4"),
        ("static_factor", "state", "as in a new process"),
        ("latest_factor", "state", "between its two passes"),
        ("small_gradient", "dtypes", "the gradient for x"),
        ("cap_behind_flag", "gradient", "caps=true, from -50 to 50"),
        ("optional_cap", "gradient", "cap=0.25"),
    ],
)
def test_a_mistake_with_numbers_or_state(host, name, kind, words):
    op = f"numerical.{name}"
    findings = check(host, FAULTS / "numerical", "--only", op)["findings"]
    (finding,) = [finding for finding in findings if finding["check"] == kind]
    assert words in finding["message"]
    again = subprocess.run(finding["command"], shell=True, capture_output=True, text=True)
    assert (again.returncode, f"{kind}: " in again.stdout) == (1, True)


@only_release
@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("keyed_factor", None),
        ("sawtooth", None),
        ("waves", None),
        ("tangent", None),
        ("layer_norm", None),
        ("attention", None),
        ("gated_in_half", None),
        ("sinc", "where x is exactly 0, out[0, 0] is "),
        ("naive_softmax32", "all is finite nearer to 0"),
    ],
)
def test_jumps_rounding_and_caches_are_no_mistakes(host, name, note):
    report = check(host, FAULTS / "numerical", "--only", f"numerical.{name}")
    assert report["findings"] == []
    assert [note in item["message"] for item in report["notes"]] == ([True] if note else [])


@pytest.mark.parametrize("name", ["hang", "hang_at_exit"])
def test_a_hang(host, name):
    op = f"{name}.general"
    assert_finds(host, op, "hang", "after 1 s", FAULTS / name, "--only", op, "--seconds", "1")


def test_it_says_what_it_did_not_check(host):
    report = check(host, FAULTS / "impure", "--only", "general")
    assert report["ops"] == ["impure.general"]
    assert "impure.general is impure" in report["not_checked"][0]


def test_a_loops_tail(host):
    op = "tail.elementwise"
    assert_finds(host, op, "sizes", "alone", FAULTS / "tail", "--only", op)


def test_an_instruction_set(host):
    widest = json.loads(host("list", "--json"))["devices"][0]["instruction_set"]
    if widest == "baseline" or not list(FAULTS.glob("instruction_set/*.avx2.so")):
        pytest.skip("only one instruction set runs here")
    op = "instruction_set.elementwise"
    assert_finds(host, op, "variants", "on baseline", FAULTS / "instruction_set")


def test_a_device(host):
    op = "device.elementwise"
    assert_finds(host, op, "variants", "on vault", FAULTS / "device", "--only", op, *VAULT)
    assert check(host, FAULTS / "sound", "--only", "sound.elementwise", *VAULT)["findings"] == []


@only_release
@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("exports", "exports", "such as helper"),
        ("dependency", "dependencies", "needs libz.so.1"),
        ("search_path", "dependencies", "looks for libraries in '/home/author/lib'"),
    ],
)
def test_a_fault_of_a_library(host, name, kind, words):
    assert_finds(host, name, kind, words, FAULTS / name)


@only_release
def test_a_library_that_ships_with_the_plugin_is_no_fault(host):
    assert check(host, BUILD / "tests/plugins", "--only", "borrower")["findings"] == []


@only_release
@pytest.mark.parametrize(
    ("old", "new", "subject", "words"),
    [
        ('"outputs": 1', '"outputs": 2', "sound", "they differ at op 'general'"),
        ('"ops"', '"instruction_sets": ["avx2"], "ops"', "sound", "sound.avx2.so is missing"),
        ('"ops":', '"ops"', "", "cannot use the manifest"),
    ],
)
def test_a_fault_of_a_manifest(host, tmp_path, old, new, subject, words):
    folder = shutil.copytree(FAULTS / "sound", tmp_path / "it's $(a) földer")
    manifest = folder / "sound.json"
    manifest.write_text(manifest.read_text().replace(old, new, 1))
    assert_finds(host, subject, "manifest", words, folder)


@only_release
def test_a_crash_stops_no_other_op(host):
    done = host.start("check", FAULTS / "crash")
    assert done.returncode == 1
    assert done.stdout.startswith("crash.general: crash: float32 x (3, 4): the process was killed")
    assert "\n  reproduce: " in done.stdout
    assert "ops: 2, " in done.stdout


def test_a_folder_with_no_plugin_does_not_pass(host):
    assert "there is no plugin manifest in ." in host.refusal("check", ".")
    assert "did you mean" in host.refusal("check", FAULTS / "sound", "--only", "sound.genral")
    assert "not an op of the plugins in" in host.refusal("check", FAULTS / "sound", "--only", "add")
