#include "shaders.hpp"
#include "windows.hpp"

namespace tl_wgpu {
namespace {

/// Where each window starts in x.
tl::Tensor offsets_of(const tl::Tensor& x, const tl::Tensor& indices,
                      const indexing::Windows& windows, Starts rule) {
  std::vector<gpu::Runs::Axis> axes;
  axes.reserve(windows.start_axes.size());
  for (const std::int64_t axis : windows.start_axes) {
    axes.push_back({gpu::window_axis(x, windows, axis, x.strides()[axis])});
  }
  const tl::Tensor starts = gpu::arrange_starts(indices, windows);
  tl::Tensor offsets = tl::empty_like(x, windows.batch_shape, tl::DType::int32);
  Shader shader(x);
  include_windows(shader, starts, windows, rule, axes);
  shader.write("offsets", offsets);
  shader.add("fn each(window: i32) {{ set_offsets(window, offset_of(window)); }}");
  shader.run_each(offsets.numel());
  return offsets;
}

void move_windows(const tl::Tensor& x, const tl::Tensor& indices, const indexing::Windows& windows,
                  Starts rule, const tl::MutableTensor& dense, bool into_x) {
  const tl::Tensor offsets = offsets_of(x, indices, windows, rule);
  if (dense.numel() == 0) return;
  if (x.numel() == 0) return dense.fill(0);  // every index is out of range, and has been reported

  const auto [in_x, in_windows] = gpu::steps_of_dense(x, windows);
  tl::StridedLayout<3> loops;
  for (std::int64_t axis = dense.ndim(); axis-- > 0;) {
    loops.add({dense.shape()[axis], {in_x[axis], dense.strides()[axis], in_windows[axis]}});
  }
  Shader shader(x);
  shader.read("source", into_x ? dense : x);
  shader.write("moved", into_x ? x : dense);
  shader.read("offsets", offsets);
  shader.layout("locate", loops);
  shader.add("fn each(i: i32) {{\nlet at = locate(i);\nlet in_x = at[0] + offsets(at[2]);\n{}\n}}",
             into_x ? "set_moved(in_x, source(at[1]));" : "set_moved(at[1], source(in_x));");
  shader.run_each(loops.count);
}

}  // namespace

void include_windows(Shader& shader, const tl::Tensor& starts, const indexing::Windows& windows,
                     Starts rule, const std::vector<gpu::Runs::Axis>& axes) {
  tl::Shape fields;
  for (const gpu::Runs::Axis& along : axes) {
    fields.insert(fields.end(), {along.extent, along.size, along.step, along.axis,
                                 along.start_number, along.dense_step});
  }
  shader.numbers("axis_fields", fields);
  shader.number("axis_count", std::ssize(axes));
  shader.number("vector_length", std::ssize(windows.start_axes));
  shader.read("indices", starts);
  shader.add("fn index_at(i: i32) -> wide {{ return wide_of_{}(indices(i)); }}",
             type_of(starts.dtype()));
  shader.add("const rule = {};\nconst clamped = {};\nconst dropped = {};", static_cast<int>(rule),
             static_cast<int>(Starts::clamped), static_cast<int>(Starts::dropped));
  if (rule == Starts::wrapped) shader.report_faults_as("take");
  shader.add("fn refuse_index(index: wide, axis: i32, extent: i32) {{ {} }}",
             rule == Starts::wrapped ? "report(index, axis, extent);" : "");
  shader.include(wgsl::windows);
}

void read_windows(const tl::Tensor& x, const tl::Tensor& indices, const indexing::Windows& windows,
                  Starts starts, const tl::MutableTensor& dense) {
  // Only take looks at indices that select nothing.
  if (dense.numel() == 0 && starts != Starts::wrapped) return;
  move_windows(x, indices, windows, starts, dense, /*into_x=*/false);
}

void write_window(const tl::MutableTensor& x, const tl::Tensor& starts, const tl::Tensor& dense) {
  move_windows(x, starts, indexing::slice_window(dense.shape()), Starts::clamped,
               tl::MutableTensor(dense), /*into_x=*/true);
}

}  // namespace tl_wgpu
