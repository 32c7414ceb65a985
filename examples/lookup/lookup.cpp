#include <cmath>
#include <fstream>
#include <iterator>
#include <tl/custom_op.hpp>

// curve.txt has the values at 0, 1, 2... The curve is straight between them, and flat outside.
class Lookup : public tl::CustomOp {
 public:
  std::string name() const override { return "lookup"; }

  void declare(tl::OpSchema& schema) const override {
    schema.summary = "linear interpolation in curve.txt";
    schema.dtypes = tl::dtypes::floats;
  }

  void initialize(const tl_host* /*host*/, const std::filesystem::path& folder) override {
    std::ifstream file(folder / "curve.txt");
    table_.assign(std::istream_iterator<double>(file), {});
    if (!file.eof() || table_.size() < 2) tl::fail(tl::ErrorKind::file, "cannot read curve.txt");
  }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& /*context*/) const override {
    tl::transform(out[0], [&](auto, double x) { return at(x).value; }, in[0]);
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& /*context*/) const override {
    const tl::MutableTensor gradient = tl::empty_like(in[0]);
    tl::transform(
        gradient, [&](auto, double g, double x) { return g * at(x).slope; }, upstream[0], in[0]);
    return {gradient};
  }

 private:
  struct Point {
    double value;
    double slope;
  };

  Point at(double x) const {
    if (std::isnan(x)) return {x, x};
    if (x < 0) return {table_.front(), 0};
    if (x >= static_cast<double>(table_.size() - 1)) return {table_.back(), 0};
    const auto left = static_cast<std::size_t>(x);
    const double rise = table_[left + 1] - table_[left];
    return {table_[left] + (x - std::floor(x)) * rise, rise};
  }

  std::vector<double> table_;
};

TL_PLUGIN("tables", "1.0.0", Lookup)
