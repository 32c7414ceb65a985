#include "primitives.hpp"

#include <array>
#include <cstring>
#include <functional>

#include "conversion.hpp"
#include "elementwise.hpp"
#include "fusion/backlog.hpp"
#include "runtime.hpp"
#include "storage.hpp"
#include "summation.hpp"
#include "transpose.hpp"
#include "vectors.hpp"
#include "walk.hpp"

namespace tl::core {
namespace {

void require_broadcast(const char* primitive, Dims from, Dims to) {
  if (!broadcasts_to(from, to)) {
    fail(ErrorKind::shape, primitive, ": shape ", from, " does not broadcast to ", to);
  }
}

void require_contiguous(const char* primitive, const Tensor& target) {
  if (!target.is_contiguous()) fail(ErrorKind::argument, primitive, ": the target has strides");
}

template <class T>
tl_status add_loop(const tl_loop* loop) {
  const auto* a = static_cast<const T*>(loop->inputs[0]);
  std::transform(a, a + loop->count, static_cast<const T*>(loop->inputs[1]),
                 static_cast<T*>(loop->outputs[0]), std::plus<T>());
  return TL_OK;
}

tl_status trace_add(tl_trace* trace) {
  auto& builder = *static_cast<ProgramBuilder*>(trace);
  const auto dtype = static_cast<DType>(trace->dtype);
  const DType computed = dtype == DType::complex64 ? DType::complex128 : dtype;
  const std::array terms{builder.add_cast(computed, trace->inputs[0]),
                         builder.add_cast(computed, trace->inputs[1])};
  trace->outputs[0] =
      builder.add_cast(dtype, builder.add_primitive(TL_PRIMITIVE_ADD, terms.data()));
  return TL_OK;
}

Loop add_for(DType dtype, InstructionSet set) {
  Loop loop{"add", nullptr, trace_add, dtype};
  visit<DType::float32 | DType::float64 | dtypes::complexes>(
      dtype, [&]<class T> { loop.function = Vectorised<add_loop<T>>::on(set); });
  return loop;
}

template <std::int64_t Size>
tl_status copy_loop(const tl_loop* loop) {
  std::memcpy(loop->outputs[0], loop->inputs[0], loop->count * Size);
  return TL_OK;
}

std::vector<bool> axes_summed(Dims from, Dims to) {
  std::vector<bool> reduced(from.size(), true);
  std::transform(to.rbegin(), to.rend(), reduced.rbegin(),
                 [](std::int64_t extent) { return extent == 1; });
  return reduced;
}

/// The engine converts at a loop's ends, so this fills and converts.
tl_status trace_identity(tl_trace* trace) {
  trace->outputs[0] = trace->inputs[0];
  return TL_OK;
}

void require_same_device(const char* primitive, const Tensor& target, const Tensor& source) {
  if (accelerator_of(target) == accelerator_of(source)) return;
  fail(ErrorKind::device, primitive, ": the target is on ", target.device(), " and a source on ",
       source.device(), "; move it with to()");
}

void copy_on(const Accelerator& accelerator, const Tensor& target, const Tensor& source) {
  const DType dtype = source.dtype();
  if (dtype == target.dtype() && !source.is_on_cpu()) {
    return accelerator.call(accelerator.def.copy, with_elements(target), with_elements(source));
  }
  run_loop(Runtime::of(target.host()), &accelerator, {"copy", nullptr, trace_identity, dtype},
           target.shape(), {{&source, dtype}}, {{&target, dtype}});
}

void copy_on_cpu(const Tensor& target, const Tensor& source) {
  if (copy_if_transposed(target, source)) return;
  const Walk from(source, target.shape());
  const Walk to(target, target.shape());
  const Converter convert =
      find_converter(source.dtype(), target.dtype(), instruction_set_of(source));

  const auto copy_range = [&](std::int64_t begin, std::int64_t end) {
    if (convert == nullptr && to.is_dense()) {
      return from.gather(begin, end - begin, to.adjacent(begin, end - begin));
    }
    if (convert == nullptr && from.is_dense()) {
      return to.scatter(begin, end - begin, from.adjacent(begin, end - begin));
    }
    if (convert != nullptr && to.is_dense() && from.is_dense()) {
      return convert(from.adjacent(begin, end - begin), to.adjacent(begin, end - begin),
                     end - begin);
    }
    constexpr std::int64_t tile = 512;
    alignas(64) std::array<std::array<std::byte, tile * size_of(DType::complex128)>, 2> scratch;
    for (; begin < end; begin += tile) {
      const std::int64_t count = std::min(tile, end - begin);
      const void* elements = from.read(begin, count, scratch[0].data());
      if (convert == nullptr) {
        to.scatter(begin, count, elements);
      } else if (void* in_place = to.adjacent(begin, count)) {
        convert(elements, in_place, count);
      } else {
        convert(elements, scratch[1].data(), count);
        to.scatter(begin, count, scratch[1].data());
      }
    }
  };
  Runtime::of(target.host()).pool.parallel_for(target.numel(), parallel_grain, copy_range);
}

/// A source on the CPU may be one number for any device.
void copy_or_fill(const Tensor& target, const Tensor& source) {
  if (target.numel() == 0 || this_thread.infers_only) return;
  const Accelerator* accelerator = accelerator_of(target);
  accelerator != nullptr ? copy_on(*accelerator, target, source) : copy_on_cpu(target, source);
}

}  // namespace

void fill(const Tensor& target, const tl_value& number) {
  if (this_thread.infers_only) return;
  const MutableTensor element = allocate(Runtime::of(target.host()), nullptr, {}, target.dtype());
  store_number(number, target.dtype(), Fit::required, element.mutable_bytes());
  copy_or_fill(target, element);
}

void copy(const Tensor& target, const Tensor& source) {
  require_same_device("copy", target, source);
  require_broadcast("copy", source.shape(), target.shape());
  copy_or_fill(target, source);
}

Tensor number_on(Accelerator* accelerator, const Tensor& number) {
  if (accelerator == nullptr) return number;
  Tensor result = allocate(Runtime::of(number.host()), accelerator, {}, number.dtype());
  copy_or_fill(result, number);
  return result;
}

Tensor converted(const Tensor& source, DType dtype, Backlog* backlog) {
  if (backlog == nullptr) {
    Tensor result = allocate_like(source, source.shape(), dtype);
    copy(result, source);
    return result;
  }
  const DType from = source.dtype();
  Loop loop{.name = "cast", .trace = trace_identity, .dtype = from, .only_copies = true};
  visit_size(size_of(from), [&]<std::int64_t Size> { loop.function = copy_loop<Size>; });
  return backlog->add_like(source, dtype, loop, {{&source, from}});
}

Tensor added(const Tensor& a, const Tensor& b, Backlog* backlog) {
  const DType dtype = compute_dtype(a.dtype());
  const Loop loop = add_for(dtype, instruction_set_of(a));
  const LoopOperands terms{{&a, dtype}, {&b, dtype}};
  if (backlog != nullptr) return backlog->add_like(a, a.dtype(), loop, terms);
  Tensor sum = allocate_like(a, a.shape(), a.dtype());
  run_loop(Runtime::of(a.host()), accelerator_of(a), loop, a.shape(), terms, {{&sum, dtype}});
  return sum;
}

Tensor summed_to(const Tensor& source, Dims shape, DType dtype, Backlog* backlog) {
  if (backlog != nullptr) {
    const Tensor sum = backlog->add_sum("sum", source, axes_summed(source.shape(), shape), shape);
    if (sum.defined()) return sum.dtype() == dtype ? sum : converted(sum, dtype, backlog);
  }
  Tensor sum = allocate_like(source, shape, dtype);
  sum_to(sum, source);
  return sum;
}

void sum_to(const Tensor& target, const Tensor& source) {
  require_contiguous("sum_to", target);
  require_same_device("sum_to", target, source);
  require_broadcast("sum_to", target.shape(), source.shape());
  if (source.numel() == 0 || this_thread.infers_only) return fill(target, Scalar(0).abi());
  if (source.numel() == target.numel()) {
    const Tensor shaped_like_source = hollow(source);
    return copy(make_view(target, source.shape(), shaped_like_source.strides(), 0), source);
  }
  if (source.dtype() != target.dtype()) {
    const Tensor sums = allocate_like(target, target.shape(), source.dtype());
    sum_to(sums, source);
    return copy(target, sums);
  }

  const Tensor dense = contiguous(source);
  if (const Accelerator* accelerator = accelerator_of(target)) {
    if (!dtypes::inexact.contains(source.dtype())) {
      fail(ErrorKind::dtype, "sum_to: expected ", dtypes::inexact, "; got ", source.dtype());
    }
    return accelerator->call(accelerator->def.sum_to, with_elements(target), with_elements(dense));
  }
  const Summation sum(source, axes_summed(source.shape(), target.shape()));
  const detail::Blocks& blocks = sum.blocks();
  const auto* terms = static_cast<const std::byte*>(dense.bytes());
  Runtime::of(source.host())
      .pool.parallel_for(blocks.count(), blocks.grain(), [&](auto begin, auto end) {
        sum.add(begin, end, terms + blocks.at(begin).source * size_of(source.dtype()),
                blocks.slab.inner);
      });
  sum.finish(target, 1);
}

}  // namespace tl::core
