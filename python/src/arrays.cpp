#include "arrays.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <complex>
#include <tl/tape.hpp>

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

std::shared_ptr<const void> keeping(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* kept) { with_gil([&] { Py_DECREF(kept); }); }};
}

tl::Tensor import_numpy(const tl::Registry& registry, nb::handle object) {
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
  return registry.wrap(PyArray_DATA(array), *dtype, {PyArray_DIMS(array), rank},
                       {strides.data(), rank}, keeping(object));
}

using Foreign = nb::ndarray<nb::ro>;

Foreign read_capsule(nb::handle capsule) {
  Foreign array;
  if (!nb::try_cast(capsule, array, false)) {
    tl::fail(ErrorKind::argument, "__dlpack__ gave no capsule that can be read");
  }
  return array;
}

tl::Device device_of(const tl::Registry& registry, const Foreign& array) {
  constexpr int pinned = 3;  // the CPU's memory, as CUDA allocates it
  if (array.device_type() == TL_DEVICE_CPU || array.device_type() == pinned) return tl::cpu;
  if (array.device_type() == TL_DEVICE_CUDA)
    return registry.device("cuda:" + std::to_string(array.device_id()));
  tl::fail(ErrorKind::device, "cannot use an array on DLPack's device type ", array.device_type());
}

tl::Tensor wrap_foreign(const tl::Registry& registry, const Foreign& array,
                        std::shared_ptr<const void> owner) {
  const nb::dlpack::dtype element = array.dtype();
  const auto dtype = find_dtype(&ElementType::dlpack_code, element.code, element.bits / 8);
  if (!dtype || element.lanes != 1) {
    tl::fail(ErrorKind::dtype, "tl has no dtype for DLPack's code ", element.code, " of ",
             element.bits, " bits");
  }
  return registry.wrap(array.data(), *dtype, {array.shape_ptr(), array.ndim()},
                       {array.stride_ptr(), array.ndim()}, std::move(owner),
                       device_of(registry, array));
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

tl::Tensor import_tensor(tl::Registry& registry, nb::handle object) {
  require_numpy();
  if (PyArray_Check(object.ptr())) return import_numpy(registry, object);
  if (nb::isinstance<tl::Tensor>(object)) return nb::cast<tl::Tensor>(object);
  if (!nb::hasattr(object, "__dlpack__")) return {};
  const auto array = std::make_shared<const Foreign>(read_capsule(object.attr("__dlpack__")()));
  // Asked for no stream, the producer has ordered its work before CUDA's legacy default stream.
  if (const tl::Device device = device_of(registry, *array); device != tl::cpu) {
    registry.set_stream(device, nullptr);
  }
  return wrap_foreign(registry, *array, array);
}

tl::Tensor borrow_tensor(const tl::Registry& registry, nb::handle capsule) {
  return wrap_foreign(registry, read_capsule(capsule), nullptr);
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

nb::object export_capsule(const tl::Tensor& tensor) {
  if (!tensor.is_on_cpu() && tensor.device().type != TL_DEVICE_CUDA) {
    throw nb::buffer_error("only a tensor on cpu or cuda can be shared; call to('cpu')");
  }
  const std::vector<std::size_t> shape(tensor.shape().begin(), tensor.shape().end());
  const auto [code, bits, lanes] = tensor.handle()->view.element;
  return nb::cast(nb::ndarray<>(const_cast<void*>(tensor.device_bytes()), shape.size(),
                                shape.data(), nb::cast(tensor), tensor.strides().data(),
                                {code, bits, lanes}, tensor.device().type, tensor.device().index));
}

tl::Tensor made_exclusive(tl::Tensor tensor) {
  if (tl::is_exclusive(tensor)) return tensor;
  return tl::no_grad([&] { return tl::Tensor(tl::copy_as(tensor, tensor.dtype())); });
}

}  // namespace tlops
