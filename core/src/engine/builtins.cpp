#include "engine/builtins.hpp"

#include <array>
#include <functional>

#include "base/vectors.hpp"
#include "program/program.hpp"
#include "tensor/conversion.hpp"

namespace tl::core {
namespace {

void require_broadcast(const char* builtin, Dims from, Dims to) {
  const auto fits = [](std::int64_t a, std::int64_t b) { return a == b || a == 1; };
  if (from.size() > to.size() || !std::equal(from.rbegin(), from.rend(), to.rbegin(), fits)) {
    fail(ErrorKind::shape, builtin, ": shape ", from, " does not broadcast to ", to);
  }
}

void require_same_device(const char* builtin, const Tensor& target, const Tensor& source) {
  if (block(target).accelerator == block(source).accelerator) return;
  fail(ErrorKind::device, builtin, ": the target is on ", target.device(), " and a source on ",
       source.device(), "; move it with to()");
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

tl_status trace_copy(tl_trace* trace) {
  trace->outputs[0] = trace->inputs[0];
  return TL_OK;
}

/// Unlike `copy` it checks nothing, so a source on the CPU may be one number for any device.
void submit_copy(Executor& executor, const Tensor& target, const Tensor& source) {
  const DType dtype = source.dtype();
  Launch launch({dtype == target.dtype() ? "copy" : "cast", nullptr, trace_copy, dtype});
  launch.inputs.emplace_back(source, dtype);
  launch.outputs.emplace_back(target, dtype);
  executor.submit(launch);
}

}  // namespace

void fill(Executor& executor, const Tensor& target, const tl_value& number) {
  const MutableTensor element = allocate(place_of(target).cpu(), {}, target.dtype());
  store_number(number, target.dtype(), Fit::required, element.mutable_bytes());
  submit_copy(executor, target, element);
}

void copy(Executor& executor, const Tensor& target, const Tensor& source) {
  require_same_device("copy", target, source);
  require_broadcast("copy", source.shape(), target.shape());
  submit_copy(executor, target, source);
}

void sum_to(Executor& executor, const Tensor& target, const Tensor& source) {
  if (!target.is_contiguous()) fail(ErrorKind::argument, "sum_to: the target has strides");
  require_same_device("sum_to", target, source);
  require_broadcast("sum_to", target.shape(), source.shape());
  if (source.numel() == 0) return fill(executor, target, Scalar(0).abi());
  if (source.numel() == target.numel()) {  // then the source only has more leading axes of 1
    return submit_copy(executor, target,
                       make_view(source, target.shape(), source.strides().last(target.ndim()), 0));
  }
  if (!dtypes::inexact.contains(source.dtype())) {
    fail(ErrorKind::dtype, "sum_to: expected ", dtypes::inexact, "; got ", source.dtype());
  }
  if (source.dtype() == target.dtype()) return executor.submit_sum(target, source);
  const Tensor sums = executor.allocate(place_of(target), target.shape(), source.dtype());
  executor.submit_sum(sums, source);
  submit_copy(executor, target, sums);
}

Tensor converted(Executor& executor, const Tensor& source, DType dtype) {
  Tensor result = executor.allocate(place_of(source), source.shape(), dtype);
  submit_copy(executor, result, source);
  return result;
}

Tensor added(Executor& executor, const Tensor& a, const Tensor& b) {
  const DType dtype = compute_dtype(a.dtype());
  Launch launch({"add", nullptr, trace_add, dtype});
  visit<DType::float32 | DType::float64 | dtypes::complexes>(dtype, [&]<class T> {
    launch.loop.function = Vectorised<add_loop<T>>::on(Host::of(a.host()).instruction_set);
  });
  Tensor sum = executor.allocate(place_of(a), a.shape(), a.dtype());
  launch.inputs = {{a, dtype}, {b, dtype}};
  launch.outputs.emplace_back(sum, dtype);
  executor.submit(launch);
  return sum;
}

Tensor number_on(Executor& executor, Place place, const Tensor& number) {
  if (place.accelerator == nullptr) return number;
  Tensor result = executor.allocate(place, {}, number.dtype());
  submit_copy(executor, result, number);
  return result;
}

std::vector<bool> axes_summed(Dims from, Dims to) {
  std::vector<bool> reduced(from.size(), true);
  std::transform(to.rbegin(), to.rend(), reduced.rbegin(),
                 [](std::int64_t extent) { return extent == 1; });
  return reduced;
}

}  // namespace tl::core
