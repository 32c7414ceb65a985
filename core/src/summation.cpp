#include "summation.hpp"

#include <functional>

namespace tl::core {

Summation::Summation(DType dtype, Shape shape, std::vector<bool> reduced)
    : dtype_(dtype),
      shape_(std::move(shape)),
      reduced_(std::move(reduced)),
      blocks_(detail::take_longest_run(shape_, reduced_)) {
  visit<dtypes::inexact>(dtype_, [&]<class T> {
    partial_ = std::make_unique_for_overwrite<Accumulator<T>[]>(blocks_.results());
  });
}

void Summation::add(std::int64_t begin, std::int64_t end, const void* terms,
                    std::int64_t stride) const {
  visit<dtypes::inexact>(dtype_, [&]<class T> {
    using A = Accumulator<T>;
    blocks_.fold(
        begin, end, static_cast<const T*>(terms), stride, static_cast<A*>(partial_.get()),
        [](T x) { return convert_element<A>(x); }, std::plus<A>());
  });
}

void Summation::finish(const Tensor& target, double divisor) const {
  visit<dtypes::inexact>(dtype_, [&]<class T> {
    using A = Accumulator<T>;
    detail::finish_reduction(target.host(), static_cast<const A*>(partial_.get()), blocks_.folded(),
                             shape_, reduced_, MutableTensor(target).mutable_span<T>().data(),
                             std::plus<A>(),
                             [divisor](A sum) { return convert_element<T>(sum / divisor); });
  });
}

}  // namespace tl::core
