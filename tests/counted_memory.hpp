#pragma once

#include <algorithm>
#include <memory_resource>

namespace test {

/// For a registry with no cache, whose tensors are made and freed on one thread.
class CountedMemory : public std::pmr::memory_resource {
 public:
  /// The most bytes that were in use during `body`, beyond those before it.
  template <class Body>
  std::size_t peak_of(const Body& body) {
    const std::size_t before = peak_ = in_use;
    body();
    return peak_ - before;
  }

  std::size_t in_use = 0;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    peak_ = std::max(peak_, in_use += bytes);
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void do_deallocate(void* data, std::size_t bytes, std::size_t alignment) override {
    in_use -= bytes;
    std::pmr::new_delete_resource()->deallocate(data, bytes, alignment);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::size_t peak_ = 0;
};

}  // namespace test
