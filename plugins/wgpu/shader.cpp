#include "shader.hpp"

#include <utility>

#include "shaders.hpp"

namespace tl_wgpu {
namespace {

using tl::DType;

constexpr int usual_threads = 256;

std::string argument(std::size_t position) {
  return fmt::format("arguments[{}][{}]", position / 4, position % 4);
}

}  // namespace

const char* type_of(DType dtype) {
  switch (dtype) {
    case DType::float32:
      return "f32";
    case DType::int32:
      return "i32";
    case DType::int64:
      return "wide";
    case DType::boolean:
      return "bool";
    default:
      return "u32";
  }
}

std::string from_word(DType dtype, std::string_view word) {
  if (dtype == DType::boolean) return fmt::format("(({} & 255u) != 0u)", word);
  return fmt::format("bitcast<{}>({})", type_of(dtype), word);
}

std::string to_word(DType dtype, std::string_view element) {
  return fmt::format("{}({})", dtype == DType::boolean ? "u32" : "bitcast<u32>", element);
}

Shader::Shader(const tl::Tensor& place) : backend_(Backend::of(place)) { number("hidden_zero", 0); }

std::size_t Shader::push(tl::Dims values) {
  const std::size_t first = launch_.arguments.size();
  for (const std::int64_t value : values) {
    if (!std::in_range<std::int32_t>(value)) {
      tl::fail(tl::ErrorKind::shape, "wgpu counts in 32 bits, and this call needs ", value);
    }
    launch_.arguments.push_back(static_cast<std::int32_t>(value));
  }
  return first;
}

void Shader::number(std::string_view name, std::int64_t value) {
  add("fn {}() -> i32 {{ return {}; }}", name, argument(push({value})));
}

void Shader::numbers(std::string_view name, tl::Dims values) {
  add("fn {0}(i: i32) -> i32 {{ return arguments[(i + {1}) >> 2u][(i + {1}) & 3]; }}", name,
      push(values));
}

void Shader::declare_layout(std::string_view name, tl::Dims fields, int arrays) {
  add("fn {0}(position: i32) -> array<i32, {1}> {{\nvar rest = position;\nvar at: array<i32, {1}>;",
      name, arrays);
  for (std::size_t at = push(fields); at < launch_.arguments.size(); at += arrays + 1) {
    const bool is_outermost = at + arrays + 1 == launch_.arguments.size();
    add("{{\nlet outer = {};", is_outermost ? "0" : "rest / " + argument(at));
    add("let index = rest - outer * {};\nrest = outer;", argument(at));
    for (int i = 0; i < arrays; ++i) add("at[{}] += index * {};", i, argument(at + 1 + i));
    add("}}");
  }
  add("return at;\n}}");
}

void Shader::bind(std::string_view name, const tl::Tensor& tensor, bool writes) {
  const DType dtype = tensor.dtype();
  // Four bools share a word, which several threads may be writing.
  const bool is_atomic = writes && dtype == DType::boolean;
  const char* word = dtype == DType::int64 ? "wide" : is_atomic ? "atomic<u32>" : "u32";
  launch_.buffers.push_back(&Backend::buffer_of(tensor));
  launch_.bindings += writes ? 'w' : 'r';
  add("@group(0) @binding({}) var<storage, {}> {}_words: array<{}>;", launch_.buffers.size(),
      writes ? "read_write" : "read", name, word);

  const auto first = static_cast<std::int64_t>(tensor.handle()->view.byte_offset);
  const std::string position =
      fmt::format("let i = u32(at + {});", argument(push({first / tl::size_of(dtype)})));
  const std::string stored =
      fmt::format("{}_words[i{}]", name, dtype == DType::boolean ? " / 4u" : "");
  std::string load = dtype == DType::int64 ? stored : from_word(dtype, stored);
  std::string store =
      fmt::format("{} = {};", stored, dtype == DType::int64 ? "x" : to_word(dtype, "x"));
  if (dtype == DType::boolean) {
    load = from_word(dtype, fmt::format("({} >> (i % 4u * 8u))",
                                        is_atomic ? "atomicLoad(&" + stored + ")" : stored));
    store = fmt::format(
        "atomicAnd(&{0}, ~(255u << (i % 4u * 8u))); atomicOr(&{0}, u32(x) << (i % 4u * 8u));",
        stored);
  }
  add("fn {}(at: i32) -> {} {{ {} return {}; }}", name, type_of(dtype), position, load);
  if (writes) add("fn set_{}(at: i32, x: {}) {{ {} {} }}", name, type_of(dtype), position, store);
}

void Shader::read(std::string_view name, const tl::Tensor& tensor) { bind(name, tensor, false); }
void Shader::write(std::string_view name, const tl::Tensor& tensor) { bind(name, tensor, true); }

void Shader::report_faults_as(const char* op) {
  launch_.buffers.push_back(nullptr);
  launch_.bindings += 'w';
  add("@group(0) @binding({}) var<storage, read_write> fault: array<atomic<u32>>;",
      launch_.buffers.size());
  number("op_number", backend_.number_of(op));
  include(wgsl::faults);
}

void Shader::run_each(std::int64_t count) {
  number("thread_count", count);
  add("fn each_group(group: i32, thread: i32) {{\n"
      "if thread < thread_count() - group * {0} {{ each(group * {0} + thread); }}\n}}",
      usual_threads);
  run_groups(tl::divide_up(count, usual_threads), usual_threads);
}

void Shader::run_groups(std::int64_t groups, int threads) {
  if (groups == 0) return;
  number("group_count", groups);
  launch_.arguments.resize(tl::divide_up(std::ssize(launch_.arguments), 4) * 4);
  add("@group(0) @binding(0) var<uniform> arguments: array<vec4<i32>, {}>;",
      launch_.arguments.size() / 4);
  // The grid has rows, since one dimension holds only some 65,535 groups.
  add("@compute @workgroup_size({})\n"
      "fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>,\n"
      "        @builtin(local_invocation_index) thread: u32) {{\n"
      "let group = id.y * grid.x + id.x;\n"
      "if group < u32(group_count()) {{ each_group(i32(group), i32(thread)); }}\n}}",
      threads);
  launch_.source = std::move(text_);
  launch_.groups = groups;
  backend_.launch(std::move(launch_));
}

}  // namespace tl_wgpu
