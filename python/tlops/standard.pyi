# Made by `python -m tlops --stubs`.
# ruff: noqa: E501
# fmt: off

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from numpy.typing import DTypeLike

class Ops:
    def __getitem__(self, name: str) -> Callable[..., Any]: ...
    def __getattr__(self, name: str) -> Callable[..., Any]: ...
    def __contains__(self, name: str) -> bool: ...
    def __iter__(self) -> Iterator[str]: ...
    def abs(self, x: Any) -> Any:
        'abs(x)\n\n|x|; real for a complex x'
    def add(self, a: Any, b: Any) -> Any:
        'add(a, b)\n\na + b'
    def argmax(self, x: Any, *, axis: int = ..., keepdims: bool = ...) -> Any:
        'argmax(x, axis=none, keepdims=false)\n\nthe index of the first maximum or NaN along the axis, or in flattened x'
    def bmm(self, a: Any, b: Any) -> Any:
        'bmm(a, b)\n\nthe products of two equal batches of matrices, each of rank 3'
    def broadcast_in_dim(self, x: Any, *, shape: int | Sequence[int], dims: int | Sequence[int]) -> Any:
        'broadcast_in_dim(x, shape=<ints>, dims=<ints>)\n\nx repeated to fill the shape, with its axis i as axis dims[i]'
    def cast(self, x: Any, *, to: str | DTypeLike) -> Any:
        'cast(x, to=<string>)\n\nx in another dtype, rounded once; float to integer truncates and saturates'
    def ceil(self, x: Any) -> Any:
        'ceil(x)\n\nthe least integer not below x'
    def clip(self, x: Any, lo: Any = ..., hi: Any = ...) -> Any:
        'clip(x, lo=-inf, hi=inf)\n\nx, raised to lo and then lowered to hi'
    def concatenate(self, *parts: Any, axis: int = ...) -> Any:
        'concatenate(parts..., axis=0)\n\nthe parts joined along an axis; their other extents must agree'
    def conj(self, x: Any) -> Any:
        'conj(x)\n\ncomplex conjugate'
    def convert(self, x: Any, *, to: str | DTypeLike) -> Any:
        'convert(x, to=<string>)\n\na cast that NumPy calls safe'
    def cos(self, x: Any) -> Any:
        'cos(x)\n\ncosine of radians'
    def cumsum(self, x: Any, *, axis: int = ...) -> Any:
        'cumsum(x, axis=none)\n\nthe running sums along the axis, or of the flattened tensor'
    def detach(self, x: Any) -> Any:
        'detach(x)\n\nx as a constant: no gradient passes'
    def div(self, a: Any, b: Any) -> Any:
        'div(a, b)\n\na / b; integers truncate'
    def dot_general(self, lhs: Any, rhs: Any, *, lhs_contracting: int | Sequence[int], rhs_contracting: int | Sequence[int], lhs_batch: int | Sequence[int] = ..., rhs_batch: int | Sequence[int] = ..., conj_lhs: bool = ..., conj_rhs: bool = ...) -> Any:
        "dot_general(lhs, rhs, lhs_contracting=<ints>, rhs_contracting=<ints>, lhs_batch=[], rhs_batch=[], conj_lhs=false, conj_rhs=false)\n\na product summed over paired axes; the result's are batch, lhs's, rhs's"
    def dynamic_slice(self, x: Any, starts: Any, *, sizes: int | Sequence[int]) -> Any:
        'dynamic_slice(x, starts, sizes=<ints>)\n\nthe slice of x with these sizes at the starts, which are clamped so that it fits'
    def dynamic_update_slice(self, x: Any, update: Any, starts: Any) -> Any:
        'dynamic_update_slice(x, update, starts)\n\nx with the update written at the starts, which are clamped so that it fits'
    def elu(self, x: Any, *, alpha: float = ...) -> Any:
        'elu(x, alpha=1.0)\n\nx above 0, else alpha (e^x - 1)'
    def embed_diag(self, x: Any, *, axis_a: int = ..., axis_b: int = ...) -> Any:
        "embed_diag(x, axis_a=0, axis_b=1)\n\nx's axis_a as a diagonal among zeros, with a new axis at the result's axis_b"
    def equal(self, a: Any, b: Any) -> Any:
        'equal(a, b)\n\na == b'
    def erf(self, x: Any) -> Any:
        'erf(x)\n\nerror function'
    def exp(self, x: Any) -> Any:
        'exp(x)\n\ne^x'
    def expm1(self, x: Any) -> Any:
        'expm1(x)\n\ne^x - 1, accurate near 0'
    def extract_diag(self, x: Any, *, axis_a: int = ..., axis_b: int = ...) -> Any:
        'extract_diag(x, axis_a=0, axis_b=1)\n\nthe diagonal of two axes, left at the lower of them'
    def floor(self, x: Any) -> Any:
        'floor(x)\n\nthe greatest integer not above x'
    def fma(self, a: Any, b: Any, c: Any) -> Any:
        'fma(a, b, c)\n\na * b + c, rounded once'
    def gather(self, x: Any, indices: Any, *, offset_dims: int | Sequence[int], collapsed_slice_dims: int | Sequence[int], start_index_map: int | Sequence[int], index_vector_dim: int = ..., slice_sizes: int | Sequence[int]) -> Any:
        'gather(x, indices, offset_dims=<ints>, collapsed_slice_dims=<ints>, start_index_map=<ints>, index_vector_dim=-1, slice_sizes=<ints>)\n\nslices of x at the indices, as in StableHLO; starts are clamped'
    def gelu(self, x: Any) -> Any:
        'gelu(x)\n\nx (1 + tanh(sqrt(2/pi) (x + 0.044715 x^3))) / 2'
    def gelu_erf(self, x: Any) -> Any:
        'gelu_erf(x)\n\nx (1 + erf(x / sqrt(2))) / 2'
    def greater(self, a: Any, b: Any) -> Any:
        'greater(a, b)\n\na > b'
    def greater_equal(self, a: Any, b: Any) -> Any:
        'greater_equal(a, b)\n\na >= b'
    def hard_sigmoid(self, x: Any, *, alpha: float = ..., beta: float = ...) -> Any:
        'hard_sigmoid(x, alpha=0.16666666666666666, beta=0.5)\n\nclip(alpha x + beta, 0, 1)'
    def hard_swish(self, x: Any) -> Any:
        'hard_swish(x)\n\nx clip(x / 6 + 1/2, 0, 1)'
    def imag(self, x: Any) -> Any:
        'imag(x)\n\nimaginary part'
    def isfinite(self, x: Any) -> Any:
        'isfinite(x)\n\nwhether x is neither infinite nor NaN'
    def isnan(self, x: Any) -> Any:
        'isnan(x)\n\nwhether x is NaN'
    def leaky_relu(self, x: Any, *, alpha: float = ...) -> Any:
        'leaky_relu(x, alpha=0.01)\n\nx above 0, else alpha x'
    def less(self, a: Any, b: Any) -> Any:
        'less(a, b)\n\na < b'
    def less_equal(self, a: Any, b: Any) -> Any:
        'less_equal(a, b)\n\na <= b'
    def log(self, x: Any) -> Any:
        'log(x)\n\nnatural logarithm'
    def log1p(self, x: Any) -> Any:
        'log1p(x)\n\nlog(1 + x), accurate near 0'
    def log_softmax(self, x: Any, *, axis: int = ...) -> Any:
        'log_softmax(x, axis=-1)\n\nx - log(sum(e^x)) along the axis'
    def logical_and(self, a: Any, b: Any) -> Any:
        'logical_and(a, b)\n\nwhether both are not zero'
    def logical_not(self, x: Any) -> Any:
        'logical_not(x)\n\nwhether x is zero'
    def logical_or(self, a: Any, b: Any) -> Any:
        'logical_or(a, b)\n\nwhether either is not zero'
    def matmul(self, a: Any, b: Any) -> Any:
        'matmul(a, b)\n\na @ b as in NumPy: vectors, matrices, and batches that broadcast'
    def max(self, x: Any, *, axes: int | Sequence[int] = ..., keepdims: bool = ...) -> Any:
        'max(x, axes=none, keepdims=false)\n\nthe maximum over the axes, or over all; NaN if any is'
    def maximum(self, a: Any, b: Any) -> Any:
        'maximum(a, b)\n\nthe larger; NaN if either is'
    def mean(self, x: Any, *, axes: int | Sequence[int] = ..., keepdims: bool = ...) -> Any:
        'mean(x, axes=none, keepdims=false)\n\nthe mean over the axes, or over all'
    def min(self, x: Any, *, axes: int | Sequence[int] = ..., keepdims: bool = ...) -> Any:
        'min(x, axes=none, keepdims=false)\n\nthe minimum over the axes, or over all; NaN if any is'
    def minimum(self, a: Any, b: Any) -> Any:
        'minimum(a, b)\n\nthe smaller; NaN if either is'
    def mish(self, x: Any) -> Any:
        'mish(x)\n\nx tanh(softplus(x))'
    def mul(self, a: Any, b: Any) -> Any:
        'mul(a, b)\n\na * b'
    def neg(self, x: Any) -> Any:
        'neg(x)\n\n-x'
    def not_equal(self, a: Any, b: Any) -> Any:
        'not_equal(a, b)\n\na != b'
    def pad(self, x: Any, value: Any = ..., *, low: int | Sequence[int], high: int | Sequence[int], interior: int | Sequence[int] = ...) -> Any:
        'pad(x, value=0, low=<ints>, high=<ints>, interior=[])\n\nx with the value before, after and between its elements; a negative end crops'
    def pow(self, a: Any, b: Any) -> Any:
        'pow(a, b)\n\na to the power b'
    def prod(self, x: Any, *, axes: int | Sequence[int] = ..., keepdims: bool = ...) -> Any:
        'prod(x, axes=none, keepdims=false)\n\nthe product over the axes, or over all'
    def real(self, x: Any) -> Any:
        'real(x)\n\nreal part'
    def reciprocal(self, x: Any) -> Any:
        'reciprocal(x)\n\n1 / x'
    def relu(self, x: Any) -> Any:
        'relu(x)\n\nmax(x, 0)'
    def rem(self, a: Any, b: Any) -> Any:
        "rem(a, b)\n\nthe remainder of a / b, with a's sign"
    def reshape(self, x: Any, *, shape: int | Sequence[int]) -> Any:
        "reshape(x, shape=<ints>)\n\nx's elements in another shape, of which one extent may be -1"
    def reverse(self, x: Any, *, axes: int | Sequence[int] = ...) -> Any:
        'reverse(x, axes=none)\n\nx backwards along the axes, or along all'
    def round(self, x: Any) -> Any:
        'round(x)\n\nthe nearest integer; halves go to the even one'
    def scatter(self, x: Any, indices: Any, updates: Any, *, update_window_dims: int | Sequence[int], inserted_window_dims: int | Sequence[int], scatter_dims_to_operand_dims: int | Sequence[int], index_vector_dim: int = ..., combine: str | DTypeLike = ...) -> Any:
        'scatter(x, indices, updates, update_window_dims=<ints>, inserted_window_dims=<ints>, scatter_dims_to_operand_dims=<ints>, index_vector_dim=-1, combine="add")\n\nx with updates combined in, as in StableHLO, by add, replace, mul, min or max'
    def selu(self, x: Any, *, alpha: float = ..., gamma: float = ...) -> Any:
        'selu(x, alpha=1.6732632423543772, gamma=1.0507009873554805)\n\ngamma elu(x, alpha)'
    def sigmoid(self, x: Any) -> Any:
        'sigmoid(x)\n\n1 / (1 + e^-x)'
    def sign(self, x: Any) -> Any:
        'sign(x)\n\nx / |x|, and 0 at 0'
    def sin(self, x: Any) -> Any:
        'sin(x)\n\nsine of radians'
    def slice(self, x: Any, *, starts: int | Sequence[int], limits: int | Sequence[int], strides: int | Sequence[int] = ...) -> Any:
        'slice(x, starts=<ints>, limits=<ints>, strides=[])\n\nx[start:limit:stride] on each axis; the strides default to 1'
    def softmax(self, x: Any, *, axis: int = ...) -> Any:
        'softmax(x, axis=-1)\n\ne^x / sum(e^x) along the axis'
    def softplus(self, x: Any) -> Any:
        'softplus(x)\n\nlog(1 + e^x)'
    def sqrt(self, x: Any) -> Any:
        'sqrt(x)\n\nsquare root'
    def squeeze(self, x: Any, *, axes: int | Sequence[int] = ...) -> Any:
        'squeeze(x, axes=none)\n\nx without these axes of extent 1, or without all such'
    def stack(self, *parts: Any, axis: int = ...) -> Any:
        'stack(parts..., axis=0)\n\nthe parts, all of one shape, joined along a new axis'
    def sub(self, a: Any, b: Any) -> Any:
        'sub(a, b)\n\na - b'
    def sum(self, x: Any, *, axes: int | Sequence[int] = ..., keepdims: bool = ...) -> Any:
        'sum(x, axes=none, keepdims=false)\n\nthe sum over the axes, or over all'
    def sum_squares(self, x: Any, *, axes: int | Sequence[int] = ..., keepdims: bool = ...) -> Any:
        'sum_squares(x, axes=none, keepdims=false)\n\nthe sum of x * x over the axes, or over all'
    def swish(self, x: Any) -> Any:
        'swish(x)\n\nx sigmoid(x), also called SiLU'
    def take(self, x: Any, indices: Any, *, axis: int = ...) -> Any:
        "take(x, indices, axis=0)\n\nx's slices at the indices along an axis; negative ones count from the end"
    def tanh(self, x: Any) -> Any:
        'tanh(x)\n\nhyperbolic tangent'
    def transpose(self, x: Any, *, perm: int | Sequence[int] = ...) -> Any:
        'transpose(x, perm=none)\n\nx with axis perm[i] as axis i, or with its axes in reverse'
    def tril(self, x: Any, *, k: int = ...) -> Any:
        'tril(x, k=0)\n\nx with zeros above the k-th diagonal of its last two axes'
    def triu(self, x: Any, *, k: int = ...) -> Any:
        'triu(x, k=0)\n\nx with zeros below the k-th diagonal of its last two axes'
    def unsqueeze(self, x: Any, *, axes: int | Sequence[int]) -> Any:
        'unsqueeze(x, axes=<ints>)\n\nx with new axes of extent 1, numbered as in the result'
    def where(self, cond: Any, a: Any, b: Any) -> Any:
        'where(cond, a, b)\n\na where cond is true, else b'
