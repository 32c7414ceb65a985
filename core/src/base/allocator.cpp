#include "base/allocator.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <algorithm>
#include <bit>
#include <new>

#include "tl/error.hpp"

namespace tl::core {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;

/// Eight sizes for each doubling: near sizes share buffers, and at most an eighth is wasted.
std::size_t size_class(std::size_t bytes) {
  const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 8, 256);
  return (bytes + step - 1) / step * step;
}

std::align_val_t alignment(std::size_t capacity) {
  return std::align_val_t{capacity >= huge_page ? huge_page : cache_line};
}

[[noreturn]] void fail_to_allocate(std::size_t bytes) {
  fail(ErrorKind::memory, "cannot allocate ", bytes, " bytes");
}

void* obtain(std::size_t capacity) {
  void* data = operator new(capacity, alignment(capacity), std::nothrow);
  if (data == nullptr) fail_to_allocate(capacity);
#ifdef __linux__
  if (capacity >= huge_page) madvise(data, capacity, MADV_HUGEPAGE);
#endif
  return data;
}

void discard(Buffer buffer) { operator delete(buffer.data, alignment(buffer.capacity)); }

}  // namespace

void* allocate_from(std::pmr::memory_resource& resource, std::size_t bytes) try {
  return resource.allocate(bytes, cache_line);
} catch (const std::bad_alloc&) {
  fail_to_allocate(bytes);
}

MemorySource cpu_memory(std::pmr::memory_resource* resource) {
  constexpr std::size_t smallest_cached = std::size_t{32} << 10;
  if (resource == nullptr) return {obtain, discard, smallest_cached};
  return {
      [resource](std::size_t bytes) { return allocate_from(*resource, bytes); },
      [resource](Buffer buffer) { resource->deallocate(buffer.data, buffer.capacity, cache_line); },
      smallest_cached};
}

Buffer Allocator::allocate(std::size_t bytes) {
  std::size_t capacity = bytes;
  if (bytes >= source_.smallest_cached) {
    const std::lock_guard lock(mutex_);
    if (size_class(bytes) <= cap_) capacity = size_class(bytes);  // a larger one is never cached
    if (auto [first, last] = by_capacity_.equal_range(capacity); first != last) {
      const Buffer newest = *(--last)->second;  // the likeliest to be in the processor's cache
      by_age_.erase(last->second);
      by_capacity_.erase(last);
      cached_ -= capacity;
      return newest;
    }
  }
  try {
    return {source_.obtain(capacity), capacity};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::memory) throw;
    const std::lock_guard lock(mutex_);
    shrink_to(0);
    return {source_.obtain(bytes), bytes};
  }
}

void Allocator::release(Buffer buffer) noexcept {
  if (buffer.capacity >= source_.smallest_cached) {
    const std::lock_guard lock(mutex_);
    if (buffer.capacity <= cap_) {
      shrink_to(cap_ - buffer.capacity);
      by_capacity_.emplace(buffer.capacity, by_age_.insert(by_age_.end(), buffer));
      cached_ += buffer.capacity;
      return;
    }
  }
  source_.discard(buffer);
}

void Allocator::set_cap(std::size_t cap) {
  const std::lock_guard lock(mutex_);
  cap_ = cap;
  shrink_to(cap);
}

void Allocator::empty() {
  const std::lock_guard lock(mutex_);
  shrink_to(0);
}

std::size_t Allocator::cached_bytes() const {
  const std::lock_guard lock(mutex_);
  return cached_;
}

void Allocator::shrink_to(std::size_t bytes) {
  while (cached_ > bytes) {
    const Buffer oldest = by_age_.front();
    by_capacity_.erase(by_capacity_.lower_bound(oldest.capacity));
    by_age_.pop_front();
    cached_ -= oldest.capacity;
    source_.discard(oldest);
  }
}

}  // namespace tl::core
