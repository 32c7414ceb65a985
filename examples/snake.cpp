#include <tl/formula.hpp>

struct Snake {
  static constexpr tl::OpInfo info{"snake", "x + sin(alpha x)^2 / alpha"};
  double alpha = 1.0;
  static constexpr auto attributes = tl::attributes<&Snake::alpha>("alpha");

  auto operator()(auto x) const {
    auto s = sin(alpha * x);
    return x + s * s / alpha;
  }
};

TL_PLUGIN("acme", "1.0.0", Snake)
