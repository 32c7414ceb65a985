#pragma once

// Branches and loops. They run at once, so a tape records the path that was taken.

#include <concepts>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tl/tape.hpp"
#include "tl/tensor.hpp"

namespace tl {

/// A bool, or a tensor of one element, which holds if it is not zero.
class Condition {
 public:
  template <std::same_as<bool> Bool>
  Condition(Bool holds) : holds_(holds) {}
  Condition(const Tensor& tensor);

  explicit operator bool() const { return holds_; }

 private:
  bool holds_;
};

/// The slices of x along an axis, as views. Their gradients are joined in one pass.
Tensors unstack(const Tensor& x, std::int64_t axis = 0);

namespace detail {

/// Visits the tensors in any nest of containers, pairs and tuples.
template <class State, class Visitor>
void for_each_tensor(State& state, const Visitor& visitor) {
  if constexpr (std::derived_from<State, Tensor>) {
    if (state.defined()) visitor(state);
  } else if constexpr (requires {
                         requires !std::is_scalar_v<typename State::value_type>;
                         state.begin();
                       }) {
    for (auto& item : state) for_each_tensor(item, visitor);
  } else if constexpr (requires { std::tuple_size<State>::value; }) {
    std::apply([&](auto&... items) { (for_each_tensor(items, visitor), ...); }, state);
  }
}

/// A path may run no op at all. Its result is still the tape's, with zero gradients.
template <class State>
State as_recorded(State state) {
  for_each_tensor(state, [](auto& tensor) {
    if constexpr (!std::is_const_v<std::remove_reference_t<decltype(tensor)>>) {
      static_cast<Tensor&>(tensor) = identity(tensor);
    }
  });
  return state;
}

/// Each refuses outputs whose shapes or dtypes differ between steps.
Tensor stack_steps(const Tensors& steps);
Tensors stack_steps(const std::vector<Tensors>& steps);

template <class Step, class State, class X>
auto scan_list(Step& step, State carry, const std::vector<X>& xs, Tensor model) {
  using Y = std::decay_t<std::tuple_element_t<1, std::invoke_result_t<Step&, State, const X&>>>;
  using Output = std::conditional_t<std::derived_from<Y, Tensor>, Tensor, Tensors>;
  static_assert(std::convertible_to<Y, Output>, "a step's output is a Tensor or Tensors");
  std::vector<Output> ys;
  ys.reserve(xs.size());
  for (const X& x : xs) {
    auto [next, y] = step(std::move(carry), x);
    ys.push_back(std::move(y));
    carry = std::move(next);
  }
  Output stacked = stack_steps(ys);
  if constexpr (std::same_as<Output, Tensor>) {
    for_each_tensor(carry, [&](const Tensor& part) { model = model.defined() ? model : part; });
    if (xs.empty() && model.defined()) stacked = identity(empty_like(model, {0}, model.dtype()));
  }
  return std::pair{as_recorded(std::move(carry)), std::move(stacked)};
}

}  // namespace detail

/// Runs one of two functions, and returns what it does.
template <std::invocable Then, std::invocable Else>
auto if_else(Condition condition, Then&& then, Else&& otherwise) {
  using Result = std::common_type_t<std::invoke_result_t<Then>, std::invoke_result_t<Else>>;
  if constexpr (std::is_void_v<Result>) {
    condition ? then() : otherwise();
  } else {
    return detail::as_recorded(condition ? Result(then()) : Result(otherwise()));
  }
}

/// What `while_loop` does if its condition still holds after `max_iters` rounds.
enum class AtLimit : std::uint8_t { fail, stop };

/// `state = body(state)` while `cond(state)` holds. The state may be of any type.
template <class Cond, class Body, class State = Tensors>
State while_loop(Cond&& cond, Body&& body, State init, std::int64_t max_iters = 1000,
                 AtLimit at_limit = AtLimit::fail) {
  if (max_iters < 0) fail(ErrorKind::argument, "[while_loop] max_iters is negative: ", max_iters);
  State state = std::move(init);
  for (std::int64_t done = 0; Condition(cond(std::as_const(state))); ++done) {
    if (done == max_iters && at_limit == AtLimit::stop) break;
    if (done == max_iters) {
      fail(ErrorKind::value, "[while_loop] the condition still holds after ", max_iters,
           " iterations; raise max_iters, or pass AtLimit::stop");
    }
    state = body(std::move(state));
  }
  return detail::as_recorded(std::move(state));
}

/// Runs `{carry, y} = step(carry, x)` for each x, and returns the last carry and the stacked ys.
/// The carry may be of any type, and y is a Tensor or Tensors.
template <class Step, class State = Tensors, class X = Tensor>
auto scan(Step&& step, State init, const std::vector<X>& xs) {
  return detail::scan_list(step, std::move(init), xs, {});
}

/// The same along a tensor's leading axis.
template <class Step, class State = Tensors, std::derived_from<Tensor> Xs>
auto scan(Step&& step, State init, const Xs& xs) {
  if (xs.ndim() == 0) fail(ErrorKind::rank, "[scan] xs has rank 0, and so no leading axis");
  return detail::scan_list(step, std::move(init), unstack(xs), xs);
}

}  // namespace tl
