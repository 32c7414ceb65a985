#include "engine/summation.hpp"

#include <functional>

#include "base/host.hpp"
#include "base/vectors.hpp"

namespace tl::core {
namespace {

template <class T>
void fold_terms(const detail::Blocks* blocks, std::int64_t begin, std::int64_t end,
                const void* terms, std::int64_t stride, void* partial) {
  using A = Accumulator<T>;
  blocks->fold(
      begin, end, static_cast<const T*>(terms), stride, static_cast<A*>(partial),
      [](T x) { return convert_element<A>(x); }, std::plus<A>());
}

}  // namespace

Summation::Summation(const Tensor& terms, std::vector<bool> reduced)
    : instruction_set_(Host::of(terms.host()).instruction_set),
      dtype_(terms.dtype()),
      shape_(terms.shape()),
      reduced_(std::move(reduced)),
      blocks_(detail::take_longest_run(shape_, reduced_)) {
  visit<dtypes::inexact>(dtype_, [&]<class T> {
    partial_ = std::make_unique_for_overwrite<Accumulator<T>[]>(blocks_.results());
  });
}

void Summation::add(std::int64_t begin, std::int64_t end, const void* terms,
                    std::int64_t stride) const {
  visit<dtypes::inexact>(dtype_, [&]<class T> {
    auto* fold = &fold_terms<T>;
    if constexpr (std::same_as<T, float>) fold = Vectorised<fold_terms<T>>::on(instruction_set_);
    fold(&blocks_, begin, end, terms, stride, partial_.get());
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
