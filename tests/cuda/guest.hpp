#pragma once

// What a framework brings to a prepared call on a card.

#include <cuda_runtime_api.h>

#include <map>
#include <memory_resource>

#include "comparison.hpp"

namespace test {

/// A stream, and memory that is reused in that stream's order, as PyTorch's allocator does.
class Guest : public std::pmr::memory_resource {
 public:
  Guest() {
    REQUIRE(cudaSetDevice(0) == cudaSuccess);
    REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
    REQUIRE(cudaMalloc(&arena_, capacity) == cudaSuccess);
  }
  ~Guest() override {
    CHECK(in_use == 0);
    CHECK(cudaFree(arena_) == cudaSuccess);
    CHECK(cudaStreamDestroy(stream) == cudaSuccess);
  }
  Guest(const Guest&) = delete;
  Guest& operator=(const Guest&) = delete;

  tl::CallOptions options() { return {.stream = stream, .scratch = this}; }
  void wait() const { REQUIRE(cudaStreamSynchronize(stream) == cudaSuccess); }

  /// A tensor in memory that is never reused.
  Tensor buffer(const tl::Registry& registry, tl::Dims shape, DType dtype) {
    return registry.wrap(carve(tl::checked_bytes(shape, dtype)), dtype, shape, {}, {},
                         registry.device("cuda"));
  }

  void upload(const Tensor& buffer, const Tensor& values) const {
    const Tensor dense = values.contiguous();
    REQUIRE(cudaMemcpyAsync(const_cast<void*>(buffer.device_bytes()), dense.bytes(),
                            tl::checked_bytes(dense.shape(), dense.dtype()), cudaMemcpyHostToDevice,
                            stream) == cudaSuccess);
    wait();
  }

  cudaStream_t stream = nullptr;
  std::size_t in_use = 0;

 private:
  static constexpr std::size_t capacity = std::size_t{96} << 20;

  void* carve(std::size_t bytes) {
    const std::size_t start = std::exchange(carved_, carved_ + (bytes + 255) / 256 * 256);
    if (carved_ > capacity) throw std::bad_alloc();
    return static_cast<char*>(arena_) + start;
  }

  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    const auto freed = freed_.extract(bytes);
    void* memory = freed ? freed.mapped() : carve(bytes);
    in_use += bytes;
    return memory;
  }
  void do_deallocate(void* memory, std::size_t bytes, std::size_t /*alignment*/) override {
    in_use -= bytes;
    freed_.emplace(bytes, memory);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  void* arena_ = nullptr;
  std::size_t carved_ = 0;
  std::multimap<std::size_t, void*> freed_;
};

/// One op's two passes, between buffers of a guest's. The output is also the upstream gradient.
struct GuestCall {
  GuestCall(Guest& owner, const tl::Registry& registry, const Subject& subject)
      : guest(owner), op(registry.prepare(subject.op.full_name(), subject.sample.attributes)) {
    for (const Tensor& like : subject.inputs())
      inputs.push_back(guest.buffer(registry, like.shape(), like.dtype()));
    const Tensor inferred = op.infer(inputs)[0];
    output = guest.buffer(registry, inferred.shape(), inferred.dtype());
    if (!tl::dtypes::inexact.contains(output.dtype())) return;
    for (const Tensor& input : inputs) {
      const bool has_one = tl::dtypes::inexact.contains(input.dtype());
      gradients.push_back(has_one ? guest.buffer(registry, input.shape(), input.dtype())
                                  : Tensor());
    }
  }

  void run() const {
    tl::Saved saved;
    op.forward(inputs, {output}, guest.options(), &saved);
    if (!gradients.empty()) op.backward({output}, inputs, saved, gradients, guest.options());
  }

  void upload(const Tensors& values) const {
    for (std::size_t i = 0; i < inputs.size(); ++i) guest.upload(inputs[i], values[i]);
  }

  /// Against the CPU, on the values that were uploaded.
  void check(const Subject& subject, const Tensors& values) const {
    guest.wait();
    Tensors got = gradients;
    std::erase_if(got, std::not_fn(&Tensor::defined));
    got.push_back(output);
    const Tensors want = subject.with_gradients(standard(), values);
    REQUIRE(got.size() == want.size());
    for (std::size_t i = 0; i < got.size(); ++i)
      CHECK(disagreement(got[i], want[i], {32, 4}) == "");
  }

  Guest& guest;
  tl::PreparedOp op;
  Tensors inputs;
  Tensor output;
  Tensors gradients;
};

/// The example plugins are left out, since some of them run only on the CPU.
inline bool is_standard(const Subject& subject) {
  static const tl::Registry registry = tl::Registry::with_standard_ops();
  return registry.contains(subject.op.full_name());
}

}  // namespace test
