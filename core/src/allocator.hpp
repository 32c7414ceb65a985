#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <mutex>

namespace tl::core {

struct Buffer {
  void* data = nullptr;
  std::size_t capacity = 0;
};

/// Keeps large freed buffers, since fresh pages cost more than most ops. The oldest go first.
class Allocator {
 public:
  explicit Allocator(std::size_t cap) : cap_(cap) {}
  ~Allocator() { set_cap(0); }

  Buffer allocate(std::size_t bytes);
  void release(Buffer buffer) noexcept;
  void set_cap(std::size_t cap);
  std::size_t cached_bytes() const;

 private:
  void shrink_to(std::size_t bytes);

  mutable std::mutex mutex_;
  std::size_t cap_;
  std::size_t cached_ = 0;
  std::list<Buffer> by_age_;
  std::multimap<std::size_t, std::list<Buffer>::iterator> by_capacity_;  // equals: oldest first
};

}  // namespace tl::core
