#include <array>

#include "elementwise.hpp"
#include "windows.hpp"

namespace tl_wgpu {
namespace {

using indexing::Combine;

/// The updates that one thread combines.
constexpr std::int64_t updates_per_thread = 32;

/// Sorts rows of (place, number, source) by their first two. In this form of the bitonic network
/// every exchange is upward, so a count that is not a power of two needs no padding.
void sort_rows(const tl::Tensor& rows) {
  const std::int64_t count = rows.shape(0);
  const auto exchange = [&](std::int64_t mask) {
    Shader shader(rows);
    shader.write("rows", rows);
    shader.number("mask", mask);
    shader.include(R"(
fn each(i: i32) {
  if (i ^ mask()) < i || (i ^ mask()) >= thread_count() { return; }
  let a = 3 * i;
  let b = 3 * (i ^ mask());
  if rows(a) < rows(b) || (rows(a) == rows(b) && rows(a + 1) < rows(b + 1)) { return; }
  for (var field = 0; field < 3; field++) {
    let earlier = rows(a + field);
    set_rows(a + field, rows(b + field));
    set_rows(b + field, earlier);
  }
})");
    shader.run_each(count);
  };
  for (std::int64_t sorted = 1; sorted < count; sorted *= 2) {
    exchange(2 * sorted - 1);
    for (std::int64_t distance = sorted / 2; distance > 0; distance /= 2) exchange(distance);
  }
}

/// Puts in place of each sorted row's number how many rows before it have its place.
void count_equals(const tl::Tensor& rows) {
  Shader shader(rows);
  shader.write("rows", rows);
  shader.include(R"(
fn each(i: i32) {
  var first = i;
  for (var step = 1 << 30; step > 0; step >>= 1u) {
    if step <= first && rows(3 * (first - step)) == rows(3 * i) { first -= step; }
  }
  set_rows(3 * i + 1, i - first);
})");
  shader.run_each(rows.shape(0));
}

}  // namespace

SortedPlacer::SortedPlacer(const tl::Tensors& in, const indexing::Windows& windows, Starts starts) {
  const tl::Tensor& x = in[0];
  if (x.numel() == 0 || tl::element_count(windows.dense_shape()) == 0) return;
  const gpu::Runs cut(x, windows);
  const tl::Tensor numbers = gpu::arrange_starts(in[1], windows);
  run_length_ = cut.length;
  runs_ = tl::empty_like(x, {cut.count(), 3}, tl::DType::int32);

  Shader shader(x);
  include_windows(shader, numbers, windows, starts, cut.axes);
  shader.write("rows", runs_);
  shader.layout("window_in_dense", cut.batch);
  shader.number("runs_in_window", cut.in_window);
  shader.include(R"(
fn each(run: i32) {
  let window = run / runs_in_window();
  let found = locate_run(window, run % runs_in_window());
  set_rows(3 * run, found.x);
  set_rows(3 * run + 1, run);
  set_rows(3 * run + 2, window_in_dense(window)[0] + found.y);
})");
  shader.run_each(cut.count());
  sort_rows(runs_);
  count_equals(runs_);
}

/// For each element of each `run` that is inside x. They see its offsets `in_x` and `in_dense`, the
/// runs `before` it at its `place`, and its `column`.
void SortedPlacer::for_each_update(Shader& shader, std::string_view statements) const {
  if (!runs_.defined()) return;
  shader.read("rows", runs_);
  shader.number("run_count", runs_.shape(0));
  shader.number("run_length", run_length_);
  shader.add(R"(
fn has_place(run: i32, place: i32) -> bool {{ return run < run_count() && rows(3 * run) == place; }}
fn each(i: i32) {{
  let run = i / run_length();
  let column = i % run_length();
  let place = rows(3 * run);
  if place < 0 {{ return; }}
  let before = rows(3 * run + 1);
  let in_x = place * run_length() + column;
  let in_dense = rows(3 * run + 2) + column;
  {}
}})",
             statements);
  shader.run_each(runs_.shape(0) * run_length_);
}

void SortedPlacer::combine(Combine how, const tl::MutableTensor& x,
                           const tl::Tensor& updates) const {
  if (how == Combine::replace) return combine_by("update", x, updates);
  constexpr std::array functions{"add", "", "mul", "min", "max"};
  const char* function = functions.at(static_cast<std::size_t>(how));
  combine_by(fmt::format("{}_{}(total, update)", function, type_of(x.dtype())), x, updates);
}

/// As a tree, so that no thread's loop is long however many updates meet.
void SortedPlacer::combine_by(std::string_view joined, const tl::Tensor& x,
                              const tl::Tensor& updates) const {
  if (!runs_.defined()) return;
  const bool is_tree = runs_.shape(0) > updates_per_thread;
  const tl::Tensor partial = is_tree ? tl::copy_as(updates, updates.dtype()) : updates;
  for (std::int64_t stride = 1; stride == 1 || stride < runs_.shape(0);
       stride *= updates_per_thread) {
    const bool is_root = stride * updates_per_thread >= runs_.shape(0);
    Shader shader(x);
    is_root ? shader.read("partial", partial) : shader.write("partial", partial);
    if (is_root) shader.write("x", x);
    shader.number("stride", stride);
    for_each_update(shader, fmt::format(R"(
  if before % stride() != 0 || before / stride() % {0} != 0 {{ return; }}
  var total = {1}({2});
  for (var k = {3}; k < {0} && has_place(run + k * stride(), place); k++) {{
    let update = partial(rows(3 * (run + k * stride()) + 2) + column);
    total = {4};
  }}
  set_{1}({2}, total);)",
                                        updates_per_thread, is_root ? "x" : "partial",
                                        is_root ? "in_x" : "in_dense", is_root ? 0 : 1, joined));
  }
}

tl::Tensor SortedPlacer::collect(const tl::Tensor& x, tl::Dims dense_shape) const {
  tl::MutableTensor dense = tl::empty_like(x, dense_shape, x.dtype());
  dense.fill(0);
  Shader shader(x);
  shader.read("x", x);
  shader.write("dense", dense);
  for_each_update(shader, "set_dense(in_dense, x(in_x));");
  return dense;
}

void SortedPlacer::undo_replacing(const tl::MutableTensor& for_x,
                                  const tl::MutableTensor& for_updates) const {
  Shader shader(for_x);
  shader.write("x", for_x);
  shader.write("dense", for_updates);
  for_each_update(
      shader, "if !has_place(run + 1, place) { set_dense(in_dense, x(in_x)); set_x(in_x, 0.0); }");
}

void SortedPlacer::multiply_others(const tl::Tensor& x, const tl::Tensor& updates,
                                   const tl::MutableTensor& for_x,
                                   const tl::MutableTensor& for_updates) const {
  const auto as_factors = [](const tl::Tensor& numbers) {
    tl::Tensor factors = tl::empty_like(numbers, numbers.shape(), tl::DType::int64);
    map_element(factors, {numbers}, "factor(x0)");
    return factors;
  };
  const tl::Tensor products = as_factors(x);
  combine_by("join_products(total, update)", products, as_factors(updates));
  Shader shader(x);
  shader.read("upstream", for_x);
  shader.read("products", products);
  shader.read("updates", updates);
  shader.write("dense", for_updates);
  for_each_update(
      shader,
      "set_dense(in_dense, times_others(upstream(in_x), products(in_x), updates(in_dense)));");
  map_element(for_x, {for_x, products, x}, "times_others(x0, x1, x2)");
}

}  // namespace tl_wgpu
