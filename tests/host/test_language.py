import numpy as np
import pytest


@pytest.mark.parametrize(
    "program",
    [
        "x + y * 2 - x / y",
        "-x * -y",
        "-x ** 2",
        "2 ** -y ** 2",
        "x - y - 1",
        "x / y / 3",
        "(x + y) % 2 * 3",
        "x * (1 / 3) + .5e1 + 2.",
        "+x - -1",
        "x * 0.1",
    ],
)
def test_precedence_is_pythons(host, program):
    x, y = np.array([1.5, 4.0]), np.array([0.5, 3.0])
    np.savez("in.npz", x=x, y=y)
    np.testing.assert_allclose(host.arrays(program, "in.npz")["out"], eval(program), rtol=1e-15)


@pytest.mark.parametrize(
    ("program", "value", "want"),
    [
        ("x", "[[1, 2], [3, 4]]", np.float32([[1, 2], [3, 4]])),
        ("x", "[[], []]", np.zeros((2, 0), np.float32)),
        ("x", "[true, false]", np.array([True, False])),
        ("x", "[NaN, -Infinity, inf, 1e999]", np.float32([np.nan, -np.inf, np.inf, np.inf])),
        ("x", "[1+2j, -3j, 4]", np.complex64([1 + 2j, -3j, 4])),
        ("x", "18446744073709551615:uint64", np.uint64(2**64 - 1)),
        ("x + -9223372036854775808", "1:int64", np.int64(1 - 2**63)),
        ("x * (2 ** 53 + 1)", "1:int64", np.int64(2**53 + 1)),
        ("x * sqrt(2)", "1:float64", np.sqrt(2)),
        ("x * where(greater(x, 1), 0.1, 0)", "2:float64", np.float64(0.2)),
        ("cast(0.1, to='float64')", "0", np.float64(0.1)),
        ("cast(9007199254740993, to='int64')", "0", np.int64(2**53 + 1)),
        ("equal(16777217, 16777216)", "0", np.False_),
        ("sum(`x`, axes=None)", "[1, 2]", np.float32(3)),
        ("1 / x", "-0.0", np.float32(-np.inf)),
        ("clip(x, hi=2 * x - 1)", "[0, 5]", np.float32([-1, 5])),
        ("clip(x, none, 1)", "[0, 5]", np.float32([0, 1])),
        ("reduce.sum(x, axes=[-1], keepdims=true,)", "[[1, 2]]", np.float32([[3]])),
        ("sum(x, axes=[])", "[1, 2]", np.float32([1, 2])),
        ("cast(x, to='int8')", "1.5", np.int8(1)),
        ("k = 1 / 4; leaky_relu(x, alpha=k);", "-8", np.float32(-2)),
        ("é = x + 1\r\nb = mul(é,\n é)\n", "2", np.float32(9)),
        ("x" + " + x" * 20000, "1", np.float32(20001)),
    ],
    ids=lambda value: str(value)[:30],
)
def test_programs_and_values(host, program, value, want):
    got = host.arrays(program, f"x={value}")["out"]
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    np.testing.assert_array_equal(got, want)


def test_numbers_take_the_float_dtype_of_the_files(host):
    np.savez("in.npz", x=np.float16([1]), unused=np.float64([1]), labels=np.int64([1]))
    assert host.arrays("x * w * exp(0)", "in.npz", "w=2")["out"].dtype == np.float16
    assert host.arrays("where(greater(x, 0), 1, 0)", "in.npz")["out"].dtype == np.float16
    assert host.arrays("x", "in.npz", "x=0.1")["out"] == 0.1
    np.save("z.npy", np.complex128(2j))
    assert host.arrays("imag(z * v) * w", "z.npy", "w=0.1", "v=1+0j")["out"] == 0.2


def test_gradients_of_steps_and_unused_inputs(host):
    got = host.arrays("h = x; sum(h * h * x)", "x=[1, 2]", "z=[7]", "--grad", "h,x", "--grad", "z")
    assert {name: array.tolist() for name, array in got.items()} == {
        "out": 9,
        "grad_h": [2, 8],
        "grad_x": [3, 12],
        "grad_z": [0],
    }
    assert host.arrays("y", "x=1", "y=2", "--grad", "x")["grad_x"] == 0


@pytest.mark.parametrize(("cotangent", "want"), [("[2, 3]", [4, 6]), ("-1", [-2, -2])])
def test_cotangent(host, cotangent, want):
    got = host.arrays("2 * x", "x=[0, 0]:float64", "--grad", "x", "--cotangent", cotangent)
    assert got["grad_x"].tolist() == want


def test_a_syntax_error_points_at_its_column(host):
    assert host.refusal("run", "é + * 2") == (
        "tl-host: column 5: expected a name, a number or '(', but found '*'\n  é + * 2\n      ^\n"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([""], "column 1: expected a name"),
        (["exp(1"], "column 6: expected ',' or ')', but found the end"),
        (["1 2"], "column 3: expected an operator"),
        (["-1 2"], "column 4: expected an operator"),
        (["a = 1\n2x"], "line 2, column 1: this is not a number"),
        (["x == 2"], "comparisons are calls"),
        (["1; 2"], "only the last step"),
        (["a = 1; a = 2; a"], "'a' is already in use"),
        (["cast(1, to='int8)"], "no closing quote"),
        (["cast(1, to=int8)"], "written in quotes"),
        (["(" * 5000], "nested more than 200 deep"),
        (["1 + msih(1)"], "column 5: there is no op named 'msih'; did you mean 'mish'?"),
        (["elu(1, alpah=2)"], "did you mean 'alpha'?"),
        (["sum(1, [0])"], "attributes are given by name"),
        (["clip(lo=1, 2)"], "cannot follow a named one"),
        (["exp([1])"], "must be a tensor or a number"),
        (["imgaes", "images=1"], "did you mean 'images'?"),
        (["x"], "give it one with x=VALUE"),
        (["x", "x=1", "x=2"], "given twice"),
        (["x", "x=[[1], [2, 3]]"], "same length"),
        (["x", "x=[1, [2]]"], "same depth"),
        (["x", "x=" + "[" * 5000], "limit of 64"),
        (["x", "x=1.5:int8"], "does not fit int8"),
        (["x", "x=-9223372036854775809:int64"], "does not fit int64"),
        (["x", "x=data.csv"], "neither a number"),
        (["x", "x=absent.npy"], "cannot read absent.npy: No such file"),
        (["x", "x=1", "--grad", "y"], "no input or step named 'y'"),
        (["x", "x=1:int8", "--grad", "x"], "'x' is int8"),
        (["x", "x=[1, 2]", "--grad", "x", "--cotangent", "[1]"], "(1,), but the output is"),
        (["x", "x=1", "--device", "tpu"], "no device 'tpu'"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(host, arguments, message):
    assert message in host.refusal("run", *arguments)


def test_convert_allows_what_numpy_calls_safe(host):
    names = [np.dtype(code).name for code in "?bhiqBHIQefdFD"]
    for source in names:
        safe = [name for name in names if np.can_cast(source, name, "safe")]
        steps = "".join(f"to_{name} = convert(x, to='{name}'); " for name in safe)
        host("run", steps + "x", f"x=1:{source}")
        for name in set(names) - set(safe):
            assert "use cast" in host.refusal("run", f"convert(x, to='{name}')", f"x=1:{source}")
