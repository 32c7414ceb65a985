#pragma once

#include <tl/abi.h>

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tl/device.hpp"
#include "tl/dtype.hpp"
#include "tl/error.hpp"
#include "tl/scalar.hpp"
#include "tl/shape.hpp"

namespace tl {

/// An immutable array, as a handle that is cheap to copy and safe to share between threads.
class Tensor {
 public:
  /// No tensor: an optional input left out, or a gradient that is not wanted.
  Tensor() = default;
  Tensor(const Tensor& other) : handle_(other.handle_) {
    if (handle_ != nullptr) handle_->host->retain(handle_);
  }
  Tensor(Tensor&& other) noexcept : handle_(other.release()) {}
  Tensor& operator=(Tensor other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Tensor() {
    if (handle_ != nullptr) handle_->host->release(handle_);
  }

  bool defined() const { return handle_ != nullptr; }
  DType dtype() const { return static_cast<DType>(get().dtype); }
  std::int64_t ndim() const { return get().view.ndim; }
  std::int64_t numel() const { return tl_numel(&get()); }
  Dims shape() const { return {get().view.shape, static_cast<std::size_t>(ndim())}; }
  std::int64_t shape(std::int64_t axis) const { return shape()[resolve_axis(axis, ndim())]; }
  /// In elements.
  Dims strides() const { return {get().view.strides, static_cast<std::size_t>(ndim())}; }
  /// The serial number by which tapes know this value.
  std::uint64_t id() const { return get().id; }

  Device device() const {
    return {get().view.device, host()->device_name(host(), get().view.device)};
  }
  bool is_on_cpu() const { return get().view.device.type == TL_DEVICE_CPU; }

  /// This tensor if it is there already, or else a copy, through which gradients flow back.
  Tensor to(const Device& target) const {
    tl_tensor* result = nullptr;
    detail::check(host(), host()->transfer(handle_, target, &result));
    return adopt(result);
  }
  /// "cpu", "cuda" or "cuda:1".
  Tensor to(const std::string& name) const { return to(detail::find_device(host(), name)); }

  /// `to(tl::cpu)` for looking at: no tape records it.
  Tensor readable() const;

  bool is_contiguous() const {
    const tl_view& view = get().view;
    std::int64_t expected = 1;
    for (std::int32_t axis = view.ndim - 1; axis >= 0; --axis) {
      if (view.shape[axis] != 1 && view.strides[axis] != expected) return numel() == 0;
      expected *= view.shape[axis];
    }
    return true;
  }

  /// The same value, with the same id, in row-major order. Copies only if needed.
  Tensor contiguous() const {
    tl_tensor* result = nullptr;
    detail::check(host(), host()->contiguous(handle_, &result));
    return adopt(result);
  }

  /// The same storage seen another way, `offset` elements on. It has no derivative of its own.
  Tensor view(Dims shape, Dims strides, std::int64_t offset = 0) const {
    if (shape.size() != strides.size()) {
      fail(ErrorKind::rank, "shape ", shape, " and strides ", strides, " differ in length");
    }
    tl_tensor* result = nullptr;
    detail::check(
        host(), host()->view(handle_, shape.rank(), shape.data(), strides.data(), offset, &result));
    return adopt(result);
  }

  /// The first element on the CPU, from which `strides` lead to the others.
  const void* bytes() const {
    if (!is_on_cpu()) {
      fail(ErrorKind::device, "the tensor is on ", device(),
           "; to read it, call to(tl::cpu), or in a kernel device_data");
    }
    return device_bytes();
  }

  template <class T>
  const T* data() const {
    require_dtype<T>();
    return static_cast<const T*>(bytes());
  }

  /// The same in the memory of the tensor's own device, for a kernel that runs there.
  const void* device_bytes() const {
    if (get().view.data == nullptr) contiguous();  // which runs a fused pass that it waits for
    if (get().view.data == nullptr) {
      fail(ErrorKind::gradient,
           "this tensor has no elements: it is a meta tensor, or they were not kept ",
           " for the backward pass, as the op's schema does not say that its gradient reads them");
    }
    return tl_data(handle_);
  }

  template <class T>
  const T* device_data() const {
    require_dtype<T>();
    return static_cast<const T*>(device_bytes());
  }

  /// On which a kernel for this tensor launches its work: for CUDA, a cudaStream_t.
  void* stream() const { return host()->stream(host(), get().view.device); }

  /// The elements of a contiguous tensor, valid while it lives.
  template <class T>
  std::span<const T> span() const {
    if (!is_contiguous()) {
      fail(ErrorKind::argument, "span needs a contiguous tensor, but shape ", shape(),
           " has strides ", strides(), "; call contiguous() first");
    }
    return {data<T>(), static_cast<std::size_t>(numel())};
  }

  /// This and `to_vector` wait for a device, and copy from it.
  template <class T>
  T item() const {
    if (numel() != 1) fail(ErrorKind::shape, "item needs one element, but the shape is ", shape());
    return *readable().data<T>();
  }

  template <class T>
  std::vector<T> to_vector() const {
    const Tensor dense = readable().contiguous();
    const auto elements = dense.span<T>();
    return {elements.begin(), elements.end()};
  }

  // The bridge to the C ABI.
  static Tensor adopt(tl_tensor* reference) {
    Tensor tensor;
    tensor.handle_ = reference;
    return tensor;
  }
  static Tensor share(tl_tensor* borrowed) {
    if (borrowed != nullptr) borrowed->host->retain(borrowed);
    return adopt(borrowed);
  }
  tl_tensor* release() { return std::exchange(handle_, nullptr); }
  tl_tensor* handle() const { return handle_; }
  const tl_host* host() const { return get().host; }

 private:
  template <class T>
  void require_dtype() const {
    if (dtype() != dtype_of<T>) {
      fail(ErrorKind::dtype, "cannot read a ", dtype(), " tensor as ", dtype_of<T>, "; cast it");
    }
  }

  const tl_tensor& get() const {
    if (handle_ == nullptr) fail(ErrorKind::argument, "the tensor is undefined");
    return *handle_;
  }

  tl_tensor* handle_ = nullptr;
};

using Tensors = std::vector<Tensor>;

/// A new tensor that its maker is still writing. Finish before anything else sees it.
class MutableTensor : public Tensor {
 public:
  MutableTensor() = default;
  explicit MutableTensor(Tensor fresh) : Tensor(std::move(fresh)) {}

  /// Contiguous, and not initialised.
  MutableTensor(const tl_host* host, Dims shape, DType dtype, tl_device device = cpu) {
    tl_tensor* result = nullptr;
    detail::check(host, host->allocate(host, device, static_cast<tl_dtype>(dtype), shape.rank(),
                                       shape.data(), &result));
    Tensor::operator=(adopt(result));
  }

  void* mutable_bytes() const { return const_cast<void*>(bytes()); }

  template <class T>
  std::span<T> mutable_span() const {
    const auto elements = span<T>();
    return {const_cast<T*>(elements.data()), elements.size()};
  }

  template <class T>
  T* mutable_device_data() const {
    return const_cast<T*>(device_data<T>());
  }

  void fill(Scalar number) const { detail::check(host(), host()->fill(handle(), &number.abi())); }

  /// Broadcasts `source`, and converts it as `cast` does.
  void copy_from(const Tensor& source) const {
    detail::check(host(), host()->copy(handle(), source.handle()));
  }

  /// Sums `source` over the axes along which this tensor would broadcast to it.
  void sum_from(const Tensor& source) const {
    detail::check(host(), host()->sum_to(handle(), source.handle()));
  }
};

inline Tensor Tensor::readable() const {
  if (is_on_cpu()) return *this;
  MutableTensor copy(host(), shape(), dtype());
  detail::check(host(), host()->read(handle_, copy.mutable_bytes()));
  return copy;
}

/// A tensor to fill in, in the registry and on the device of `model`.
inline MutableTensor empty_like(const Tensor& model, Dims shape, DType dtype) {
  const tl_host* host = model.host();
  return {host, shape, dtype, model.handle()->view.device};
}

inline MutableTensor empty_like(const Tensor& model) {
  return empty_like(model, model.shape(), model.dtype());
}

/// A new contiguous tensor with x's elements, converted as by `cast`. For use in a kernel.
inline MutableTensor copy_as(const Tensor& x, DType dtype) {
  MutableTensor copy = empty_like(x, x.shape(), dtype);
  copy.copy_from(x);
  return copy;
}

/// A view whose axis i is x's axis `order[i]`. For use in a kernel.
inline Tensor permuted_view(const Tensor& x, Dims order) {
  return x.view(pick_axes(x.shape(), order), pick_axes(x.strides(), order));
}

/// A view with one axis moved to the end. For use in a kernel.
inline Tensor view_with_last_axis(const Tensor& x, std::int64_t axis) {
  Shape order = other_axes({axis}, x.ndim());
  order.push_back(static_cast<std::int64_t>(resolve_axis(axis, x.ndim())));
  return permuted_view(x, order);
}

inline Tensor full_like(const Tensor& model, Scalar number) {
  MutableTensor result = empty_like(model);
  result.fill(number);
  return result;
}

inline Tensor zeros_like(const Tensor& model) { return full_like(model, 0); }
inline Tensor ones_like(const Tensor& model) { return full_like(model, 1); }

}  // namespace tl
