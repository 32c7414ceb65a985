#pragma once

// Branches and loops. They run at once, so a tape records the path that was taken.

#include <concepts>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tl/embedding_only.hpp"
#include "tl/ops/axes.hpp"
#include "tl/tensor.hpp"

namespace tl {

/// A bool, or a tensor of one element, which holds if it is not zero.
class Condition {
 public:
  template <class Bool>
    requires std::same_as<Bool, bool> || std::same_as<Bool, std::vector<bool>::reference>
  Condition(Bool holds) : holds_(holds) {}
  Condition(const Tensor& tensor);

  explicit operator bool() const { return holds_; }

 private:
  bool holds_;
};

/// The slices of x along an axis, as views. Their gradients are joined in one pass.
Tensors unstack(const Tensor& x, Axis axis = 0);
/// The same for parts of these sizes, which keep the axis.
Tensors split(const Tensor& x, const Shape& sizes, Axis axis = 0);

namespace detail {

/// Visits the tensors in any nest of containers, optionals, pairs and tuples.
template <class State, class Visitor>
void for_each_tensor(const State& state, const Visitor& visitor) {
  if constexpr (std::derived_from<State, Tensor>) {
    if (state.defined()) visitor(state);
  } else if constexpr (requires { *state.begin(); }) {
    if constexpr (!std::is_scalar_v<std::decay_t<decltype(*state.begin())>>) {
      for (const auto& item : state) for_each_tensor(item, visitor);
    }
  } else if constexpr (requires { state.has_value() && &*state; }) {
    if (state.has_value()) for_each_tensor(*state, visitor);
  } else if constexpr (requires { std::tuple_size<State>::value; }) {
    std::apply([&](const auto&... items) { (for_each_tensor(items, visitor), ...); }, state);
  }
}

/// A path may run no op at all. The open tapes must still accept its result as their output.
void note_result(const Tensor& result);

template <class State>
State as_result(State state) {
  for_each_tensor(state, note_result);
  return state;
}

/// Moves the state into the function, unless that takes it by reference.
template <class Function, class State, class... Rest>
auto hand_state(Function& function, State& state, const Rest&... rest) {
  if constexpr (std::invocable<Function&, State, const Rest&...>) {
    return function(std::move(state), rest...);
  } else {
    return function(state, rest...);
  }
}

template <class State, class Next>
void advance_state(State& state, Next next) {
  static_assert(
      !std::is_arithmetic_v<State> || requires { State{next}; },
      "the next state would be narrowed to init's type: write init as 0.0, say, not 0");
  state = std::move(next);
}

/// Each refuses outputs whose shapes or dtypes differ between steps.
Tensor stack_steps(const Tensors& steps);
Tensors stack_steps(const std::vector<Tensors>& steps);

template <class Step, class State, class X>
auto scan_list(Step& step, State carry, const std::vector<X>& xs, const Tensor& whole_xs) {
  using Result = decltype(hand_state(step, carry, xs[0]));
  static_assert(requires { std::tuple_size<Result>::value; }, "a step returns std::pair{carry, y}");
  using Y = std::decay_t<std::tuple_element_t<1, Result>>;
  using Output = std::conditional_t<std::derived_from<Y, Tensor>, Tensor, Tensors>;
  static_assert(std::convertible_to<Y, Output>, "a step's y is a Tensor or Tensors");
  std::vector<Output> ys;
  ys.reserve(xs.size());
  for (const X& x : xs) {
    auto [next, y] = hand_state(step, carry, x);
    ys.push_back(std::move(y));
    advance_state(carry, std::move(next));
  }
  Output stacked = stack_steps(ys);
  if constexpr (std::same_as<Output, Tensor>) {
    // With no step to go by, the likeliest dtype is the carry's.
    for_each_tensor(std::tie(carry, whole_xs), [&](const Tensor& model) {
      if (!stacked.defined()) stacked = empty_like(model, {0}, model.dtype());
    });
  }
  return as_result(std::pair{std::move(carry), std::move(stacked)});
}

}  // namespace detail

/// Runs one of two functions, and returns what it does.
template <std::invocable Then, std::invocable Else>
auto if_else(Condition condition, Then&& then, Else&& otherwise) {
  using Result = std::common_type_t<std::invoke_result_t<Then>, std::invoke_result_t<Else>>;
  if constexpr (std::is_void_v<Result>) {
    condition ? then() : otherwise();
  } else {
    return detail::as_result(condition ? Result(then()) : Result(otherwise()));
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
  for (std::int64_t done = 0; Condition(cond(state)); ++done) {
    if (done == max_iters && at_limit == AtLimit::stop) break;
    if (done == max_iters) {
      fail(ErrorKind::value, "[while_loop] the condition still holds after ", max_iters,
           " iterations; raise max_iters, or pass AtLimit::stop");
    }
    detail::advance_state(state, detail::hand_state(body, state));
  }
  return detail::as_result(std::move(state));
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
