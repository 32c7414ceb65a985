#include "support.hpp"

namespace test {
namespace {

Tensor number(double value) { return doubles({value}, {}); }

std::pair<Tensor, Tensor> add_up(const Tensor& total, const Tensor& x) {
  const Tensor next = total + x;
  return {next, next};
}

TEST_CASE("if_else runs and differentiates only the branch that is taken") {
  int runs = 0;
  const auto f = [&](const Tensor& x) {
    return tl::if_else(x > 0, [&] { return ++runs, tl::sqrt(x); }, [&] { return x * x; });
  };
  CHECK_VALUES(slope(f, number(-3)), {-6});
  CHECK(runs == 0);
  CHECK_VALUES(slope(f, number(4)), {0.25});
  tl::if_else(false, [&] { runs += 10; }, [&] { runs += 100; });
  CHECK(runs == 101);
}

TEST_CASE("a path that runs no op has a gradient of zero") {
  Tensor constant = number(7);
  const auto never = [](const Tensor&) { return false; };
  CHECK_VALUES(slope(
                   [&](const Tensor& x) {
                     return tl::if_else(true, [&] { return constant; }, [&] { return x; });
                   },
                   number(1)),
               {0});
  CHECK_VALUES(
      slope([&](const Tensor&) { return tl::while_loop(never, tl::neg, constant); }, number(1)),
      {0});
}

TEST_CASE("a condition is a bool, or one element of any dtype") {
  CHECK(tl::Condition(doubles({0.5}, {1, 1})));
  CHECK(tl::Condition(number(nan)));
  CHECK(tl::Condition(standard().scalar(Complex(0, 1))));
  CHECK(!tl::Condition(integers({0})));
  CHECK_REFUSED(shape, "one element, but its shape is (2,)", tl::Condition(doubles({1, 1})));
  CHECK_REFUSED(shape, "(0,)", tl::Condition(doubles({})));
}

TEST_CASE("while_loop, and its limit") {
  const auto is_small = [](const Tensor& x) { return x < 100; };
  const auto square = [](const Tensor& x) { return x * x; };
  // 2, 4, 16, 256
  CHECK_VALUES(
      slope([&](const Tensor& x) { return tl::while_loop(is_small, square, x); }, number(2)),
      {8 * 128});
  CHECK_VALUES(tl::while_loop(is_small, square, number(2), 3), {256});
  CHECK_REFUSED(value, "still holds after 2 iterations",
                tl::while_loop(is_small, square, number(2), 2));
  CHECK_VALUES(tl::while_loop(is_small, square, number(2), 2, tl::AtLimit::stop), {16});
  CHECK_REFUSED(value, "after 1000", tl::while_loop(is_small, square, number(1)));
  CHECK_REFUSED(argument, "negative", tl::while_loop(is_small, square, number(1), -1));
}

TEST_CASE("a loop's state may be several tensors, or a tuple") {
  const auto tenth_fibonacci = [](const Tensors& first) {
    const auto step = [](const Tensors& s) { return Tensors{s[1], s[0] + s[1], s[2] + 1}; };
    return tl::while_loop([](const Tensors& s) { return s[2] < 9; }, step,
                          {first[0], first[1], integers({1})})[1];
  };
  const auto [value, gradients] = tl::value_and_grad(tenth_fibonacci)({number(1), number(1)});
  CHECK_VALUES(value, {55});
  CHECK_VALUES(tl::stack(gradients), {21, 34});

  const auto [power, rounds] = tl::while_loop(
      [](const auto& s) { return s.second < 5; },
      [](const auto& s) { return std::pair{s.first * 2, s.second + 1}; }, std::pair{number(1), 0});
  CHECK_VALUES(power, {32});
  CHECK(rounds == 5);
}

TEST_CASE("state that refers to the caller's tensors leaves them as they are") {
  Tensors weights{doubles({1, 2})};
  const auto [total, tape] = tl::with_tape([&] {
    const auto step = [](std::span<Tensor> carry, const Tensor& x) {
      return std::pair{carry, x * carry[0]};
    };
    const Tensor ys = tl::scan(step, std::span(weights), doubles({1, 2, 3})).second;
    const auto tied = [&] { return std::tie(weights[0]); };
    return tl::sum(ys) + tl::sum(std::get<0>(tl::if_else(true, tied, tied)));
  });
  CHECK_VALUES(tape.gradient(total, weights)[0], {7, 7});
}

TEST_CASE("a body may take its state by reference") {
  const auto grow = [](Tensors& list) {
    list.push_back(list.back() * 2);
    return list;
  };
  CHECK_VALUES(tl::while_loop([](auto& list) { return list.size() < 4; }, grow, {number(1)}).back(),
               {8});
}

TEST_CASE("scan's outputs carry gradients") {
  const Tensor xs = doubles({1, 2, 3});
  const Tensor init = number(0);
  const auto [result, tape] = tl::with_tape([&] {
    const auto [carry, ys] = tl::scan(add_up, init, xs);
    return std::tuple{carry, ys, tl::sum(ys)};
  });
  const auto& [carry, ys, total] = result;
  CHECK_VALUES(carry, {6});
  CHECK_VALUES(ys, {1, 3, 6});
  CHECK_VALUES(tape.gradient(total, {xs})[0], {3, 2, 1});
  CHECK_VALUES(tape.gradient(total, {init})[0], {3});
  CHECK_VALUES(tape.gradient(carry, {xs})[0], {1, 1, 1});
}

TEST_CASE("scan over a list, with several carries and outputs") {
  CHECK_VALUES(tl::scan(add_up, number(0), {number(4), number(5)}).second, {4, 9});
  const auto step = [](const Tensors& carry, double x) {
    return std::pair{Tensors{carry[0] + x, carry[1] * x}, carry};
  };
  const auto [carry, ys] = tl::scan(step, {number(0), doubles({1, 2})}, Numbers{2, 3});
  CHECK_VALUES(carry[1], {6, 12});
  CHECK_VALUES(ys[0], {0, 2});
  CHECK(ys[1].shape() == tl::Shape{2, 2});
  CHECK_VALUES(ys[1], {1, 2, 2, 4});
}

TEST_CASE("a recurrence passes gradcheck") {
  std::mt19937 random(1);
  const auto recurrence = [](const Tensors& in) {
    const auto step = [&](const Tensor& h, const Tensor& x) {
      return std::pair{tl::tanh(tl::matmul(in[0], h) + x), h * x};
    };
    const auto [last, ys] = tl::scan(step, in[1], tl::transpose(in[2]));
    return ys + last;
  };
  const auto draw = [&](tl::Dims shape) {
    return random_tensor(random, shape, DType::float64, -1, 1);
  };
  CHECK(tl::gradcheck(recurrence, {draw({3, 3}), draw({3}), draw({3, 4})}).mismatch == "");
}

TEST_CASE("an empty scan returns init") {
  for (const auto& [carry, ys] :
       {tl::scan(add_up, number(5), doubles({})), tl::scan(add_up, number(5), Tensors{})}) {
    CHECK_VALUES(carry, {5});
    CHECK(ys.shape() == tl::Shape{0});
  }
  CHECK_VALUES(
      slope([](const Tensor& x) { return tl::scan(add_up, x, doubles({})).first; }, number(5)),
      {1});
}

TEST_CASE("an empty scan's outputs have the carry's dtype") {
  CHECK_VALUES(
      slope([](const Tensor& x) { return tl::sum(tl::scan(add_up, x, integers({})).second); },
            number(5)),
      {0});
}

TEST_CASE("scan refuses ragged outputs") {
  CHECK_REFUSED(shape, "step 0 gave float64 (), and step 1 gave float64 (2,)",
                tl::scan(add_up, number(0), {number(1), doubles({1, 2})}));
  const auto repeat = [](const Tensor& carry, int count) {
    return std::pair{carry, Tensors(count, carry)};
  };
  CHECK_REFUSED(arity, "step 1 gave 2", tl::scan(repeat, number(0), std::vector{1, 2}));
  CHECK_REFUSED(rank, "leading axis", tl::scan(add_up, number(0), number(1)));
}

TEST_CASE("unstack gives views, and zeros for the slices that are not used") {
  const Tensor x = counting({2, 3});
  CHECK(tl::unstack(x, -1)[2].data<double>() == x.data<double>() + 2);
  CHECK_VALUES(slope([](const Tensor& y) { return tl::unstack(y, 1)[1] * 2; }, x),
               {0, 2, 0, 0, 2, 0});
  CHECK_REFUSED(axis, "[unstack] axis 2", tl::unstack(x, 2));
}

TEST_CASE("split's parts are one step on a tape") {
  const Tensor x = counting({2, 3});
  const auto [y, tape] = tl::with_tape([&] {
    const Tensors parts = tl::split(x, {1, 0, 2}, -1);
    return parts[0] * parts[2];
  });
  CHECK_VALUES(y, {0, 0, 12, 15});
  CHECK(tape.operations_count() == 2);
  CHECK_VALUES(tape.gradient(y, {x})[0], {3, 0, 0, 9, 3, 3});
  CHECK_REFUSED(shape, "[split] the sizes (4, -1) do not make up axis 1 of (2, 3)",
                tl::split(x, {4, -1}, 1));
}

}  // namespace
}  // namespace test
