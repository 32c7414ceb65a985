#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <memory_resource>
#include <mutex>

namespace tl::core {

inline constexpr std::size_t cache_line = 64;

struct Buffer {
  void* data = nullptr;
  std::size_t capacity = 0;
};

/// Where new buffers come from.
struct MemorySource {
  std::function<void*(std::size_t bytes)> obtain;  ///< throws an Error if there is no room
  std::function<void(Buffer)> discard;
  std::size_t smallest_cached;
};

/// Aligned to a cache line. It throws an Error if there is no room.
void* allocate_from(std::pmr::memory_resource& resource, std::size_t bytes);
/// From the heap, if `resource` is null.
MemorySource cpu_memory(std::pmr::memory_resource* resource);

/// Keeps freed buffers, since fresh ones cost more than most ops. The oldest go first.
class Allocator {
 public:
  Allocator(MemorySource source, std::size_t cap) : source_(std::move(source)), cap_(cap) {}
  ~Allocator() { set_cap(0); }

  Buffer allocate(std::size_t bytes);
  void release(Buffer buffer) noexcept;
  void set_cap(std::size_t cap);
  void empty();
  std::size_t cached_bytes() const;

 private:
  void shrink_to(std::size_t bytes);

  MemorySource source_;
  mutable std::mutex mutex_;
  std::size_t cap_;
  std::size_t cached_ = 0;
  std::list<Buffer> by_age_;
  std::multimap<std::size_t, std::list<Buffer>::iterator> by_capacity_;  // equals: oldest first
};

}  // namespace tl::core
