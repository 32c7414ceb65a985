#pragma once

#include <fmt/format.h>

#include <span>
#include <string>
#include <tl/tensor.hpp>

#include "../gpu/layout.hpp"
#include "backend.hpp"

namespace tl_wgpu {

/// The type that WGSL computes it in: f32, i32, u32, bool, or numbers.wgsl's `wide`.
const char* type_of(tl::DType dtype);
/// The same for an element of four bytes or a bool, from the u32 expression `word` and back.
std::string from_word(tl::DType dtype, std::string_view word);
std::string to_word(tl::DType dtype, std::string_view element);

/// One launch of a kernel. Each call declares something for its WGSL to use, beside what is in
/// `wgsl::library`. Launches with the same text share a pipeline, so what
/// varies belongs in tensors and numbers.
class Shader {
 public:
  /// On the device of `place`.
  explicit Shader(const tl::Tensor& place);

  template <class... Arguments>
  void add(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Arguments>(arguments)...);
    text_ += '\n';
  }
  void include(const char* wgsl) { text_ += wgsl; }

  /// `name(at)`, with `at` in elements from the first.
  void read(std::string_view name, const tl::Tensor& tensor);
  /// That, and `set_name(at, element)`. No tensor that is read may share its storage.
  void write(std::string_view name, const tl::Tensor& tensor);
  /// `name() -> i32`, and `name(i) -> i32`.
  void number(std::string_view name, std::int64_t value);
  void numbers(std::string_view name, tl::Dims values);
  /// What faults.wgsl has.
  void report_faults_as(const char* op);

  /// `name(position) -> array<i32, arrays>`: the offsets in the layout's first arrays.
  template <int N>
  void layout(std::string_view name, const tl::StridedLayout<N>& loops, int arrays = N) {
    tl::Shape fields;
    for (const auto& axis : std::span(loops.axes, loops.rank)) {
      fields.push_back(axis.extent);
      fields.insert(fields.end(), axis.stride.in, axis.stride.in + arrays);
    }
    declare_layout(name, fields, arrays);
  }

  /// Calls its `each(i)` for i up to `count`.
  void run_each(std::int64_t count);
  /// Calls its `each_group(group, thread)`.
  void run_groups(std::int64_t groups, int threads);

 private:
  void bind(std::string_view name, const tl::Tensor& tensor, bool writes);
  /// Returns the position of the first.
  std::size_t push(tl::Dims values);
  void declare_layout(std::string_view name, tl::Dims fields, int arrays);

  Backend& backend_;
  std::string text_;
  Launch launch_;
};

}  // namespace tl_wgpu
