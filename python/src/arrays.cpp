#include "arrays.hpp"

#include <nanobind/stl/string.h>
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <complex>
#include <tl/tape.hpp>

#include "dlpack.hpp"

namespace tlops {
namespace {

using tl::DType;
using tl::ErrorKind;

// NumPy's own interface is used for its arrays, since DLPack takes longer than a small op.
struct ElementType {
  char numpy_kind;
  int numpy_number;
  std::uint8_t dlpack_code;
};
constexpr std::array<ElementType, tl::dtype_count> element_types{{{'b', NPY_BOOL, 6},
                                                                  {'i', NPY_INT8, 0},
                                                                  {'i', NPY_INT16, 0},
                                                                  {'i', NPY_INT32, 0},
                                                                  {'i', NPY_INT64, 0},
                                                                  {'u', NPY_UINT8, 1},
                                                                  {'u', NPY_UINT16, 1},
                                                                  {'u', NPY_UINT32, 1},
                                                                  {'u', NPY_UINT64, 1},
                                                                  {'f', NPY_FLOAT16, 2},
                                                                  {0, NPY_NOTYPE, 4},
                                                                  {'f', NPY_FLOAT32, 2},
                                                                  {'f', NPY_FLOAT64, 2},
                                                                  {'c', NPY_COMPLEX64, 5},
                                                                  {'c', NPY_COMPLEX128, 5}}};

const ElementType& element_type(DType dtype) {
  return element_types.at(static_cast<std::size_t>(dtype));
}

template <class Field>
std::optional<DType> find_dtype(Field ElementType::* field, Field value, std::int64_t size) {
  const auto* found = std::ranges::find_if(tl::every_dtype, [&](DType dtype) {
    return element_type(dtype).*field == value && tl::size_of(dtype) == size;
  });
  return found != tl::every_dtype.end() ? std::optional(*found) : std::nullopt;
}

void require_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

bool is_numpy_scalar(nb::handle object) {
  return PyArray_IsScalar(object.ptr(), Number) || PyArray_IsScalar(object.ptr(), Bool);
}

/// Any byte but 0 is true to NumPy and PyTorch, and tl's kernels need it to be 1.
tl::Tensor as_bools(const tl::Tensor& bytes) {
  return tl::no_grad([&] { return tl::Tensor(tl::copy_as(bytes, DType::boolean)); });
}

bool has_only_zeros_and_ones(const tl::Tensor& bytes) {
  // The whole storage, unless it has gaps.
  const bool has_gaps = std::cmp_greater(bytes.handle()->view.storage_bytes, bytes.numel());
  const tl::Tensor dense = has_gaps ? bytes.contiguous() : bytes;
  const tl_view& view = dense.handle()->view;
  std::uint8_t bits = 0;
  for (const std::uint8_t byte :
       std::span(static_cast<const std::uint8_t*>(view.data), view.storage_bytes))
    bits |= byte;
  return bits <= 1;
}

/// A subclass may keep a mask beside the elements.
void refuse_masked(nb::handle array) {
  if (PyArray_CheckExact(array.ptr()) || !nb::hasattr(array, "_mask") ||
      !nb::cast<bool>(nb::module_::import_("numpy.ma").attr("is_masked")(array))) {
    return;
  }
  throw nb::type_error(
      "tl has no masks, and this array has masked elements; pass its filled(value) or "
      "compressed()");
}

tl::Tensor import_numpy(const tl::Registry& registry, nb::handle object) {
  refuse_masked(object);
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  const std::int64_t size = PyArray_ITEMSIZE(array);
  const auto dtype = find_dtype(&ElementType::numpy_kind, PyArray_DESCR(array)->kind, size);
  if (!dtype) {
    const nb::object given = object.attr("dtype");
    tl::fail(ErrorKind::dtype, "tl has no dtype for NumPy's ", nb::str(given).c_str());
  }
  const std::size_t rank = PyArray_NDIM(array);
  std::array<std::int64_t, TL_MAX_RANK> strides;
  bool is_usable = PyArray_ISALIGNED(array) && PyArray_ISNOTSWAPPED(array);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    strides[axis] = PyArray_STRIDES(array)[axis] / size;
    is_usable = is_usable && strides[axis] * size == PyArray_STRIDES(array)[axis];
  }
  if (!is_usable)
    return import_numpy(registry, object.attr("astype")(std::string(to_string(*dtype)), "C"));
  return wrap_array(registry, PyArray_DATA(array), *dtype, {PyArray_DIMS(array), rank},
                    {strides.data(), rank},
                    std::make_shared<Owner>(object, !PyArray_ISWRITEABLE(array)), tl::cpu);
}

tl::Value import_integer(nb::handle object) {
  const nb::int_ number(object);
  if (std::int64_t narrow = 0; nb::try_cast(number, narrow)) return narrow;
  if (std::uint64_t large = 0; nb::try_cast(number, large)) return large;
  return nb::cast<double>(nb::float_(number));
}

tl::Value import_list(nb::handle items) {
  const nb::tuple list(items);
  tl::Shape integers;
  std::vector<double> reals;
  for (const nb::handle item : list) {
    if (std::int64_t integer = 0; PyIndex_Check(item.ptr()) != 0 && nb::try_cast(item, integer))
      integers.push_back(integer);
    if (!nb::try_cast(item, reals.emplace_back())) {
      tl::fail(ErrorKind::argument,
               "a list may hold only numbers; make it an array, or unpack it with *");
    }
  }
  return integers.size() == reals.size() ? tl::Value(std::move(integers))
                                         : tl::Value(std::move(reals));
}

}  // namespace

Owner::Owner(nb::handle kept, bool read_only) : object(kept.inc_ref()), is_read_only(read_only) {}

Owner::~Owner() {
  with_gil([&] { object.dec_ref(); });
}

std::optional<DType> dtype_from_dlpack(std::uint8_t code, int bits) {
  return bits % 8 == 0 ? find_dtype(&ElementType::dlpack_code, code, bits / 8) : std::nullopt;
}

tl::Tensor wrap_array(const tl::Registry& registry, const void* first, DType dtype, tl::Dims shape,
                      tl::Dims strides, std::shared_ptr<const Owner> owner,
                      const tl::Device& device) {
  if (dtype == DType::boolean) {
    const tl::Tensor bytes = registry.wrap(first, DType::uint8, shape, strides, owner, device);
    // Looking on a device would mean waiting for it, so those are always converted.
    if (device != tl::cpu || !has_only_zeros_and_ones(bytes)) return as_bools(bytes);
  }
  return registry.wrap(first, dtype, shape, strides, std::move(owner), device);
}

tl::Tensor import_tensor(tl::Registry& registry, nb::handle object) {
  require_numpy();
  if (PyArray_Check(object.ptr())) return import_numpy(registry, object);
  if (nb::isinstance<tl::Tensor>(object)) return nb::cast<tl::Tensor>(object);
  return nb::hasattr(object, "__dlpack__") ? import_dlpack(registry, object) : tl::Tensor();
}

tl::Value import_value(tl::Registry& registry, nb::handle object) {
  PyObject* raw = object.ptr();
  if (object.is_none()) return std::nullopt;
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyFloat_Check(raw)) return PyFloat_AsDouble(raw);
  if (PyLong_Check(raw)) return import_integer(object);
  if (PyComplex_Check(raw))
    return std::complex(PyComplex_RealAsDouble(raw), PyComplex_ImagAsDouble(raw));
  if (PyUnicode_Check(raw)) return nb::cast<std::string>(object);
  if (PyList_Check(raw) || PyTuple_Check(raw)) return import_list(object);
  require_numpy();
  if (PyType_Check(raw) || PyArray_DescrCheck(raw)) {
    return nb::cast<std::string>(nb::module_::import_("numpy").attr("dtype")(object).attr("name"));
  }
  if (is_numpy_scalar(object)) {
    // A long double's item is itself.
    const nb::object item = object.attr("item")();
    if (!item.type().is(object.type())) return import_value(registry, item);
  }
  if (tl::Tensor tensor = import_tensor(registry, object); tensor.defined()) return tensor;
  tl::fail(ErrorKind::argument, "expected an array, a number, a string or a list of numbers; got ",
           nb::inst_name(object).c_str());
}

tl::Tensor import_scalar(const tl::Registry& registry, nb::handle object) {
  require_numpy();
  if (!is_numpy_scalar(object)) return {};
  return import_numpy(registry, object.attr("__array__")());
}

nb::object export_tensor(tl::Tensor tensor) {
  if (!tensor.is_on_cpu() || tensor.dtype() == DType::bfloat16) return nb::cast(std::move(tensor));
  require_numpy();
  const int flags = tl::is_exclusive(tensor) ? NPY_ARRAY_WRITEABLE : 0;
  std::array<npy_intp, TL_MAX_RANK> strides;
  std::ranges::transform(tensor.strides(), strides.begin(),
                         [&](std::int64_t stride) { return stride * tl::size_of(tensor.dtype()); });
  nb::object array =
      nb::steal(PyArray_New(&PyArray_Type, tensor.shape().rank(), tensor.shape().data(),
                            element_type(tensor.dtype()).numpy_number, strides.data(),
                            const_cast<void*>(tensor.bytes()), 0, flags, nullptr));
  if (!array) throw nb::python_error();
  nb::capsule owner(tensor.release(), [](void* handle) noexcept {
    tl::Tensor::adopt(static_cast<tl_tensor*>(handle));
  });
  PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(array.ptr()), owner.release().ptr());
  return array;
}

tl::Tensor made_exclusive(tl::Tensor tensor) {
  if (tl::is_exclusive(tensor)) return tensor;
  return tl::no_grad([&] { return tl::Tensor(tl::copy_as(tensor, tensor.dtype())); });
}

}  // namespace tlops
