#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory_resource>
#include <mutex>
#include <new>
#include <string>

namespace tl::host::checks {

/// Fills each new buffer, and a margin on either side, with a known byte. That shows what an op
/// did not write, and what it wrote outside.
class GuardedMemory final : public std::pmr::memory_resource {
 public:
  void fill_with(unsigned char byte) {
    const std::lock_guard lock(mutex_);
    filler_ = byte;
  }

  /// A larger request then fails, as it would for want of memory.
  void limit_buffers_to(std::size_t bytes) { limit_ = bytes; }

  std::size_t live_buffers() const {
    const std::lock_guard lock(mutex_);
    return buffers_.size();
  }

  /// Says where a margin has changed, of a buffer that lives or was freed. Empty if none has.
  std::string damage() {
    const std::lock_guard lock(mutex_);
    for (const auto& [first, buffer] : buffers_) inspect(first, buffer);
    return damage_;
  }

 private:
  static constexpr std::size_t margin = 1024;

  struct Buffer {
    std::size_t bytes;
    unsigned char filler;
  };

  void inspect(const unsigned char* first, Buffer buffer) {
    const auto is_intact = [&](const unsigned char* from) {
      return std::count(from, from + margin, buffer.filler) == margin;
    };
    if (is_intact(first - margin) && is_intact(first + buffer.bytes)) return;
    damage_ = std::string(is_intact(first - margin) ? "past the end" : "before the start") +
              " of a tensor of " + std::to_string(buffer.bytes) + " bytes";
  }

  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (bytes > limit_) throw std::bad_alloc();
    auto* whole =
        static_cast<unsigned char*>(operator new(bytes + 2 * margin, std::align_val_t{alignment}));
    const std::lock_guard lock(mutex_);
    std::memset(whole, filler_, bytes + 2 * margin);
    return buffers_.emplace(whole + margin, Buffer{bytes, filler_}).first->first;
  }

  void do_deallocate(void* memory, std::size_t /*bytes*/, std::size_t alignment) override {
    auto* first = static_cast<unsigned char*>(memory);
    const std::lock_guard lock(mutex_);
    inspect(first, buffers_.extract(first).mapped());
    operator delete(first - margin, std::align_val_t{alignment});
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::atomic<std::size_t> limit_ = PTRDIFF_MAX;
  mutable std::mutex mutex_;
  unsigned char filler_ = 0;
  std::map<unsigned char*, Buffer> buffers_;
  std::string damage_;
};

}  // namespace tl::host::checks
