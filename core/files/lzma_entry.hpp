#pragma once

#include <lzma.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>

#include "tl/embedding_only.hpp"
#include "tl/error.hpp"

namespace tl::files {

/// Decompresses a ZIP entry of method 14: a version, the length of the properties, the properties,
/// and a raw LZMA stream.
class LzmaEntry : detail::Pinned {
 public:
  using Source = std::function<std::uint64_t(void* to, std::uint64_t bytes)>;

  LzmaEntry(Source source, std::uint64_t size, std::uint32_t crc)
      : source_(std::move(source)), size_(size), expected_crc_(crc) {
    std::array<std::uint8_t, 9> header{};
    source_(header.data(), header.size());
    std::array<lzma_filter, 2> filters{{{LZMA_FILTER_LZMA1}, {LZMA_VLI_UNKNOWN}}};
    check(lzma_properties_decode(filters.data(), nullptr, &header[4], 5));
    const std::unique_ptr<lzma_options_lzma, void (*)(void*)> options(
        static_cast<lzma_options_lzma*>(filters[0].options), std::free);
    options->dict_size = std::min<std::uint64_t>(options->dict_size, size);
    check(lzma_raw_decoder(&stream_, filters.data()));
  }
  ~LzmaEntry() { lzma_end(&stream_); }

  /// Returns how many it read, which is 0 at the end.
  std::uint64_t read(void* to, std::uint64_t bytes) {
    bytes = std::min(bytes, size_ - stream_.total_out);
    if (bytes == 0 && crc_ != expected_crc_) fail(ErrorKind::file, "CRC error");
    stream_.next_out = static_cast<std::uint8_t*>(to);
    stream_.avail_out = bytes;
    while (stream_.avail_out != 0) {
      if (stream_.avail_in == 0) {
        stream_.next_in = input_.data();
        stream_.avail_in = source_(input_.data(), input_.size());
      }
      const lzma_ret result = lzma_code(&stream_, LZMA_RUN);
      check(result == LZMA_STREAM_END && stream_.avail_out == 0 ? LZMA_OK : result);
    }
    crc_ = lzma_crc32(static_cast<std::uint8_t*>(to), bytes, crc_);
    return bytes;
  }

 private:
  static void check(lzma_ret result) {
    if (result == LZMA_MEM_ERROR) fail(ErrorKind::memory, "there is no memory to decompress it");
    if (result != LZMA_OK) fail(ErrorKind::file, "its LZMA stream is damaged or truncated");
  }

  Source source_;
  std::uint64_t size_;
  std::uint32_t expected_crc_;
  std::uint32_t crc_ = 0;
  lzma_stream stream_{};
  std::array<std::uint8_t, 16 << 10> input_;
};

}  // namespace tl::files
