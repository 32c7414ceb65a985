// Tensor, and the transforms whose functions see it.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <tl/fuse.hpp>
#include <tl/gradients.hpp>
#include <tl/print.hpp>

#include "arrays.hpp"
#include "dlpack.hpp"

namespace tlops {
namespace {

using tl::Tensor;

thread_local int open_tapes = 0;
thread_local int open_fusions = 0;

/// Raises a count until the result goes.
auto counted_in(int& count) {
  return std::unique_ptr<int, void (*)(int*)>(&++count, [](int* raised) { --*raised; });
}

void require_no_tape() {
  if (open_tapes == 0) return;
  throw nb::type_error(
      "a gradient could be lost if this Tensor left tl; use an op, or for a constant its numpy() "
      "or item()");
}

nb::object to_numpy(const Tensor& tensor) {
  if (tensor.dtype() == tl::DType::bfloat16) throw nb::type_error("NumPy has no bfloat16; cast it");
  return export_tensor(without_gil([&] {
    Tensor readable = tensor.readable();
    readable.bytes();  // which runs a fused pass that it waits for
    return readable;
  }));
}

nb::object item_of(const Tensor& tensor) {
  const bool widens = tensor.dtype() == tl::DType::bfloat16;
  return to_numpy(widens
                      ? tl::no_grad([&] { return Tensor(tl::copy_as(tensor, tl::DType::float32)); })
                      : tensor)
      .attr("item")();
}

nb::object to_dlpack(const Tensor& tensor, const nb::kwargs& options) {
  require_no_tape();
  return export_dlpack(tensor, options, /*is_awaited=*/open_fusions > 0);
}

nb::object to_array(const Tensor& tensor, const nb::args& positional, const nb::kwargs& named) {
  require_no_tape();
  if (!tensor.is_on_cpu() && named.get("copy", nb::none()).is(Py_False))
    throw nb::value_error("a tensor on a device cannot become a NumPy array without a copy");
  return to_numpy(tensor).attr("__array__")(*positional, **named);
}

void bind_operators(nb::class_<Tensor>& type) {
  const auto call = [](const char* op, auto... operands) {
    return call_op(shared_registry(), op, nb::make_tuple(operands...), nb::dict());
  };
  using Pairs = std::initializer_list<std::pair<std::string, const char*>>;
  for (const auto& [name, op] : Pairs{{"add", "binary.add"},
                                      {"sub", "binary.sub"},
                                      {"mul", "binary.mul"},
                                      {"pow", "binary.pow"},
                                      {"matmul", "linalg.matmul"}}) {
    type.def(("__" + name + "__").c_str(),
             [=, op = op](nb::handle a, nb::handle b) { return call(op, a, b); });
    type.def(("__r" + name + "__").c_str(),
             [=, op = op](nb::handle b, nb::handle a) { return call(op, a, b); });
  }
  for (const auto& [name, op] : Pairs{{"lt", "binary.less"},
                                      {"le", "binary.less_equal"},
                                      {"gt", "binary.greater"},
                                      {"ge", "binary.greater_equal"},
                                      {"eq", "binary.equal"},
                                      {"ne", "binary.not_equal"}}) {
    // As an operator, it leaves `x == None` to Python.
    type.def(("__" + name + "__").c_str(),
             [=, op = op](nb::handle a, nb::handle b) { return call(op, a, b); },
             nb::is_operator());
  }
  const auto divide = [=](const Tensor& own, nb::handle a, nb::handle b) {
    if (tl::dtypes::inexact.contains(own.dtype())) return call("binary.div", a, b);
    throw nb::type_error("/ takes floats; cast integers first, or call div, which truncates them");
  };
  type.def("__truediv__",
           [=](nb::handle a, nb::handle b) { return divide(nb::cast<Tensor>(a), a, b); });
  type.def("__rtruediv__",
           [=](nb::handle b, nb::handle a) { return divide(nb::cast<Tensor>(b), a, b); });
  type.def("__neg__", [=](nb::handle x) { return call("unary.neg", x); });
  type.def("__abs__", [=](nb::handle x) { return call("unary.abs", x); });
  type.attr("__hash__") = nb::none();
  type.attr("__array_ufunc__") = nb::none();  // so that an array on the left defers to these
}

/// The function's Python objects are gone when this returns, so that only results stay in memory.
template <class Result>
Result call_back(const nb::callable& function, const tl::Tensors& arguments) {
  return with_gil(
      [&] { return nb::cast<Result>(unless_exiting([&] { return function(arguments); })); });
}

nb::list hand_over(tl::Tensors results, bool as_tensors) {
  // The function may have captured a value that an outer one differentiates.
  as_tensors = as_tensors || open_tapes > 0;
  nb::list list;
  for (Tensor& result : results) {
    list.append(as_tensors ? nb::cast(std::move(result)) : export_tensor(without_gil([&] {
      return made_exclusive(std::move(result));
    })));
  }
  return list;
}

nb::list run_fused(const nb::callable& function, const tl::Tensors& arguments, bool as_tensors,
                   bool may_change) {
  const auto body = [&] {
    const auto open = counted_in(open_fusions);
    return call_back<tl::Tensors>(function, arguments);
  };
  // Python cannot keep an array from changing: a view or another library may also reach it.
  const auto wrapped =
      may_change ? tl::WrappedMemory::may_change : tl::WrappedMemory::stays_unchanged;
  return hand_over(without_gil(tl::fuse(body, wrapped)), as_tensors);
}

nb::list value_and_gradients(const nb::callable& function, const tl::Tensors& arguments,
                             bool as_tensors) {
  const auto recorded = [&](const tl::Tensors& given) {
    const auto open = counted_in(open_tapes);
    return call_back<Tensor>(function, given);
  };
  auto [value, results] = without_gil([&] { return tl::value_and_grad(recorded)(arguments); });
  results.insert(results.begin(), std::move(value));
  return hand_over(std::move(results), as_tensors);
}

}  // namespace

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor> type(
      module, "Tensor",
      "A read-only array of tl's: what a transformed function sees, and what holds "
      "bfloat16 or is on a device.",
      nb::is_final());
  type.def_prop_ro("shape",
                   [](const Tensor& x) { return nb::tuple(nb::cast(tl::Shape(x.shape()))); })
      .def_prop_ro("ndim", &Tensor::ndim)
      .def_prop_ro("dtype", [](const Tensor& x) { return std::string(to_string(x.dtype())); })
      .def_prop_ro("device", [](const Tensor& x) { return to_string(x.device()); })
      .def(
          "to", [](const Tensor& x, const std::string& device) { return x.to(device); },
          nb::call_guard<ReleasedGil>(), nb::arg("device"), "The same value on that device.")
      .def(
          "copy",
          [](const Tensor& x) {
            return tl::call("unary.cast", {x}, {{"to", std::string(to_string(x.dtype()))}});
          },
          nb::call_guard<ReleasedGil>(),
          "The same value in memory of tl's own, which no array shares.")
      .def("numpy", to_numpy, "The elements, read-only and as a constant.")
      .def("item", item_of, "The one element, as a constant.")
      .def("__repr__", [](const Tensor& x) { return to_string(x); })
      .def("__bool__", [](const Tensor& x) { return static_cast<bool>(nb::bool_(item_of(x))); })
      .def("__float__", [](const Tensor& x) { return require_no_tape(), nb::float_(item_of(x)); })
      .def("__array__", to_array)
      .def("__dlpack__", to_dlpack)
      .def("__dlpack_device__",
           [](const Tensor& x) { return nb::make_tuple(x.device().type, x.device().index); })
      .def("_capsule", export_capsule);
  bind_operators(type);

  module.def(
      "as_tensor",
      [](nb::handle object) -> nb::object {
        Tensor tensor = import_tensor(shared_registry(), object);
        return tensor.defined() ? nb::cast(std::move(tensor)) : nb::none();
      },
      nb::arg().none());
  module.def("run_fused", run_fused);
  module.def("value_and_gradients", value_and_gradients);
}

}  // namespace tlops
