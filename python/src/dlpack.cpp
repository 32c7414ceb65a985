#include "dlpack.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include <algorithm>
#include <bit>
#include <tl/tape.hpp>

#include "arrays.hpp"

namespace tlops {
namespace {

using namespace nb::literals;
using tl::ErrorKind;
using Pair = std::pair<int, int>;

// Debian 12's dlpack.h is older than versions, and nanobind's capsules cannot say that they are
// copies.
struct ManagedTensor {
  static constexpr const char* name = "dltensor";
  nb::dlpack::dltensor tensor;
  void* context;
  void (*deleter)(ManagedTensor*);
};

struct VersionedTensor {
  static constexpr const char* name = "dltensor_versioned";
  static constexpr std::uint64_t read_only = 1;
  static constexpr std::uint64_t is_copied = 2;
  std::uint32_t major = 1;
  std::uint32_t minor = 0;
  void* context;
  void (*deleter)(VersionedTensor*);
  std::uint64_t flags;
  nb::dlpack::dltensor tensor;
};

template <class Managed>
nb::object make_capsule(tl::Tensor tensor, Managed header) {
  if (!tensor.is_on_cpu() && tensor.device().type != TL_DEVICE_CUDA) {
    throw nb::buffer_error("only a tensor on cpu or cuda can be shared; call to('cpu')");
  }
  const tl_view& view = tensor.handle()->view;
  header.tensor = {const_cast<void*>(tensor.device_bytes()),
                   {view.device.type, view.device.index},
                   view.ndim,
                   {view.element.code, view.element.bits, view.element.lanes},
                   const_cast<std::int64_t*>(view.shape),
                   const_cast<std::int64_t*>(view.strides)};
  header.context = tensor.release();
  header.deleter = [](Managed* self) {
    tl::Tensor::adopt(static_cast<tl_tensor*>(self->context));
    delete self;
  };
  // A consumer renames the capsule that it takes over.
  return nb::steal(PyCapsule_New(new Managed(header), Managed::name, [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, Managed::name) == 0) return;
    const nb::error_scope pending;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::name));
    unused->deleter(unused);
  }));
}

tl::Device device_from_dlpack(const tl::Registry& registry, int type, int index) {
  constexpr int pinned = 3;  // the CPU's memory, as CUDA allocates it
  if (type == TL_DEVICE_CPU || type == pinned) return tl::cpu;
  if (type == TL_DEVICE_CUDA) return registry.device("cuda:" + std::to_string(index));
  tl::fail(ErrorKind::device, "cannot use an array on DLPack's device type ", type);
}

using Foreign = nb::ndarray<nb::ro>;

/// The array, and whether it is read-only.
std::pair<Foreign, bool> read_capsule(nb::handle capsule) {
  if (nb::ndarray<> writable; nb::try_cast(capsule, writable, false))
    return {Foreign(writable), false};
  if (Foreign read_only; nb::try_cast(capsule, read_only, false)) return {read_only, true};
  tl::fail(ErrorKind::argument, "__dlpack__ gave no capsule that can be read");
}

tl::DType dtype_of_foreign(const Foreign& array) {
  const auto [code, bits, lanes] = array.dtype();
  const auto dtype = dtype_from_dlpack(code, bits);
  if (dtype && lanes == 1) return *dtype;
  tl::fail(ErrorKind::dtype, "tl has no dtype for DLPack's code ", code, " of ", bits, " bits");
}

tl::Tensor wrap_foreign(const tl::Registry& registry, const Foreign& array,
                        std::shared_ptr<const Owner> owner) {
  return wrap_array(registry, array.data(), dtype_of_foreign(array),
                    {array.shape_ptr(), array.ndim()}, {array.stride_ptr(), array.ndim()},
                    std::move(owner),
                    device_from_dlpack(registry, array.device_type(), array.device_id()));
}

/// PyTorch may keep a conjugation, a negation or being all zeros as a flag, which DLPack drops.
nb::object with_flags_applied(nb::handle array) {
  if (!nb::hasattr(array, "resolve_neg")) return nb::borrow(array);
  if (nb::cast<bool>(array.attr("_is_zerotensor")())) return array.attr("clone")();
  return array.attr("resolve_conj")().attr("resolve_neg")();
}

nb::object request_capsule(const tl::Registry& registry, nb::handle array) {
  nb::dict options;
  if (nb::hasattr(array, "__dlpack_device__")) {
    const auto [type, index] = nb::cast<Pair>(array.attr("__dlpack_device__")());
    // The producer makes our stream wait for its work. To DLPack, CUDA's default stream is 1.
    if (const tl::Device device = device_from_dlpack(registry, type, index); device != tl::cpu)
      options["stream"] =
          std::max<std::uintptr_t>(std::bit_cast<std::uintptr_t>(registry.stream(device)), 1);
  }
  try {
    return array.attr("__dlpack__")("max_version"_a = Pair(1, 0), **options);
  } catch (const nb::python_error& error) {  // the protocol's way to tell an older producer
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return array.attr("__dlpack__")(**options);
}

}  // namespace

tl::Tensor import_dlpack(const tl::Registry& registry, nb::handle array) {
  const auto [foreign, is_read_only] =
      read_capsule(request_capsule(registry, with_flags_applied(array)));
  const nb::capsule kept(new Foreign(foreign),
                         [](void* held) noexcept { delete static_cast<Foreign*>(held); });
  return wrap_foreign(registry, foreign, std::make_shared<Owner>(kept, is_read_only));
}

tl::Tensor borrow_tensor(const tl::Registry& registry, nb::handle capsule) {
  return wrap_foreign(registry, read_capsule(capsule).first, nullptr);
}

nb::object export_dlpack(const tl::Tensor& tensor, const nb::kwargs& options, bool is_awaited) {
  const auto option = [&]<class T>(const char* name, T otherwise) {
    return nb::cast<std::optional<T>>(options.get(name, nb::none())).value_or(otherwise);
  };
  const Pair own_device(tensor.device().type, tensor.device().index);
  const Pair device = option("dl_device", own_device);
  const bool is_versioned = option("max_version", Pair(0, 0)).first >= 1;
  const bool must_copy = option("copy", false);
  const bool may_copy = option("copy", true);
  const auto owner = std::static_pointer_cast<const Owner>(tl::wrapped_owner(tensor));
  const bool is_protected = is_awaited || (owner && owner->is_read_only);

  if (device != own_device && (device != Pair(TL_DEVICE_CPU, 0) || !may_copy))
    throw nb::buffer_error("the tensor is on another device; call to()");
  if (is_protected && !may_copy && !is_versioned)
    throw nb::buffer_error("the tensor is read-only, which only DLPack 1.0 can say; allow a copy");
  // PyTorch ignores the read-only flag and aborts on a negative stride, and JAX refuses gaps.
  const bool is_unsafe = is_protected || !tensor.is_contiguous();
  const bool copies = must_copy || device != own_device || (may_copy && is_unsafe);

  tl::Tensor shared = without_gil([&] {
    tl::Tensor result = device != own_device ? tensor.readable()
                        : copies             ? tl::copy_as(tensor, tensor.dtype())
                                             : tensor;
    result.device_bytes();  // which runs a fused pass that it waits for
    // Then it is ready on whichever stream the consumer named.
    if (!result.is_on_cpu()) shared_registry().synchronize(result.device());
    return result;
  });
  if (!is_versioned) return export_capsule(shared);
  const std::uint64_t flags =
      (must_copy ? 0 : VersionedTensor::read_only) | (copies ? VersionedTensor::is_copied : 0);
  return make_capsule(std::move(shared), VersionedTensor{.flags = flags});
}

nb::object export_capsule(const tl::Tensor& tensor) {
  return make_capsule(tensor, ManagedTensor{});
}

}  // namespace tlops
