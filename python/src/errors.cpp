#include "bindings.hpp"

namespace tlops {
namespace {

PyObject* argument_error = nullptr;
PyObject* axis_error = nullptr;

PyObject* exception_for(tl::ErrorKind kind) {
  using enum tl::ErrorKind;
  switch (kind) {
    case shape:
    case rank:
    case value:
      return PyExc_ValueError;
    case axis:
      return axis_error;
    case dtype:
    case arity:
      return PyExc_TypeError;
    case argument:
      return argument_error;
    case memory:
      return PyExc_MemoryError;
    case file:
      return PyExc_OSError;
    case not_found:
      return PyExc_LookupError;
    default:
      return PyExc_RuntimeError;
  }
}

}  // namespace

void bind_errors(nb::module_& module) {
  const auto define = [&](const std::string& name, const char* doc, nb::handle one,
                          nb::handle other) {
    PyObject* made = PyErr_NewExceptionWithDoc(("tlops." + name).c_str(), doc,
                                               nb::make_tuple(one, other).ptr(), nullptr);
    module.attr(name.c_str()) = nb::handle(made);
    return made;
  };
  argument_error =
      define("ArgumentError", "An op does not take this argument, or this value of it.",
             PyExc_TypeError, PyExc_ValueError);
  axis_error = define("AxisError", "An axis is out of range, or repeated.", PyExc_ValueError,
                      PyExc_IndexError);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const tl::Error& error) {
      // A plugin's message, or a path in it, need not be UTF-8.
      const std::string_view text = error.what();
      PyErr_SetObject(
          exception_for(error.kind()),
          nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace")).ptr());
    }
  });
}

}  // namespace tlops
