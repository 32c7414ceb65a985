#include "generated.hpp"

#include <algorithm>
#include <bit>
#include <boost/container/small_vector.hpp>
#include <cstdlib>
#include <limits>
#include <tl/dtype.hpp>
#include <tl/shape.hpp>

#include "../gpu/layout.hpp"
#include "../gpu/program_text.hpp"
#include "compiler.hpp"
#include "grid.hpp"
#include "status.hpp"

namespace tl_cuda {
namespace {

using gpu::Loops;

constexpr std::int64_t widest_access = 16;

using Operands = boost::container::small_vector<const tl_tensor*, gpu::most_operands>;

std::int64_t element_size(const tl_tensor* tensor) {
  return tl::size_of(static_cast<tl::DType>(tensor->dtype));
}

bool moves_in_packs(const Loops& loops, std::size_t i, const tl_tensor* operand, int width) {
  return loops.axes[0].stride[i] == 1 &&
         reinterpret_cast<std::uintptr_t>(tl_data(operand)) % (width * element_size(operand)) ==
             0 &&
         std::all_of(loops.axes + 1, loops.axes + loops.rank,
                     [&](const Loops::Axis& axis) { return axis.stride[i] % width == 0; });
}

bool needs_wide_indices(const Loops& loops, std::size_t operands) {
  // The last block's threads count past the end.
  constexpr std::int64_t most = std::numeric_limits<int>::max() - 2 * block_size * widest_access;
  for (std::size_t i = 0; i < operands; ++i) {
    std::int64_t reach = 0;
    for (int axis = 0; axis < loops.rank; ++axis) {
      reach += (loops.axes[axis].extent - 1) * std::abs(loops.axes[axis].stride[i]);
    }
    if (reach > most) return true;
  }
  return loops.count > most;
}

Variant choose_variant(const Loops& loops, const Operands& operands, std::size_t inputs) {
  const Variant narrow{.rank = loops.rank,
                       .has_wide_indices = needs_wide_indices(loops, operands.size())};
  Variant wide = narrow;
  std::int64_t largest = 1;
  for (const tl_tensor* operand : operands) largest = std::max(largest, element_size(operand));
  wide.width = static_cast<int>(widest_access / largest);
  if (wide.width == 1 || (loops.rank > 1 && loops.axes[0].extent % wide.width != 0)) return narrow;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (i < inputs && loops.axes[0].stride[i] == 0) {
      wide.broadcast |= 1U << i;
    } else if (!moves_in_packs(loops, i, operands[i], wide.width)) {
      return narrow;
    }
  }
  return wide;
}

using Words = boost::container::small_vector<std::uint64_t, 96>;

/// As `Arguments` in elementwise.cuh.
void write_arguments(Words& words, FaultSite site, const Loops& loops, const Operands& operands,
                     const tl_program& program) {
  words = {std::bit_cast<std::uint64_t>(site.fault), std::bit_cast<std::uint64_t>(site.op),
           static_cast<std::uint64_t>(loops.count)};
  for (const tl_tensor* operand : operands)
    words.push_back(std::bit_cast<std::uint64_t>(tl_data(operand)));
  for (const Loops::Axis& axis : std::span(loops.axes, loops.rank)) {
    words.push_back(axis.extent);
    words.insert(words.end(), axis.stride.in, axis.stride.in + operands.size());
  }
  for (const tl_constant& constant : std::span(program.constants, program.constant_count)) {
    words.insert(words.end(), constant.words, constant.words + 2);
  }
  if (program.constant_count == 0) words.insert(words.end(), {0, 0});  // an array cannot be empty
}

}  // namespace

const GeneratedKernels::Entry& GeneratedKernels::find(const tl_program& program,
                                                      const Variant& variant) {
  return entries_.find_or_add(program.id, {program.id, variant}, [&] {
    return Entry{kernel_for(host_, program.name, kernel_source(program, variant), architecture_),
                 program.name, gpu::can_fault(program)};
  });
}

void GeneratedKernels::launch(const tl_program& program, Handles inputs, Handles outputs,
                              cudaStream_t stream, Faults& faults) {
  Operands operands(inputs.begin(), inputs.end());
  operands.insert(operands.end(), outputs.begin(), outputs.end());
  Loops loops;
  const tl_view& result = outputs[0]->view;
  gpu::lay_out(loops, tl::Dims(result.shape, result.ndim), {operands.data(), operands.size()});
  const Variant variant = choose_variant(loops, operands, inputs.size());
  const Entry& entry = find(program, variant);

  Words words;
  write_arguments(words, entry.can_fault ? faults.own_place().site(entry.op.c_str()) : FaultSite{},
                  loops, operands, program);
  void* arguments = words.data();
  check(cudaLaunchKernel(static_cast<const void*>(entry.kernel),
                         grid_for(tl::divide_up(loops.count, variant.width)), block_size,
                         &arguments, 0, stream),
        "launch a kernel");
}

}  // namespace tl_cuda
