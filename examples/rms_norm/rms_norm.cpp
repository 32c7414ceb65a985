#include "rms_norm.hpp"

#include <cmath>
#include <tl/custom_op.hpp>

class RmsNorm : public tl::CustomOp {
 public:
  std::string name() const override { return "rms_norm"; }

  void declare(tl::OpSchema& schema) const override {
    schema.summary = "weight x / sqrt(mean(x^2) + epsilon), along the last axis";
    schema.inputs = {{.name = "x"}, {.name = "weight"}};
    schema.dtypes = dtypes;
    schema.attributes = {{"epsilon", 1e-6}};
    if (has_cuda) schema.devices = {"cpu", "cuda"};
  }

  void validate_inputs(const tl::Tensors& in, const tl::OpContext& /*context*/) const override {
    if (in[0].ndim() == 0 || in[1].shape() != tl::Shape{in[0].shape(-1)}) {
      tl::fail(tl::ErrorKind::shape, "weight must match x's last axis: x is ", in[0].shape(),
               ", weight is ", in[1].shape());
    }
  }

  void forward(const tl::Tensors& in, tl::Outputs& out, tl::OpContext& context) const override {
    const auto epsilon = context.attribute<double>("epsilon");
    tl::visit<dtypes>(in[0].dtype(), [&]<class T> {
      const Rows<T> rows = rows_of<T>(in);
      const tl::MutableTensor scales = tl::empty_like(in[0], {rows.count}, tl::DType::float64);
      auto* y = out[0].mutable_device_data<T>();
      if (in[0].is_on_cpu()) {
        forward_on_cpu(in[0].host(), rows, epsilon, y, scales.mutable_device_data<double>());
      } else if constexpr (has_cuda) {
        OnGpu<T>::forward(rows, epsilon, y, scales.mutable_device_data<double>(), in[0].stream());
      }
      context.save_for_backward("scales", scales);
    });
  }

  tl::Tensors backward(const tl::Tensors& upstream, const tl::Tensors& in,
                       const tl::OpContext& context) const override {
    const auto* scales = context.get_saved("scales").device_data<double>();
    const tl::MutableTensor dx = tl::empty_like(in[0]);
    const tl::MutableTensor terms = tl::empty_like(in[0]);
    tl::visit<dtypes>(in[0].dtype(), [&]<class T> {
      const auto* g = upstream[0].device_data<T>();
      if (in[0].is_on_cpu()) {
        backward_on_cpu(in[0].host(), rows_of<T>(in), scales, g, dx.mutable_device_data<T>(),
                        terms.mutable_device_data<T>());
      } else if constexpr (has_cuda) {
        OnGpu<T>::backward(rows_of<T>(in), scales, g, dx.mutable_device_data<T>(),
                           terms.mutable_device_data<T>(), in[0].stream());
      }
    });
    // The host sums on either device, and in a fixed order.
    const tl::MutableTensor dweight = tl::empty_like(in[1]);
    dweight.sum_from(terms);
    return {dx, dweight};
  }

 private:
  static constexpr bool has_cuda = HAS_CUDA;
  static constexpr tl::DTypes dtypes = tl::DType::float32 | tl::DType::float64;

  template <class T>
  static Rows<T> rows_of(const tl::Tensors& in) {
    const std::int64_t length = in[0].shape(-1);
    return {in[0].device_data<T>(), in[1].device_data<T>(),
            length == 0 ? 0 : in[0].numel() / length, length};
  }

  /// Calls `body(row, first)` with each row's number, and that of its first element.
  static void for_each_row(const tl_host* host, auto rows, auto body) {
    tl::parallel_for(host, rows.count, 1 + tl::parallel_grain / (1 + rows.length),
                     [&](std::int64_t row, std::int64_t end) {
                       for (; row < end; ++row) body(row, row * rows.length);
                     });
  }

  template <class T>
  static void forward_on_cpu(const tl_host* host, Rows<T> rows, double epsilon, T* y,
                             double* scales) {
    for_each_row(host, rows, [&](std::int64_t row, std::int64_t first) {
      const T* x = rows.x + first;
      double squares = 0;
      for (std::int64_t i = 0; i < rows.length; ++i) squares += double{x[i]} * x[i];
      scales[row] = 1 / std::sqrt(squares / rows.length + epsilon);
      for (std::int64_t i = 0; i < rows.length; ++i)
        y[first + i] = x[i] * scales[row] * rows.weight[i];
    });
  }

  template <class T>
  static void backward_on_cpu(const tl_host* host, Rows<T> rows, const double* scales,
                              const T* upstream, T* dx, T* terms) {
    for_each_row(host, rows, [&](std::int64_t row, std::int64_t first) {
      const T* x = rows.x + first;
      const T* g = upstream + first;
      double along = 0;
      for (std::int64_t i = 0; i < rows.length; ++i)
        along += x[i] * scales[row] * g[i] * rows.weight[i];
      for (std::int64_t i = 0; i < rows.length; ++i) {
        const double unit = x[i] * scales[row];
        dx[first + i] = scales[row] * (double{g[i]} * rows.weight[i] - unit * along / rows.length);
        terms[first + i] = g[i] * unit;
      }
    });
  }
};

TL_PLUGIN("norms", "1.0.0", RmsNorm)
